//! How a replica builds an epoch's snapshot. The result depends on no order and on no replica.

use std::cmp::Reverse;
use std::collections::HashMap;

use assize_wire::{Hash, PublicKey};

use crate::NetworkId;
use crate::snapshot::{AgentEntry, Snapshot};
use crate::standing::{FeedPosition, StandingChange};

/// Orders one agent's registrations, also as bytes: the highest sequence number wins, then the lowest digest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(pub [u8; 40]);

impl Rank {
    pub fn new(sequence: u64, digest: &Hash) -> Self {
        let mut rank = [0; 40];
        rank[..8].copy_from_slice(&sequence.to_be_bytes());
        rank[8..].copy_from_slice(&digest.0.map(|byte| !byte));
        Self(rank)
    }
}

/// What replicas know about an entry and never publish.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tenure {
    pub pseudonym: PublicKey,
    pub rank: Rank,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Enrolment {
    pub entry: AgentEntry,
    pub tenure: Tenure,
}

/// Each agent's latest change of standing, up to some point in the feed.
pub struct Standings {
    position: FeedPosition,
    latest: HashMap<PublicKey, StandingChange>,
}

impl Default for Standings {
    fn default() -> Self {
        Self { position: FeedPosition::START, latest: HashMap::new() }
    }
}

impl Standings {
    pub fn position(&self) -> FeedPosition {
        self.position
    }
}

impl Extend<StandingChange> for Standings {
    fn extend<I: IntoIterator<Item = StandingChange>>(&mut self, changes: I) {
        for change in changes {
            self.position = self.position.after(&change);
            self.latest.insert(change.agent, change);
        }
    }
}

/// A snapshot, and the tenure of each of its entries in their order.
pub struct Roster {
    pub snapshot: Snapshot,
    pub tenures: Vec<Tenure>,
}

impl Roster {
    /// `held` is the last snapshot's enrolments, and `added` those that the epoch's declarations name.
    pub fn build(
        network: NetworkId,
        epoch: u64,
        held: Vec<Enrolment>,
        added: Vec<Enrolment>,
        standings: &Standings,
    ) -> Self {
        let mut enrolments = merge(held, added);
        let mut revocations = HashMap::<PublicKey, u32>::new();
        for Enrolment { entry, tenure } in &mut enrolments {
            let Some(change) = standings.latest.get(&entry.agent) else { continue };
            (entry.standing, entry.is_final) = (change.standing, change.is_final);
            *revocations.entry(tenure.pseudonym).or_default() += u32::from(change.revoked_by_verdict);
        }
        let tenures = enrolments.iter().map(|enrolment| enrolment.tenure).collect();
        let counted = |Enrolment { entry, tenure }| AgentEntry {
            operator_revocation_count: revocations.get(&tenure.pseudonym).copied().unwrap_or(0),
            ..entry
        };
        let entries = enrolments.into_iter().map(counted).collect();
        Self { snapshot: Snapshot::build(network, epoch, standings.position, entries), tenures }
    }
}

/// One enrolment for each agent, in ascending order of key.
fn merge(mut held: Vec<Enrolment>, mut added: Vec<Enrolment>) -> Vec<Enrolment> {
    added.sort_unstable_by_key(|enrolment| (enrolment.entry.agent, Reverse(enrolment.tenure.rank)));
    held.append(&mut added);
    // Stable, so an agent's held enrolment stays before its added ones.
    held.sort_by_key(|enrolment| enrolment.entry.agent);
    held.dedup_by(|later, kept| {
        let is_same_agent = later.entry.agent == kept.entry.agent;
        if is_same_agent && later.tenure.rank > kept.tenure.rank {
            // The first pseudonym stays, or an operator could shed its count by handing a revoked agent away.
            std::mem::swap(&mut kept.entry, &mut later.entry);
            kept.tenure.rank = later.tenure.rank;
        }
        is_same_agent
    });
    held
}
