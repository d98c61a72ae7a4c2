//! What a commit leaves its caller: enough for each entry's receipt, without a trip.

use assize_court::log::Inclusion;
use assize_protocol::overlay::EmergencyOverlay;
use assize_wire::merkle::{Frontier, Node, Plan};
use assize_wire::{Bytes, Hash};
use foldhash::HashMap;

/// A batch that is durably in the log.
#[derive(Default)]
pub struct Committed {
    first: u64,
    pub(super) entries: Vec<Bytes>,
    /// The old right edge of the tree and every new subtree: all that a new entry's proof needs.
    pub(super) nodes: HashMap<Node, Hash>,
    /// The overlay of each signing point in the batch.
    pub overlays: Vec<EmergencyOverlay>,
}

impl Committed {
    pub(super) fn after(log: &Frontier) -> Self {
        Self { nodes: log.peaks().collect(), first: log.size(), ..Self::default() }
    }

    /// The proof of one of the batch's entries, against the log as the batch left it.
    pub fn inclusion(&self, index: u64) -> Option<Inclusion> {
        let entry = self.entries.get(index.checked_sub(self.first)? as usize)?;
        let path =
            Plan::inclusion(index, self.first + self.entries.len() as u64)?.resolve(|node| self.nodes[&node]);
        Some(Inclusion { index, entry: entry.clone(), path })
    }
}
