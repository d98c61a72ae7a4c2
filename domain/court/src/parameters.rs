//! The amounts and periods of a case. Governance may change them for later cases.

use assize_protocol::{Amount, Seconds};
use assize_wire::{Hash, Tag, Wire};
use serde::{Deserialize, Serialize};

use crate::Refusal;
use crate::case::FIRST_ROUND;
use crate::genesis::Timing;
use crate::tally::{APPEAL_PANEL, FIRST_PANEL};

/// The standard guide for jurors.
pub const RUBRIC: &str = include_str!("rubric.txt");

pub(crate) const DAY: Seconds = 86_400;

/// No period is longer, so adding one to a time cannot overflow.
pub(crate) const LONGEST_PERIOD: Seconds = 3_650 * DAY;

#[derive(Debug, Clone, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    pub report_bond: Amount,
    pub minimum_stake: Amount,
    pub minority_slash: Amount,
    pub absence_slash: Amount,
    pub ballot_fee: Amount,
    /// The most that the treasury pays toward winners' fees in one epoch.
    pub subsidy_budget: Amount,
    pub reply_window: Seconds,
    pub review_window: Seconds,
    pub opening_window: Seconds,
    pub appeal_window: Seconds,
    pub answer_window: Seconds,
    /// How long after a payment it may be reported.
    pub filing_limit: Seconds,
    /// How long after a case is final its evidence is erased.
    pub evidence_retention: Seconds,
    pub rubric: Hash,
}

impl Parameters {
    /// The defaults, for a token of which `token` atomic units make one. `None` if they overflow.
    pub fn standard(token: Amount) -> Option<Self> {
        Some(Self {
            report_bond: token.checked_mul(10_000)?,
            minimum_stake: token.checked_mul(50_000)?,
            minority_slash: token.checked_mul(1_000)?,
            absence_slash: token.checked_mul(2_000)?,
            ballot_fee: token.checked_mul(250)?,
            subsidy_budget: token.checked_mul(50_000)?,
            reply_window: 3 * DAY,
            review_window: 7 * DAY,
            opening_window: DAY,
            appeal_window: 7 * DAY,
            answer_window: DAY,
            filing_limit: 90 * DAY,
            evidence_retention: 90 * DAY,
            rubric: Tag::Rubric.hash(RUBRIC.as_bytes()),
        })
    }

    /// The report bond, or twice that for an appeal.
    pub fn bond(&self, round: u8) -> Result<Amount, Refusal> {
        self.report_bond.checked_mul(if round == FIRST_ROUND { 1 } else { 2 }).ok_or(Refusal::Overflow)
    }

    pub fn validate(&self, timing: &Timing) -> Result<(), Refusal> {
        for (round, seats) in [(0, FIRST_PANEL), (1, APPEAL_PANEL)] {
            if self.ballot_fee.checked_mul(seats as u64).ok_or(Refusal::Overflow)? > self.bond(round)? {
                return Err(Refusal::Invalid("each bond must cover the fees of a whole panel"));
            }
        }
        if self.report_bond == Amount::ZERO || self.minimum_stake == Amount::ZERO {
            return Err(Refusal::Invalid("the report bond and the minimum stake must be above zero"));
        }
        let windows = [
            self.reply_window,
            self.review_window,
            self.opening_window,
            self.appeal_window,
            self.answer_window,
        ];
        let mut periods = windows.into_iter().chain([self.filing_limit, self.evidence_retention]);
        if !periods.all(|period| (1..=LONGEST_PERIOD).contains(&period)) {
            return Err(Refusal::Invalid("every period must be from one second to ten years"));
        }
        if self.review_window <= timing.outage_step {
            return Err(Refusal::Invalid(
                "review must outlast the longest halt that is not counted as an outage",
            ));
        }
        Ok(())
    }
}
