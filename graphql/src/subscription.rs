//! Subscriptions. Each starts with what the cursor has missed, so resuming loses and repeats nothing.

use assize_court::event::Topic;
use assize_node::{Cue, Progress};
use async_graphql::{Context, Subscription};
use futures::{Stream, TryStreamExt};

use crate::court;
use crate::error::{ApiError, Result};
use crate::paging::{self, MAX_PAGE};
use crate::scalars::{Long, PublicKey};
use crate::types::{Entry, LogPage, Notice, Overlay, StandingChange};

pub struct Subscription;

/// Served over `graphql-transport-ws`.
#[Subscription]
impl Subscription {
    /// Every entry from index `from` on, in order and without gaps.
    async fn log(&self, context: &Context<'_>, from: Long) -> impl Stream<Item = Result<LogPage>> + use<> {
        let pages = court(context).clone().follow(
            from.0,
            Cue::Progress(|progress| progress.size),
            async |court, from| {
                Ok(court
                    .page(from)
                    .await?
                    .into_iter()
                    .map(|page| (page.checkpoint.body().size, LogPage(page)))
                    .collect())
            },
        );
        pages.map_err(ApiError::from)
    }

    /// The entries about a case, but for its ballots, from index `from` on.
    async fn timeline(
        &self,
        context: &Context<'_>,
        case: Long,
        from: Option<Long>,
    ) -> impl Stream<Item = Result<Entry>> + use<> {
        let entries = court(context).clone().follow(
            from.map_or(0, |from| from.0),
            Cue::Topic(Topic::Case(case.0)),
            move |court, from| async move {
                let entries = court.store().entries_about(Topic::Case(case.0), from, MAX_PAGE).await?;
                Ok(entries.into_iter().map(|entry| (entry.index + 1, Entry(entry))).collect())
            },
        );
        entries.map_err(ApiError::from)
    }

    /// The latest cosigned overlay, and then each newer one.
    async fn overlays(&self, context: &Context<'_>) -> impl Stream<Item = Result<Overlay>> + use<> {
        let overlays =
            court(context).clone().follow(0, Cue::Progress(Progress::cosigned_size), async |court, seen| {
                let latest = court.progress().borrow().cosigned.clone();
                let latest = latest.map(|overlay| (overlay.body().checkpoint.size, Overlay(overlay)));
                Ok(latest.into_iter().filter(|(size, _)| *size > seen).collect())
            });
        overlays.map_err(ApiError::from)
    }

    /// Every cosigned change of standing after a cursor.
    async fn standings(
        &self,
        context: &Context<'_>,
        after: Option<String>,
    ) -> Result<impl Stream<Item = Result<StandingChange>> + use<>> {
        let changes = court(context).clone().follow(
            paging::cursor(&after)?.unwrap_or(0),
            Cue::Progress(Progress::cosigned_changes),
            async |court, after| StandingChange::after(&court, after, MAX_PAGE).await,
        );
        Ok(changes.map_err(ApiError::from))
    }

    /// A key's notices after a cursor.
    async fn inbox(
        &self,
        context: &Context<'_>,
        key: PublicKey,
        after: Option<String>,
    ) -> Result<impl Stream<Item = Result<Notice>> + use<>> {
        let (key, after) = (key.0, paging::cursor(&after)?.unwrap_or(0));
        let notices = court(context).clone().follow(
            after,
            Cue::Topic(Topic::Inbox(key)),
            move |court, after| async move { Notice::after(&court, key, after, MAX_PAGE).await },
        );
        Ok(notices.map_err(ApiError::from))
    }
}
