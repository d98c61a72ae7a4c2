//! What a command brought about.

use assize_protocol::standing::StandingChange;
use assize_protocol::{Amount, CaseId, Seconds, Timestamp};
use assize_wire::{Hash, PublicKey, Wire};
use serde::Serialize;

use crate::case::{Ending, FiledDocument, Forum, SettlementOffer};
use crate::records::{Account, MemberStatus};
use crate::tally::{Choice, Side, Verdict};

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Event {
    Case { case: CaseId, round: u8, what: CaseEvent },
    StandingChanged(StandingChange),
    Moved(Movement),
    Notified { to: Vec<PublicKey>, notice: Notice },
    MemberChanged { member: PublicKey, status: MemberStatus, voting_key: Option<PublicKey> },
    ArbitersAppointed { version: u32 },
    ParametersSet { version: u32 },
    HandoverPending { generation: u32 },
    HandedOver { generation: u32 },
    Relayed { command: Hash },
    BeaconFixed { time: Timestamp, randao: Hash },
    PayoutRootSigned { sequence: u64, root: Hash },
    EpochBegan { epoch: u64, snapshot: Hash },
    Outage { seconds: Seconds },
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum CaseEvent {
    Filed { reporter: PublicKey, agent: PublicKey, forum: Forum },
    DocumentAdded(FiledDocument),
    SettlementOffered(SettlementOffer),
    EvidenceSealed,
    Seated { seats: Vec<PublicKey> },
    BallotCast { juror: PublicKey },
    ReviewEnded,
    BallotOpened { juror: PublicKey, choice: Choice },
    Ruled { arbiter: PublicKey, verdict: Verdict },
    Decided { agent: PublicKey, forum: Forum, verdict: Verdict },
    Appealed { by: Side, forum: Forum },
    Closed { agent: PublicKey, ending: Ending, verdict: Option<Verdict> },
    EvidenceErased,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Movement {
    pub from: Account,
    pub to: Account,
    pub amount: Amount,
    pub reason: Reason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Deposit,
    Withdrawal,
    Stake,
    Unstake,
    Bond,
    BondReturned,
    BondForfeited,
    Fee,
    Subsidy,
    Slash,
    Reward,
    Remainder,
    Donation,
    Grant,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    Accused,
    SettlementOffered,
    Seated,
    DeadlineNear,
    Verdict,
    Appealed,
    Closed,
    /// The member was absent, and sits on no new panel until it resumes.
    Paused,
    MoneyMoved,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Notice {
    pub kind: NoticeKind,
    pub case: Option<CaseId>,
    /// On the replicas' clock. A later outage moves it back.
    pub deadline: Option<Timestamp>,
}

/// What an entry can be looked up by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Wire)]
pub enum Topic {
    Case(CaseId),
    Inbox(PublicKey),
    Agent(PublicKey),
}

impl Event {
    pub fn case(&self) -> Option<CaseId> {
        if let Self::Case { case, .. } = self { Some(*case) } else { None }
    }

    /// What this event tells `key`, if anything.
    pub fn notice_for(&self, key: &PublicKey) -> Option<Notice> {
        match self {
            Self::Notified { to, notice } if to.contains(key) => Some(*notice),
            Self::Moved(Movement { from, to, .. }) if [from.owner(), to.owner()].contains(&Some(*key)) => {
                let case = [from, to].into_iter().find_map(|account| match account {
                    Account::Bond { case, .. } => Some(*case),
                    _ => None,
                });
                Some(Notice { kind: NoticeKind::MoneyMoved, case, deadline: None })
            }
            _ => None,
        }
    }

    pub fn topics(&self) -> Vec<Topic> {
        match self {
            // A round's record shows who has voted, so ballots, the bulk of the log, need no index.
            Self::Case { what: CaseEvent::BallotCast { .. }, .. } => Vec::new(),
            Self::Case { case, what: CaseEvent::Filed { agent, .. }, .. } => {
                vec![Topic::Case(*case), Topic::Agent(*agent)]
            }
            Self::Case { case, .. } => vec![Topic::Case(*case)],
            Self::Notified { to, .. } => to.iter().copied().map(Topic::Inbox).collect(),
            Self::Moved(Movement { from, to, .. }) => {
                [from, to].into_iter().filter_map(Account::owner).map(Topic::Inbox).collect()
            }
            _ => Vec::new(),
        }
    }
}
