//! Epochs, and an agent's revocation of itself. The log holds digests and headers, and no registration.

use assize_protocol::authorities::Authorities;
use assize_protocol::declaration::Declaration;
use assize_protocol::snapshot::{AgentProof, SnapshotBody, SnapshotHeader};
use assize_wire::{Cosigned, PublicKey, Signed};

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::event::Event;
use crate::records::{Cutoff, Globals};
use crate::state::{Halt, View};
use crate::tables::*;

impl Globals {
    /// Whether the log waits for `replica` to declare for the next epoch.
    pub(crate) fn awaits_declaration(&self, view: &dyn View, replica: &PublicKey) -> Result<bool, Halt> {
        if self.clock < self.next_cutoff || CUTOFFS.get(view, self.epoch + 1)?.is_some() {
            return Ok(false);
        }
        Ok(DECLARATIONS.get(view, ())?.unwrap_or_default().iter().all(|made| made.replica != *replica))
    }

    pub(crate) fn takes_declaration(
        &self,
        view: &dyn View,
        authorities: &Authorities,
        replica: &PublicKey,
        signed: &Cosigned<Declaration>,
    ) -> Result<bool, Halt> {
        let declaration = signed.body();
        Ok((declaration.network, declaration.epoch, declaration.replica)
            == (self.network, self.epoch + 1, *replica)
            && self.awaits_declaration(view, replica)?
            && authorities.has_quorum(signed))
    }

    pub(crate) fn takes_snapshot(
        &self,
        view: &dyn View,
        replica: &PublicKey,
        signed: &Signed<SnapshotBody>,
    ) -> Result<bool, Halt> {
        let body = signed.body();
        if (body.network, body.epoch) != (self.network, self.epoch + 1) {
            return Ok(false);
        }
        let signatures = SNAPSHOT_SIGNATURES.get(view, ())?.unwrap_or_default();
        Ok(CUTOFFS.get(view, body.epoch)?.is_some_and(|cutoff| cutoff.feed == body.feed)
            && signatures.iter().all(|earlier| earlier.signer() != *replica)
            && signed.is_by(replica))
    }
}

impl Draft<'_> {
    /// The first quorum of declarations fixes the next snapshot's registrations and standings.
    pub(super) fn declare(&mut self, replica: PublicKey, signed: &Cosigned<Declaration>) -> Step {
        let authorities = self.authorities()?;
        ensure(self.globals.takes_declaration(self, &authorities, &replica, signed)?, Refusal::NotDue)?;
        let mut declarations = DECLARATIONS.get(self, ())?.unwrap_or_default();
        declarations.push(*signed.body());
        if declarations.len() < authorities.quorum() {
            self.put(DECLARATIONS, (), &declarations);
            return Ok(());
        }
        self.delete(DECLARATIONS, ());
        let cutoff = Cutoff { entry: self.index, declarations, feed: self.globals.feed };
        self.put(CUTOFFS, signed.body().epoch, &cutoff);
        Ok(())
    }

    /// The epoch begins once a quorum has signed the same bytes.
    pub(super) fn sign_snapshot(&mut self, replica: PublicKey, signed: &Signed<SnapshotBody>) -> Step {
        ensure(self.globals.takes_snapshot(self, &replica, signed)?, Refusal::NotDue)?;
        let mut signatures = SNAPSHOT_SIGNATURES.get(self, ())?.unwrap_or_default();
        signatures.push(signed.clone());
        let mut cosigned = Cosigned::unsigned(signed.body().clone());
        let agreeing = signatures.iter().filter(|other| other.digest() == signed.digest());
        cosigned.signatures = agreeing.map(|other| other.endorsement).collect();
        if cosigned.signatures.len() < self.authorities()?.quorum() {
            self.put(SNAPSHOT_SIGNATURES, (), &signatures);
            return Ok(());
        }

        let (epoch, snapshot) = (signed.body().epoch, signed.digest());
        self.delete(SNAPSHOT_SIGNATURES, ());
        self.put(SNAPSHOTS, epoch, &SnapshotHeader { generation: self.globals.generation, signed: cosigned });
        (self.globals.epoch, self.globals.snapshot) = (epoch, snapshot);
        // Counted from here, so that no delay can leave an epoch too short for a handshake.
        self.globals.next_cutoff = self.globals.clock.saturating_add(CHARTER.load(self, ())?.timing.epoch);
        self.events.push(Event::EpochBegan { epoch, snapshot });
        Ok(())
    }

    /// A quorum is of one generation, so the new replicas start any unfinished count again.
    pub(super) fn forget_registry_news(&mut self) {
        self.delete(DECLARATIONS, ());
        self.delete(SNAPSHOT_SIGNATURES, ());
    }

    /// The proof keeps keys that never paid the mint from filling the feed.
    pub(super) fn revoke_self(&mut self, agent: PublicKey, epoch: u64, proof: &AgentProof) -> Step {
        let is_listed = SNAPSHOTS.get(self, epoch)?.is_some_and(|header| header.body().contains(proof));
        ensure(is_listed && proof.entry.agent == agent, Refusal::NotRegistered)?;
        let record = AGENTS.get(self, agent)?.unwrap_or_default();
        ensure(!record.revoked_itself, Refusal::AlreadyRevoked)?;
        self.update_record(agent, None, |record| record.revoked_itself = true)
    }
}
