//! Following the court's log. An entry is stored only if running its command again gives the same bytes.

use std::sync::Arc;

use assize_court::Refusal;
use assize_court::replica::{CourtStart, Tail};
use assize_protocol::handshake::FRESHNESS_WINDOW;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_store::{StoreError, verify_entries};
use assize_wire::{Signed, Wire};
use futures::StreamExt;
use itertools::Itertools;

use crate::{Core, RETRY_AFTER, Replica, ReplicaError, Result, Trouble, last_note, note};

/// Pages that have queued up share one commit. With one each, a replica that fell behind a trickle of
/// small pages would never catch up.
const PAGES_AT_ONCE: usize = 64;

impl Replica {
    pub(crate) async fn follow(self: Arc<Self>) {
        let mut trouble = Trouble::default();
        loop {
            let outcome = self.follow_once(&mut trouble).await;
            if matches!(outcome, Err(ReplicaError::Fenced)) {
                continue;
            }
            trouble.note("following the court", &outcome);
            if let Err(
                error @ (ReplicaError::OtherHistory(_) | ReplicaError::Store(StoreError::Diverged(..))),
            ) = outcome
            {
                self.core.lock().await.objection = Some(error.to_string().as_str().into());
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    async fn follow_once(self: &Arc<Self>, trouble: &mut Trouble) -> Result<()> {
        let mut sessions = self.session.subscribe();
        let (session, mut next) = {
            let mut core = self.core.lock().await;
            // A commit whose answer was lost may have gone through.
            let head = self.store.head().await?;
            (core.head, core.latest_point) = (head.checkpoint, head.overlay);
            (*sessions.borrow_and_update(), core.head.size)
        };
        let mut arrivals = self.court.log(next).await?.ready_chunks(PAGES_AT_ONCE);
        loop {
            let arrived = tokio::select! {
                arrived = arrivals.next() => arrived,
                _ = sessions.changed() => return Err(ReplicaError::Fenced),
            };
            let (pages, faults): (Vec<_>, Vec<_>) = arrived.into_iter().flatten().partition_result();
            let ended = faults.into_iter().next().map_or(Ok(()), Err);
            let Some(checkpoint) = pages.last().map(|page| page.checkpoint.clone()) else {
                return Ok(ended?);
            };
            let entries = pages.into_iter().flat_map(|page| page.entries).collect();
            let entries = verify_entries(next, entries).await?;

            let mut core = self.core.lock().await;
            if *self.session.borrow() != session {
                return Err(ReplicaError::Fenced);
            }
            let mut batch = core.appender.begin().await?;
            batch.replay(&entries).await?;
            if batch.checkpoint() != *checkpoint.body() {
                return Err(ReplicaError::OtherHistory(checkpoint.body().size));
            }
            batch.put_note(note::TAIL, &[], &checkpoint.encode()).await?;
            let points = batch.commit().await?.overlays;
            next = checkpoint.body().size;
            self.took(&mut core, *checkpoint.body(), points).await?;
            trouble.note("following the court", &Ok(()));
            ended?;
        }
    }

    async fn took(
        self: &Arc<Self>,
        core: &mut Core,
        head: Checkpoint,
        points: Vec<EmergencyOverlay>,
    ) -> Result<()> {
        (core.head, core.objection) = (head, None);
        if let Some(latest) = points.last() {
            let known = self.court.lineage().generation();
            if latest.generation > known {
                self.court.learn_handovers(&self.store.handovers_after(known).await?);
            }
            core.latest_point = Some(latest.clone());
        }
        self.announce_growth();
        self.endorse(core, points).await
    }

    /// Tells a starting court where this log ends. Entries that are on their way are then dropped, so
    /// that the answer stays true until the court writes again.
    pub(crate) async fn hand_over_tail(&self, start: &Signed<CourtStart>) -> Result<Tail> {
        // A court that has lost a handover with its log knows only an older key, so any generation will do.
        let lineage = self.court.lineage();
        let is_court = (0..=lineage.generation())
            .filter_map(|generation| lineage.at(generation))
            .any(|keys| keys.court.key == start.signer());
        if !is_court {
            self.court.refresh_lineage().await?;
        }
        if !start.is_valid() || !(is_court || start.signer() == self.court.lineage().current().court.key) {
            return Err(Refusal::NotTheCourt.into());
        }
        if start.body().network != self.store.network()
            || start.body().time.abs_diff(assize_client::now()) > FRESHNESS_WINDOW
        {
            return Err(Refusal::Expired.into());
        }

        let _core = self.core.lock().await;
        self.session.send_modify(|session| *session += 1);
        let head = self.store.head().await?.checkpoint;
        let signed: Option<Signed<Checkpoint>> = last_note(&self.store, note::TAIL).await?;
        Ok(match signed.filter(|signed| *signed.body() == head) {
            Some(signed) => Tail::Signed(signed),
            None => self.store.cosigned().await?.map_or(Tail::Genesis, Tail::Cosigned),
        })
    }
}
