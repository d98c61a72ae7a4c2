//! One reader of the log wakes the followers of each topic, so that an idle inbox costs a batch nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use assize_court::event::{Event, Topic};
use assize_court::log::Entry;
use assize_store::StoreError;
use assize_wire::Wire;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use crate::{Court, Result};

/// A recovery by another node can replace entries that have been read here, so this often everybody is
/// woken. It also forgets the topics whose followers have gone.
const WAKE_ALL_EVERY: Duration = Duration::from_secs(15);

/// Dropping a topic's sender wakes its followers.
#[derive(Default)]
pub(crate) struct Herald(Mutex<BTreeMap<Topic, watch::Sender<()>>>);

impl Herald {
    fn awaited(&self) -> MutexGuard<'_, BTreeMap<Topic, watch::Sender<()>>> {
        self.0.lock().expect("no holder of this lock panics")
    }

    /// Resolves no later than the first entry about `topic` that is committed after this call.
    pub(crate) fn next_about(&self, topic: Topic) -> impl Future<Output = ()> + use<> {
        let mut woken = self.awaited().entry(topic).or_default().subscribe();
        async move { drop(woken.changed().await) }
    }
}

pub(crate) async fn run(court: Arc<Court>) {
    let mut progress = court.progress();
    loop {
        // Whoever is woken after this size was read finds every entry below it in the database.
        let (mut next, until) = (progress.borrow().size, Instant::now() + WAKE_ALL_EVERY);
        court.herald.awaited().clear();
        loop {
            let grown = timeout_at(until, progress.wait_for(|now| now.size != next)).await;
            let Ok(Ok(size)) = grown.map(|now| now.map(|now| now.size)) else { break };
            match announce(&court, next, size).await {
                Ok(Some(read_to)) if Instant::now() < until => next = read_to,
                // The followers' own reads will tell them of any fault.
                _ => break,
            }
        }
    }
}

/// Wakes the followers of a page of entries, and gives where it ends; `None` if the log is now shorter.
async fn announce(court: &Court, from: u64, size: u64) -> Result<Option<u64>> {
    if court.herald.awaited().is_empty() {
        return Ok(Some(size));
    }
    let Some(page) = court.page(from).await? else { return Ok(None) };
    let mut topics = Vec::new();
    for entry in &page.entries {
        topics.extend(Entry::decode(entry).map_err(StoreError::from)?.events.iter().flat_map(Event::topics));
    }
    let mut awaited = court.herald.awaited();
    topics.iter().for_each(|topic| drop(awaited.remove(topic)));
    Ok(Some(page.checkpoint.body().size))
}
