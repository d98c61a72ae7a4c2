//! What a key has to do with a case, and whether the case waits for it.

use assize_protocol::{CaseId, Timestamp};
use assize_wire::{PublicKey, Wire};
use serde::Serialize;

use crate::case::{Case, Forum, Phase, Round};
use crate::tally::Side;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Reporter,
    Respondent,
    Juror,
    Arbiter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    Reply,
    Vote,
    Rule,
    Appeal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize)]
pub struct Part {
    pub case: CaseId,
    pub round: u8,
    pub role: Role,
    pub phase: Phase,
    pub deadline: Timestamp,
    pub awaits: Option<Turn>,
}

impl Part {
    /// The part of `key` in the case's current `round`, whose phase ends at `deadline`, if it has one.
    pub fn of(key: &PublicKey, case: &Case, round: &Round, deadline: Timestamp) -> Option<Self> {
        let (role, awaits) = match case.side_of(key) {
            Some(side) => {
                let may_appeal = case.verdict.is_some_and(|verdict| side.may_appeal(verdict));
                let awaits = match case.phase {
                    Phase::Reply if side != round.bonded_by => Some(Turn::Reply),
                    Phase::AppealWindow if may_appeal => Some(Turn::Appeal),
                    _ => None,
                };
                (if side == Side::Reporter { Role::Reporter } else { Role::Respondent }, awaits)
            }
            None => {
                let is_awaited =
                    round.seats[round.seat_of(key)?].vote.is_none() && case.phase == Phase::Review;
                match round.forum() {
                    Forum::Jury => (Role::Juror, is_awaited.then_some(Turn::Vote)),
                    Forum::Arbiters => (Role::Arbiter, is_awaited.then_some(Turn::Rule)),
                }
            }
        };
        Some(Self { case: case.id, round: case.round, role, phase: case.phase, deadline, awaits })
    }
}
