//! A key's inbox and the standing feed. A query and a subscription read each in the same way.

use std::sync::Arc;

use assize_court::event::Topic;
use assize_court::tables::FEED;
use assize_node::Court;
use assize_protocol::standing::revocation_tag;
use async_graphql::{Json, SimpleObject};

use super::{NoticeKind, Overlay, Standing};
use crate::scalars::{Bytes, Hash, Long, PublicKey, json_of};

/// An inbox cursor is an entry's index above this many bits of an event's position in it.
const POSITION_BITS: u32 = 16;

/// Something that a key should know. Inboxes follow from the public log.
#[derive(SimpleObject)]
pub struct Notice {
    /// Pass it as `after` to resume.
    cursor: String,
    /// What happened.
    kind: NoticeKind,
    /// The case that it concerns.
    case: Option<Long>,
    /// The Unix time by which to act. A later outage moves it back.
    deadline: Option<Long>,
    /// The index of the entry that it comes from.
    entry: Long,
    /// That entry's Unix time.
    time: Long,
    /// The event that it comes from, such as the movement of money.
    event: Json<serde_json::Value>,
    /// The notice as canonical bytes.
    canonical: Bytes,
}

impl Notice {
    /// At least `limit` notices after a cursor, if there are so many.
    pub async fn after(
        court: &Court,
        key: assize_wire::PublicKey,
        after: u64,
        limit: usize,
    ) -> assize_node::Result<Vec<(u64, Self)>> {
        let entries =
            court.store().entries_about(Topic::Inbox(key), after >> POSITION_BITS, limit + 1).await?;
        let notices = entries.iter().flat_map(|entry| {
            (0..).zip(&entry.events).filter_map(|(position, event)| {
                let cursor = entry.index << POSITION_BITS | position;
                let notice = event.notice_for(&key).filter(|_| cursor > after)?;
                Some((
                    cursor,
                    Self {
                        cursor: cursor.to_string(),
                        kind: notice.kind.into(),
                        case: notice.case.map(Long),
                        deadline: notice.deadline.map(Long),
                        entry: Long(entry.index),
                        time: Long(entry.time),
                        event: json_of(event),
                        canonical: Bytes::of(&notice),
                    },
                ))
            })
        });
        Ok(notices.collect())
    }
}

/// A change of an agent's standing that a quorum of replicas has signed.
#[derive(SimpleObject)]
pub struct StandingChange {
    /// Its place in the feed, from 1. Pass it as `after` to resume.
    cursor: String,
    /// The agent's key.
    agent: PublicKey,
    /// The domain hash of that key.
    revocation_tag: Hash,
    /// The standing from here on.
    standing: Standing,
    /// Whether no appeal can lift it.
    is_final: bool,
    /// The case that brought it about.
    case: Option<Long>,
    /// An overlay whose digest covers this change, through the chain of changes up to its `feedCursor`.
    overlay: Overlay,
    /// The change as canonical bytes.
    canonical: Bytes,
}

impl StandingChange {
    pub async fn after(court: &Court, after: u64, limit: usize) -> assize_node::Result<Vec<(u64, Self)>> {
        let Some(overlay) = court.store().cosigned().await? else { return Ok(Vec::new()) };
        let overlay = Arc::new(overlay);
        let signed = overlay.body().feed.changes.saturating_sub(after).min(limit as u64);
        let changes = court.store().read(|view| FEED.after(view, Some(after), signed as usize)).await?;
        let items = changes.into_iter().map(|(cursor, change)| {
            (
                cursor,
                Self {
                    cursor: cursor.to_string(),
                    agent: PublicKey(change.agent),
                    revocation_tag: Hash(revocation_tag(&change.agent)),
                    standing: change.standing.into(),
                    is_final: change.is_final,
                    case: change.case.map(Long),
                    overlay: Overlay(overlay.clone()),
                    canonical: Bytes::of(&change),
                },
            )
        });
        Ok(items.collect())
    }
}
