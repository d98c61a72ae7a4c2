//! Who owes what when a case is final. The ledger carries this out, and `assize explain` prints it.

use assize_protocol::Amount;
use serde::Serialize;

use crate::parameters::Parameters;
use crate::tally::{Choice, Side, Tally, Verdict};

/// What becomes of a bond once its round's fees are paid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BondFate {
    Returned,
    Forfeited,
}

impl BondFate {
    fn returned_if(returned: bool) -> Self {
        if returned { Self::Returned } else { Self::Forfeited }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conduct {
    /// With the supermajority: earns the fee and a share of the round's slashes.
    Coherent,
    /// There is no supermajority to measure it against: earns the fee.
    Unmeasured,
    /// Against the supermajority: earns the fee, and is slashed.
    Minority,
    Absent,
}

impl Conduct {
    pub fn slash(self, parameters: &Parameters) -> Amount {
        match self {
            Self::Coherent | Self::Unmeasured => Amount::ZERO,
            Self::Minority => parameters.minority_slash,
            Self::Absent => parameters.absence_slash,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RoundReckoning {
    pub bond: BondFate,
    /// Whether the bond's owner got what it came for, so that the treasury may make its fees good.
    pub won: bool,
    /// By seat. Empty for arbiters, who get no fee and no slash.
    pub jurors: Vec<Conduct>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reckoning {
    pub verdict: Verdict,
    pub rounds: Vec<RoundReckoning>,
}

impl Reckoning {
    pub fn of(first: &Tally, appeal: Option<(&Tally, Side)>) -> Self {
        let first_verdict = first.first_verdict();
        let verdict = appeal.map_or(first_verdict, |(tally, _)| tally.appeal_verdict(first_verdict));
        let eventual = appeal.and_then(|(tally, _)| tally.supermajority());

        let report = RoundReckoning {
            bond: BondFate::returned_if(verdict != Verdict::Dismissed),
            won: verdict.is_sanction(),
            jurors: conduct(first, eventual.or(first.supermajority())),
        };
        let appeal = appeal.map(|(tally, appellant)| {
            // An appellant does not pay for jurors who stayed away.
            let at_best = tally.with_absent_for(appellant).appeal_verdict(first_verdict);
            RoundReckoning {
                bond: BondFate::returned_if(appellant.gains(first_verdict, at_best)),
                won: appellant.gains(first_verdict, verdict),
                jurors: conduct(tally, eventual),
            }
        });
        Self { verdict, rounds: [report].into_iter().chain(appeal).collect() }
    }
}

fn conduct(tally: &Tally, measure: Option<Choice>) -> Vec<Conduct> {
    let Tally::Jury(votes) = tally else { return Vec::new() };
    let judge = |vote: &Option<Choice>| match (vote, measure) {
        (None, _) => Conduct::Absent,
        (Some(_), None) => Conduct::Unmeasured,
        (Some(choice), Some(measure)) if *choice == measure => Conduct::Coherent,
        _ => Conduct::Minority,
    };
    votes.iter().map(judge).collect()
}
