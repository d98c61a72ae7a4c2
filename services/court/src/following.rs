//! Following the log from a cursor. A follower pulls at its own pace, so a slow one holds nothing up.

use std::sync::Arc;

use assize_court::event::Topic;
use assize_protocol::overlay::Checkpoint;
use assize_wire::{Bytes, Signed};
use futures::future::BoxFuture;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use crate::{Court, CourtError, Progress, Result};

const NEAR_THE_HEAD: u64 = 256;

/// Consecutive entries, and the checkpoint of the log that ends with them.
#[derive(Debug)]
pub struct Page {
    pub from: u64,
    pub entries: Vec<Bytes>,
    pub checkpoint: Signed<Checkpoint>,
}

/// What makes a follower look again.
#[derive(Clone, Copy)]
pub enum Cue {
    /// A change in this part of the progress.
    Progress(fn(&Progress) -> u64),
    /// An entry about this.
    Topic(Topic),
}

impl Court {
    /// Resolves at the first cue after this call, even if it is awaited only later.
    fn next_cue(&self, cue: Cue) -> BoxFuture<'static, ()> {
        match cue {
            Cue::Progress(watched) => {
                let mut progress = self.progress();
                let seen = watched(&progress.borrow());
                Box::pin(async move { drop(progress.wait_for(|now| watched(now) != seen).await) })
            }
            Cue::Topic(topic) => Box::pin(self.herald.next_about(topic)),
        }
    }

    /// Yields what `fetch` finds after a cursor, with the cursor of each item, and looks again at each cue.
    pub fn follow<T, Fetch, Fetching>(
        self: Arc<Self>,
        cursor: u64,
        cue: Cue,
        fetch: Fetch,
    ) -> impl Stream<Item = Result<T>>
    where
        Fetch: Fn(Arc<Self>, u64) -> Fetching,
        Fetching: Future<Output = Result<Vec<(u64, T)>>>,
    {
        let batches = stream::try_unfold((self, cursor, fetch), move |(court, cursor, fetch)| async move {
            loop {
                let cued = court.next_cue(cue);
                let items = fetch(court.clone(), cursor).await?;
                if let Some(&(last, _)) = items.last() {
                    return Ok::<_, CourtError>(Some((items, (court, last, fetch))));
                }
                cued.await;
            }
        });
        batches.map_ok(|items| stream::iter(items).map(|(_, item)| Ok(item))).try_flatten()
    }

    /// The entries from index `from` on, as far as one page goes; `None` if there are none yet.
    pub async fn page(&self, from: u64) -> Result<Option<Arc<Page>>> {
        let size = self.progress.borrow().size;
        if from >= size {
            return Ok(None);
        }
        // Followers that keep up all want the same page, so one of them reads it for the rest.
        // One that is far behind reads by itself, and does not make them wait.
        let mut shared = if size - from <= NEAR_THE_HEAD { Some(self.last_page.lock().await) } else { None };
        if let Some(page) = shared.as_deref().and_then(Option::as_ref).filter(|page| page.from == from) {
            return Ok(Some(page.clone()));
        }
        let entries = self.store.entries(from..size).await?;
        if entries.is_empty() {
            return Ok(None);
        }
        let checkpoint =
            self.signing_key()?.sign(self.store.checkpoint_at(from + entries.len() as u64).await?);
        let page = Arc::new(Page { from, entries, checkpoint });
        if let Some(shared) = &mut shared {
            **shared = Some(page.clone());
        }
        Ok(Some(page))
    }
}
