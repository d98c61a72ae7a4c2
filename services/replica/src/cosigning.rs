//! Signing each signing point, exchanging signatures, and giving up a tail that a quorum has passed over.

use std::sync::Arc;
use std::time::Duration;

use assize_client::now;
use assize_client::replica::{Endorse, GetOverlay};
use assize_court::replica::{Endorsements, ForkProof, may_sign};
use assize_protocol::overlay::EmergencyOverlay;
use assize_wire::{Cosigned, Signed, Wire};

use crate::{Core, Replica, Result, Trouble, last_note, note};

/// How often a replica repeats its last signature and compares overlays, in case messages were lost.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

impl Replica {
    /// Signs points that are durably in this log, and sends the signatures round.
    pub(crate) async fn endorse(
        self: &Arc<Self>,
        core: &mut Core,
        points: Vec<EmergencyOverlay>,
    ) -> Result<()> {
        if let Some(checkpoint) = core.must_reach {
            if !self.store.contains(&checkpoint).await? {
                return Ok(());
            }
            core.must_reach = None;
        }
        let (lineage, key, timing) =
            (self.court.lineage(), &self.secrets.key, &self.genesis().charter.timing);
        let is_signer = |point: &EmergencyOverlay| {
            lineage.at(point.generation).is_some_and(|keys| keys.replica_position(&key.public()).is_some())
        };
        // While catching up, only the newest points can still meet the others' signatures.
        let newest = points.into_iter().rev().take(Endorsements::DEPTH / 2).rev();
        let wanted = newest.filter(|point| {
            point.checkpoint.size > core.cosigned_size && is_signer(point) && may_sign(point, now(), timing)
        });
        let overlays: Vec<_> = wanted.map(|point| key.sign(point)).collect();
        if overlays.is_empty() {
            return Ok(());
        }

        let call = Arc::new(Endorse { overlays: overlays.clone() });
        for peer in self.peers() {
            let call = call.clone();
            // A signature that is lost is sent again at the next check.
            tokio::spawn(async move { drop(peer.call(&*call).await) });
        }
        match self.gather(overlays) {
            Some(cosigned) => self.take_cosigned(core, cosigned).await,
            None => Ok(()),
        }
    }

    /// Adds signatures, and gives the newest overlay that they bring to a quorum.
    pub(crate) fn gather(
        &self,
        overlays: Vec<Signed<EmergencyOverlay>>,
    ) -> Option<Cosigned<EmergencyOverlay>> {
        let (lineage, mut endorsements) =
            (self.court.lineage(), self.endorsements.lock().expect("no holder of this lock panics"));
        let cosigned = overlays
            .into_iter()
            .take(Endorsements::DEPTH)
            .filter_map(|signed| endorsements.add(signed, &lineage));
        cosigned.max_by_key(|overlay| overlay.body().checkpoint.size)
    }

    /// Acts on an overlay whose signatures have been checked. One that is ahead of this log is left for later.
    pub(crate) async fn take_cosigned(
        self: &Arc<Self>,
        core: &mut Core,
        overlay: Cosigned<EmergencyOverlay>,
    ) -> Result<()> {
        let checkpoint = overlay.body().checkpoint;
        if checkpoint.size <= core.cosigned_size || checkpoint.size > core.head.size {
            return Ok(());
        }
        if checkpoint != core.head && !self.store.contains(&checkpoint).await? {
            return self.give_up_tail(core, overlay).await;
        }
        let (court, shown) = (self.court.clone(), overlay.clone());
        // If the court misses this, it is shown the overlay again at the next check.
        tokio::spawn(async move { drop(court.show_cosigned(&shown).await) });
        self.store.save_cosigned(&overlay).await?;
        core.cosigned_size = checkpoint.size;
        self.announce_growth();
        Ok(())
    }

    /// Goes back to this replica's own last cosigned checkpoint, and keeps the proof of the two histories.
    async fn give_up_tail(&self, core: &mut Core, cosigned: Cosigned<EmergencyOverlay>) -> Result<()> {
        let checkpoint = cosigned.body().checkpoint;
        tracing::error!(
            own = core.head.size,
            cosigned = checkpoint.size,
            "a quorum signed another history; giving up this tail"
        );
        let shown = last_note(&self.store, note::TAIL).await?;
        self.session.send_modify(|session| *session += 1);
        core.must_reach = Some(checkpoint);
        core.relay.forget_tail();
        let mut batch = core.appender.rebuild(self.genesis(), core.cosigned_size).await?;
        if let Some(shown) = shown {
            batch
                .put_note(note::FORK, &checkpoint.size.to_be_bytes(), &ForkProof { shown, cosigned }.encode())
                .await?;
        }
        let head = batch.checkpoint();
        batch.commit().await?;
        (core.head, core.latest_point) = (head, None);
        Ok(())
    }

    pub(crate) async fn keep_in_step(self: Arc<Self>) {
        let mut trouble = Trouble::default();
        for turn in 0.. {
            let (_, court, peer) = tokio::join!(
                tokio::time::sleep(CHECK_INTERVAL),
                self.compare_with_court(),
                self.compare_with_peer(turn)
            );
            trouble.note("comparing overlays", &court.and(peer));
        }
    }

    async fn compare_with_peer(self: &Arc<Self>, turn: usize) -> Result<()> {
        {
            let mut core = self.core.lock().await;
            let latest = core.latest_point.iter().cloned().collect();
            self.endorse(&mut core, latest).await?;
        }
        let peers = self.court.replicas();
        // A peer that is down is that peer's trouble.
        let Ok(Some(overlay)) = peers[turn % peers.len()].call(&GetOverlay {}).await else { return Ok(()) };
        if overlay.body().checkpoint.size <= self.core.lock().await.cosigned_size {
            return Ok(());
        }
        self.court.check_overlay(&overlay).await?;
        self.take_cosigned(&mut *self.core.lock().await, overlay).await
    }

    async fn compare_with_court(self: &Arc<Self>) -> Result<()> {
        let (own, courts) = (self.store.cosigned().await?, self.court.overlay().await?);
        let size_of = |overlay: &Option<Cosigned<EmergencyOverlay>>| {
            overlay.as_ref().map(|overlay| overlay.body().checkpoint.size)
        };
        if let Some(own) = own.as_ref().filter(|_| size_of(&own) > size_of(&courts)) {
            return Ok(self.court.show_cosigned(own).await?);
        }
        let Some(overlay) = courts else { return Ok(()) };
        let (checkpoint, mut core) = (overlay.body().checkpoint, self.core.lock().await);
        if checkpoint.size <= core.head.size || core.objection.is_none() {
            return self.take_cosigned(&mut core, overlay).await;
        }

        // This replica refuses the court's entries, yet a quorum has gone on. Only a proof that the
        // quorum's history differs from this log is a reason to give the tail up.
        let head = core.head;
        drop(core);
        let proof = self.court.consistency(head.size, checkpoint.size).await?;
        let mut core = self.core.lock().await;
        if proof.shows_prefix(&head, &checkpoint) == Some(false)
            && core.head == head
            && head.size > core.cosigned_size
        {
            self.give_up_tail(&mut core, overlay).await?;
        }
        Ok(())
    }
}
