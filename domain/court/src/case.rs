//! What the state holds about a case and its rounds.

use assize_protocol::{CaseId, Timestamp};
use assize_wire::{Hash, PublicKey, Text, Wire};
use serde::{Deserialize, Serialize};

use crate::ballot::Salt;
use crate::records::CourtTime;
use crate::tally::{Choice, Side, Tally, Verdict};

/// A case, and 0 for its first round or 1 for its appeal.
pub type RoundId = (CaseId, u8);

pub const FIRST_ROUND: u8 = 0;
pub const APPEAL_ROUND: u8 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    NonDelivery,
    Misdelivery,
    Other,
}

/// In the order in which a round passes through them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Wire, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The parties add documents: the reply in the first round, the answer on appeal.
    Reply,
    Draw,
    Review,
    Opening,
    AppealWindow,
    Final,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Verdict,
    Settled,
    Refunded,
    Abandoned,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Forum {
    Jury,
    Arbiters,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct FiledDocument {
    pub side: Side,
    pub round: u8,
    pub digest: Hash,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct SettlementOffer {
    pub side: Side,
    pub terms: Hash,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Case {
    pub id: CaseId,
    pub reporter: PublicKey,
    pub agent: PublicKey,
    pub category: Category,
    pub filed_at: Timestamp,
    /// The versions that the case was filed under, and keeps.
    pub parameters: u32,
    pub arbiters: u32,
    pub payment_mark: Hash,
    pub findings: Hash,
    pub refundable: bool,
    /// The report comes first.
    pub documents: Vec<FiledDocument>,
    pub offer: Option<SettlementOffer>,
    pub round: u8,
    pub phase: Phase,
    /// When the phase ends; in a draw, when it may be abandoned; once final, when evidence is erased.
    pub deadline: CourtTime,
    /// When the court must next advance the case. `None` once its evidence is erased.
    pub due: Option<CourtTime>,
    /// The verdict in force.
    pub verdict: Option<Verdict>,
    pub ending: Option<Ending>,
}

impl Case {
    pub fn round_id(&self) -> RoundId {
        (self.id, self.round)
    }

    pub fn party(&self, side: Side) -> PublicKey {
        match side {
            Side::Reporter => self.reporter,
            Side::Respondent => self.agent,
        }
    }

    pub fn side_of(&self, key: &PublicKey) -> Option<Side> {
        Side::BOTH.into_iter().find(|side| self.party(*side) == *key)
    }

    pub fn is_erased(&self) -> bool {
        self.due.is_none()
    }
}

/// What the filing or the appeal fixed about a jury's draw. Nothing later changes it.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct DrawInputs {
    pub pool: Hash,
    pub excluded_operators: Vec<Text>,
    /// The beacon is the first block at or after this time.
    pub beacon_time: Timestamp,
    pub vrf_key: [u8; 32],
    pub ticket: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub enum Vote {
    Sealed { commitment: Hash },
    Opened { choice: Choice, salt: Salt },
    Ruling(Verdict),
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Seat {
    pub key: PublicKey,
    pub vote: Option<Vote>,
    /// The digest of the document with this seat's reasons.
    pub reasons: Option<Hash>,
    /// Whether it owes the slash for absence.
    pub slashable: bool,
}

impl Seat {
    pub fn commitment(&self) -> Option<Hash> {
        if let Some(Vote::Sealed { commitment }) = self.vote { Some(commitment) } else { None }
    }

    pub fn choice(&self) -> Option<Choice> {
        if let Some(Vote::Opened { choice, .. }) = self.vote { Some(choice) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Round {
    /// Whose bond pays for the round.
    pub bonded_by: Side,
    /// `None` when arbiters hear it.
    pub draw: Option<DrawInputs>,
    /// The generation of replicas that holds the ballots' shares.
    pub generation: u32,
    pub seats: Vec<Seat>,
    /// The entry in which review ended.
    pub review_ended: Option<u64>,
    /// The verdict in force after this round.
    pub verdict: Option<Verdict>,
}

impl Round {
    pub fn forum(&self) -> Forum {
        if self.draw.is_some() { Forum::Jury } else { Forum::Arbiters }
    }

    pub fn seat_of(&self, key: &PublicKey) -> Option<usize> {
        self.seats.iter().position(|seat| seat.key == *key)
    }

    pub fn tally(&self) -> Tally {
        let ruling =
            |seat: &Seat| if let Some(Vote::Ruling(verdict)) = seat.vote { Some(verdict) } else { None };
        match self.forum() {
            Forum::Jury => Tally::Jury(self.seats.iter().map(Seat::choice).collect()),
            Forum::Arbiters => Tally::Bench(self.seats.iter().map(ruling).collect()),
        }
    }
}
