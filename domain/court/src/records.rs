//! What the state holds about the network, its members, its money and its agents.

use assize_protocol::declaration::Declaration;
use assize_protocol::payment::EvmAddress;
use assize_protocol::standing::{FeedPosition, Standing};
use assize_protocol::{Amount, CaseId, NetworkId, Seconds, Timestamp};
use assize_wire::{Hash, PublicKey, Text, Wire};
use serde::{Deserialize, Serialize};

use crate::ballot::Share;
use crate::state::{Key, KeyPart};

/// The replicas' clock less every outage. Deadlines are kept in it, so an outage costs nobody a turn.
pub type CourtTime = u64;

/// The counters and current versions that most commands read.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Globals {
    pub network: NetworkId,
    /// The replicas' clock.
    pub clock: Timestamp,
    pub outages: Seconds,
    pub generation: u32,
    pub parameters: u32,
    pub arbiters: u32,
    pub pool: Hash,
    pub members: u32,
    pub cases: u64,
    pub epoch: u64,
    pub snapshot: Hash,
    /// From when, on the replicas' clock, they declare for the next epoch.
    pub next_cutoff: Timestamp,
    pub feed: FeedPosition,
    /// How many of the vault's deposits are credited, and their sum.
    pub deposits: u64,
    pub deposited: Amount,
    /// Jury rounds take tickets in order. `oldest_undrawn` and `newest_undrawn` end the waiting list.
    pub next_ticket: u64,
    pub oldest_undrawn: Option<u64>,
    pub newest_undrawn: Option<u64>,
    /// What the treasury has paid toward fees in the epoch-long period of that number.
    pub subsidy_period: u64,
    pub subsidy_spent: Amount,
}

impl Globals {
    pub fn now(&self) -> CourtTime {
        self.clock - self.outages
    }

    /// When a deadline falls on the replicas' clock, unless another outage comes first.
    pub fn timestamp_of(&self, deadline: CourtTime) -> Timestamp {
        deadline.saturating_add(self.outages)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Neighbours {
    pub older: Option<u64>,
    pub newer: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Wire)]
pub struct LastTick {
    pub sequence: u64,
    pub time: Timestamp,
    pub entry: u64,
}

/// What an epoch's snapshot is built from, beside the snapshot before it.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Cutoff {
    /// The entry that completed the declarations.
    pub entry: u64,
    pub declarations: Vec<Declaration>,
    pub feed: FeedPosition,
}

/// One replica's shares of a round's ballots, by seat.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct ReleasedShares {
    pub replica: PublicKey,
    pub shares: Vec<Option<Share>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub enum PaymentUse {
    /// In its first case.
    Reported,
    /// Its first case was inconclusive.
    ReportableAgain,
    /// In its second case, or counted as a refund.
    Spent,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemberKind {
    Replica,
    ServerAttestor,
    /// Never sits on a panel.
    MobileAttestor,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MemberStatus {
    Active,
    /// By its own choice, or because it was absent from a panel.
    Paused,
    Leaving,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Member {
    pub operator: Text,
    pub kind: MemberKind,
    pub status: MemberStatus,
    pub voting_key: Option<PublicKey>,
    /// Its place in the order of admission, which fixes its page of the pool.
    pub slot: u32,
    /// Seats in cases that are not yet final.
    pub open_seats: u32,
    /// When it last asked to leave. Only rounds with lower tickets can still seat it.
    pub left_at_ticket: u64,
    pub last_absence_slash: Option<CourtTime>,
}

/// What a key has gained and lost by sitting on juries.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Wire)]
pub struct Earnings {
    pub earned: Amount,
    pub slashed: Amount,
}

/// An account of the double-entry ledger.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub enum Account {
    /// The source of every deposit. It has no balance of its own.
    Vault,
    Balance(PublicKey),
    Stake(PublicKey),
    Bond {
        case: CaseId,
        round: u8,
    },
    Treasury,
    /// All that an address has ever been allowed to claim.
    Payout(EvmAddress),
}

impl Account {
    pub fn owner(&self) -> Option<PublicKey> {
        match self {
            Self::Balance(key) | Self::Stake(key) => Some(*key),
            _ => None,
        }
    }
}

impl KeyPart for Account {
    fn append(&self, key: &mut Key) {
        key.extend(&self.encode());
    }

    fn take(key: &mut &[u8]) -> Option<Self> {
        Self::decode(std::mem::take(key)).ok()
    }
}

/// How many verdicts of each sanction are in force against an agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Wire)]
pub struct Sanctions {
    pub warnings: u32,
    pub delistings: u32,
    pub revocations: u32,
}

impl Sanctions {
    pub fn harshest(&self) -> Standing {
        match self {
            Self { revocations: 1.., .. } => Standing::Revoked,
            Self { delistings: 1.., .. } => Standing::Delisted,
            Self { warnings: 1.., .. } => Standing::Warned,
            _ => Standing::Good,
        }
    }

    pub(crate) fn adjust(&mut self, standing: Standing, by: i32) {
        let count = match standing {
            Standing::Good => return,
            Standing::Warned => &mut self.warnings,
            Standing::Delisted => &mut self.delistings,
            Standing::Revoked => &mut self.revocations,
        };
        *count = count.saturating_add_signed(by);
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Wire)]
pub struct AgentRecord {
    pub in_force: Sanctions,
    /// Those of `in_force` that can no longer be appealed.
    pub finalized: Sanctions,
    pub settlements: u32,
    pub refunds: u32,
    pub revoked_itself: bool,
}

impl AgentRecord {
    pub fn standing(&self) -> Standing {
        if self.revoked_itself { Standing::Revoked } else { self.in_force.harshest() }
    }

    pub fn is_revoked_by_verdict(&self) -> bool {
        self.in_force.revocations > 0
    }

    /// Whether no appeal can lift the standing.
    pub fn is_final(&self) -> bool {
        self.revoked_itself || self.finalized.harshest() == self.standing()
    }
}
