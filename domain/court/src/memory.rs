//! A whole court in memory, for auditors and simulations.

use std::collections::BTreeMap;

use assize_protocol::NetworkId;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_wire::merkle::{Plan, Tree, leaf_hash};

use crate::genesis::Genesis;
use crate::log::Divergence;
use crate::state::{Halt, Key, KeyRange, Scan, View};
use crate::verified::Verified;
use crate::{Outcome, Refusal, found, step};

#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct MemoryState(BTreeMap<Key, Vec<u8>>);

impl View for MemoryState {
    fn lookup(&self, key: &Key) -> Option<Option<&[u8]>> {
        Some(self.0.get(key).map(Vec::as_slice))
    }
}

impl Scan for MemoryState {
    fn rows(&self, range: &KeyRange) -> Option<Vec<(&Key, &[u8])>> {
        let rows = self.0.range(range.start..range.end).map(|(key, value)| (key, &value[..]));
        Some(if range.descending {
            rows.rev().take(range.limit).collect()
        } else {
            rows.take(range.limit).collect()
        })
    }
}

#[derive(Debug, Clone)]
pub struct MemoryCourt {
    network: NetworkId,
    state: MemoryState,
    tree: Tree,
    overlay: Option<EmergencyOverlay>,
}

impl MemoryCourt {
    pub fn new(genesis: &Genesis) -> Result<Self, Refusal> {
        let mut court = Self {
            network: genesis.network(),
            state: MemoryState::default(),
            tree: Tree::default(),
            overlay: None,
        };
        court.append(&found(genesis)?);
        Ok(court)
    }

    pub fn state(&self) -> &MemoryState {
        &self.state
    }

    pub fn size(&self) -> u64 {
        self.tree.frontier().size()
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { network: self.network, size: self.size(), root: self.tree.frontier().root() }
    }

    /// Whether `checkpoint` is a prefix of this log.
    pub fn contains(&self, checkpoint: &Checkpoint) -> bool {
        checkpoint.size <= self.size() && self.tree.resolve(&Plan::root(checkpoint.size)) == [checkpoint.root]
    }

    /// The overlay of the latest signing point.
    pub fn overlay(&self) -> Option<&EmergencyOverlay> {
        self.overlay.as_ref()
    }

    /// What `command` would do, without doing it.
    pub fn try_out(&self, command: &Verified) -> Result<Outcome, Refusal> {
        step(&self.state, self.size(), command).map_err(|halt| match halt {
            Halt::Refused(refusal) => refusal,
            other => panic!("state in memory is whole, yet {other}"),
        })
    }

    pub fn apply(&mut self, command: &Verified) -> Result<Outcome, Refusal> {
        self.try_out(command).inspect(|outcome| self.append(outcome))
    }

    /// Runs the next entry of someone else's log, and appends it only if it comes out the same.
    pub fn replay(&mut self, entry: &[u8]) -> Result<Outcome, Divergence> {
        let outcome = self.try_out(&Verified::of_entry(entry)?)?;
        Divergence::check(entry, &outcome)?;
        self.append(&outcome);
        Ok(outcome)
    }

    fn append(&mut self, outcome: &Outcome) {
        for (key, value) in &outcome.writes {
            match value {
                Some(value) => self.state.0.entry(*key).or_default().clone_from(value),
                None => drop(self.state.0.remove(key)),
            }
        }
        self.tree.push(leaf_hash(&outcome.bytes));
        if let Some(overlay) = outcome.overlay(self.tree.frontier()) {
            self.overlay = Some(overlay);
        }
    }
}
