//! The log's entries, the receipts for them, and their re-execution.

use assize_protocol::authorities::Lineage;
use assize_protocol::overlay::Checkpoint;
use assize_protocol::{CaseId, Timestamp};
use assize_wire::merkle::{leaf_hash, verify_consistency, verify_inclusion};
use assize_wire::{Bytes, Hash, Signed, Wire};

use crate::command::{Action, Command, command_id};
use crate::event::{CaseEvent, Event};
use crate::{Outcome, Refusal};

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Entry {
    pub index: u64,
    /// The replicas' clock after this entry.
    pub time: Timestamp,
    /// The signed command, verbatim; in entry 0, the genesis.
    pub command: Bytes,
    pub events: Vec<Event>,
}

impl Entry {
    /// The case that this entry opened, if it is a filing.
    pub fn filed_case(&self) -> Option<CaseId> {
        let is_filing = |event: &&Event| matches!(event, Event::Case { what: CaseEvent::Filed { .. }, .. });
        self.events.iter().find(is_filing)?.case()
    }

    /// The ids of the commands that this entry applied: its own, and those inside that.
    pub fn commands(&self) -> Vec<Hash> {
        let Ok(signed) = Signed::<Command>::decode(&self.command) else { return Vec::new() };
        let attested = match &signed.body().action {
            Action::Admit(admission) => Signed::decode(&admission.filing).ok(),
            Action::ConfirmRefund { claim, .. } => Signed::decode(claim).ok(),
            _ => None,
        };
        let relayed = self.events.iter().filter_map(|event| match event {
            Event::Relayed { command } => Some(*command),
            _ => None,
        });
        [signed].iter().chain(&attested).map(command_id).chain(relayed).collect()
    }

    pub fn applies(&self, id: Hash) -> bool {
        self.commands().contains(&id)
    }
}

/// An entry and the path from it to some checkpoint.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Inclusion {
    pub index: u64,
    /// The entry's canonical bytes.
    pub entry: Bytes,
    pub path: Vec<Hash>,
}

impl Inclusion {
    /// The entry, if it is in the log at `checkpoint`.
    pub fn verify(&self, checkpoint: &Checkpoint) -> Option<Entry> {
        let included = verify_inclusion(
            leaf_hash(&self.entry),
            self.index,
            checkpoint.size,
            &self.path,
            &checkpoint.root,
        );
        Entry::decode(&self.entry).ok().filter(|entry| included && entry.index == self.index)
    }
}

/// The court's signed word that an entry is durably in its log.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Receipt {
    pub inclusion: Inclusion,
    pub checkpoint: Signed<Checkpoint>,
}

impl Receipt {
    /// The entry, if the court's current key vouches for it.
    pub fn verify(&self, lineage: &Lineage) -> Option<Entry> {
        self.inclusion.verify(self.checkpoint.body()).filter(|_| is_courts(&self.checkpoint, lineage))
    }
}

/// Whether the court's current key signed this checkpoint.
pub fn is_courts(checkpoint: &Signed<Checkpoint>, lineage: &Lineage) -> bool {
    checkpoint.body().network == lineage.network() && checkpoint.is_by(&lineage.current().court.key)
}

/// The root that a log had at an earlier size, and the proof of it.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Consistency {
    pub old_root: Hash,
    pub path: Vec<Hash>,
}

impl Consistency {
    /// Whether `old` is a prefix of `new`; `None` if the proof shows nothing either way.
    pub fn shows_prefix(&self, old: &Checkpoint, new: &Checkpoint) -> Option<bool> {
        verify_consistency((old.size, &self.old_root), (new.size, &new.root), &self.path)
            .then_some(self.old_root == old.root)
    }
}

/// Why an entry is not what the rules give.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Divergence {
    #[error("the rules refuse its command: {0}")]
    Refused(#[from] Refusal),
    #[error("its index, time or events are not the ones that its command gives")]
    Differs,
}

impl Divergence {
    /// Compares a logged entry with what running its command again gave.
    pub fn check(logged: &[u8], outcome: &Outcome) -> Result<(), Self> {
        if outcome.bytes == logged { Ok(()) } else { Err(Self::Differs) }
    }
}
