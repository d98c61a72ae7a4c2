//! From votes to a verdict.

use assize_protocol::standing::Standing;
use assize_wire::Wire;
use serde::{Deserialize, Serialize};

pub const FIRST_PANEL: usize = 7;
pub const APPEAL_PANEL: usize = 15;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Harm,
    NoHarm,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Reporter,
    Respondent,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Reporter, Self::Respondent];

    pub fn other(self) -> Self {
        if self == Self::Reporter { Self::Respondent } else { Self::Reporter }
    }

    /// The best verdict that this side can hope for.
    fn ideal(self) -> Verdict {
        if self == Self::Reporter { Verdict::Revocation } else { Verdict::Dismissed }
    }

    pub fn may_appeal(self, verdict: Verdict) -> bool {
        verdict != Verdict::Inconclusive && verdict != self.ideal()
    }

    pub fn gains(self, from: Verdict, to: Verdict) -> bool {
        if self == Self::Reporter { to > from } else { to < from }
    }
}

/// From the mildest to the harshest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Wire, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Inconclusive,
    Dismissed,
    Warning,
    Delisting,
    Revocation,
}

impl Verdict {
    pub fn standing(self) -> Standing {
        match self {
            Self::Inconclusive | Self::Dismissed => Standing::Good,
            Self::Warning => Standing::Warned,
            Self::Delisting => Standing::Delisted,
            Self::Revocation => Standing::Revoked,
        }
    }

    pub fn is_sanction(self) -> bool {
        self >= Self::Warning
    }
}

/// A round's votes by seat; `None` is a seat that was absent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tally {
    Jury(Vec<Option<Choice>>),
    Bench(Vec<Option<Verdict>>),
}

impl Tally {
    /// A jury of `seats` in which all but these were absent; `None` if they outnumber the seats.
    pub fn jury(seats: usize, harm: usize, no_harm: usize) -> Option<Self> {
        let absent = seats.checked_sub(harm)?.checked_sub(no_harm)?;
        let runs = [(Some(Choice::Harm), harm), (Some(Choice::NoHarm), no_harm), (None, absent)];
        Some(Self::Jury(
            runs.into_iter().flat_map(|(vote, count)| std::iter::repeat_n(vote, count)).collect(),
        ))
    }

    pub fn count(&self, choice: Choice) -> usize {
        match self {
            Self::Jury(votes) => votes.iter().filter(|vote| **vote == Some(choice)).count(),
            Self::Bench(_) => 0,
        }
    }

    /// The choice of 5 of 7 jurors, or of 10 of 15.
    pub fn supermajority(&self) -> Option<Choice> {
        let Self::Jury(votes) = self else { return None };
        [Choice::Harm, Choice::NoHarm]
            .into_iter()
            .find(|choice| self.count(*choice) >= two_thirds(votes.len()))
    }

    pub fn first_verdict(&self) -> Verdict {
        match self {
            Self::Jury(_) => match (self.count(Choice::Harm), self.count(Choice::NoHarm)) {
                (6.., _) => Verdict::Revocation,
                (5, _) => Verdict::Delisting,
                (3..=4, _) => Verdict::Warning,
                (_, 5..) => Verdict::Dismissed,
                _ => Verdict::Inconclusive,
            },
            Self::Bench(rulings) => match reach(rulings, rulings.len() / 2 + 1) {
                Some((_, harshest)) if harshest.is_sanction() => harshest,
                Some((Verdict::Dismissed, _)) => Verdict::Dismissed,
                _ => Verdict::Inconclusive,
            },
        }
    }

    /// The verdict after an appeal against `first`. It does not depend on who appealed.
    pub fn appeal_verdict(&self, first: Verdict) -> Verdict {
        match self {
            Self::Jury(_) => match (self.count(Choice::Harm), self.count(Choice::NoHarm)) {
                (_, 10..) => Verdict::Dismissed,
                (13.., _) => Verdict::Revocation,
                (11..=12, _) => first.max(Verdict::Delisting),
                (10, _) => first.max(Verdict::Warning),
                _ => first,
            },
            Self::Bench(rulings) => match reach(rulings, two_thirds(rulings.len())) {
                Some((mildest, harshest)) => first.max(harshest).min(mildest),
                None => first,
            },
        }
    }

    /// The same votes, had every absent seat sided with `side`.
    pub fn with_absent_for(&self, side: Side) -> Self {
        let choice = if side == Side::Reporter { Choice::Harm } else { Choice::NoHarm };
        match self {
            Self::Jury(votes) => Self::Jury(votes.iter().map(|vote| vote.or(Some(choice))).collect()),
            Self::Bench(rulings) => {
                Self::Bench(rulings.iter().map(|vote| vote.or(Some(side.ideal()))).collect())
            }
        }
    }
}

fn two_thirds(seats: usize) -> usize {
    (seats * 2).div_ceil(3)
}

/// How far `needed` arbiters would go each way: the mildest verdict that so many support or
/// undercut, and the harshest that so many support or exceed.
fn reach(rulings: &[Option<Verdict>], needed: usize) -> Option<(Verdict, Verdict)> {
    let mut signed: Vec<_> = rulings.iter().flatten().copied().collect();
    signed.sort();
    Some((*signed.get(needed.checked_sub(1)?)?, signed[signed.len() - needed]))
}
