//! An agent's standing, and the hash-chained feed of its changes.

use assize_wire::{Hash, PublicKey, Tag, Wire};
use serde::{Deserialize, Serialize};

use crate::CaseId;

/// Ordered from best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Wire, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Good,
    Warned,
    Delisted,
    Revoked,
}

impl Standing {
    /// Whether marketplace search shows an agent of this standing.
    pub fn is_listed(self) -> bool {
        self < Self::Delisted
    }
}

pub fn revocation_tag(agent: &PublicKey) -> Hash {
    Tag::Revocation.hash(&agent.0)
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct StandingChange {
    pub agent: PublicKey,
    pub standing: Standing,
    /// No appeal can lift this standing.
    pub is_final: bool,
    /// A verdict in force revokes the agent, which counts against its operator. Revoking itself does not.
    pub revoked_by_verdict: bool,
    /// The case that brought the change about, if one did.
    pub case: Option<CaseId>,
}

/// A point in the feed. Its digest commits to every change before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct FeedPosition {
    pub changes: u64,
    pub digest: Hash,
}

impl FeedPosition {
    pub const START: Self = Self { changes: 0, digest: Hash::ZERO };

    pub fn after(self, change: &StandingChange) -> Self {
        Self {
            changes: self.changes + 1,
            digest: Tag::StandingFeed.hash_parts(&[&self.digest.0, &change.encode()]),
        }
    }
}
