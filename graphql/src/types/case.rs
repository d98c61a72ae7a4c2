//! A case, its rounds and their seats.

use assize_court::case::{self, Vote};
use assize_court::state::{Halt, View};
use assize_court::tables::{CASES, GLOBALS, PARAMETERS, ROUNDS};
use assize_court::tally;
use assize_court::{parameters, part};
use assize_protocol::CaseId;
use async_graphql::{Object, SimpleObject};

use super::{Category, Choice, Ending, Forum, Parameters, Phase, Role, Side, Turn, Verdict};
use crate::scalars::{Bytes, Hash, Long, PublicKey};

/// A key's part in a case.
#[derive(SimpleObject)]
pub struct Part {
    /// What it is there.
    role: Role,
    /// The step that it may take now, if there is one.
    awaits: Option<Turn>,
    /// The part, with the case's number, round, phase and deadline, as canonical bytes.
    canonical: Bytes,
}

pub struct Case {
    case: case::Case,
    rounds: Vec<case::Round>,
    parameters: parameters::Parameters,
    deadline: u64,
}

impl Case {
    /// Those of `ids` that exist, in the same order.
    pub fn read_all(view: &impl View, ids: &[CaseId]) -> Result<Vec<Self>, Halt> {
        let keys = ids.iter().flat_map(|id| [CASES.key(*id), ROUNDS.key((*id, 0)), ROUNDS.key((*id, 1))]);
        view.require_loaded(&mut keys.chain([GLOBALS.key(())]))?;
        let globals = GLOBALS.load(view, ())?;
        let read = |case: case::Case| {
            Ok(Self {
                rounds: (0..=case.round)
                    .map(|round| ROUNDS.load(view, (case.id, round)))
                    .collect::<Result<_, _>>()?,
                parameters: PARAMETERS.load(view, case.parameters)?,
                deadline: globals.timestamp_of(case.deadline),
                case,
            })
        };
        ids.iter().filter_map(|id| CASES.get(view, *id).transpose()).map(|case| read(case?)).collect()
    }

    pub fn number(&self) -> CaseId {
        self.case.id
    }
}

/// A report against an agent, and all that has come of it.
#[Object]
impl Case {
    /// Its number on this network, from 1.
    async fn id(&self) -> Long {
        Long(self.case.id)
    }
    /// The buyer who filed it.
    async fn reporter(&self) -> PublicKey {
        PublicKey(self.case.reporter)
    }
    /// The respondent.
    async fn agent(&self) -> PublicKey {
        PublicKey(self.case.agent)
    }
    /// The harm that is claimed.
    async fn category(&self) -> Category {
        self.case.category.into()
    }
    /// Unix time on the replicas' clock.
    async fn filed_at(&self) -> Long {
        Long(self.case.filed_at)
    }
    /// The current round: 0, or 1 on appeal.
    async fn round(&self) -> u8 {
        self.case.round
    }
    /// Where the current round stands.
    async fn phase(&self) -> Phase {
        self.case.phase.into()
    }
    /// The Unix time at which the phase ends; a later outage moves it back. In a draw it is when the round
    /// may be abandoned, and once final, when the evidence is erased.
    async fn deadline(&self) -> Long {
        Long(self.deadline)
    }
    /// The verdict in force.
    async fn verdict(&self) -> Option<Verdict> {
        self.case.verdict.map(Into::into)
    }
    /// Null until the case is final.
    async fn ending(&self) -> Option<Ending> {
        self.case.ending.map(Into::into)
    }
    /// The digest of the terms that one side has offered to settle on.
    async fn offered_terms(&self) -> Option<Hash> {
        self.case.offer.map(|offer| Hash(offer.terms))
    }
    /// The parameters that it was filed under, and keeps.
    async fn parameters(&self) -> Parameters {
        (&self.parameters).into()
    }
    /// The first round, and the appeal if there is one.
    async fn rounds(&self) -> Vec<Round<'_>> {
        self.rounds.iter().map(Round).collect()
    }
    /// What a key has to do with the current round; null if it is neither a party nor seated.
    async fn part(&self, key: PublicKey) -> Option<Part> {
        let part = part::Part::of(&key.0, &self.case, self.rounds.last()?, self.deadline)?;
        Some(Part {
            role: part.role.into(),
            awaits: part.awaits.map(Into::into),
            canonical: Bytes::of(&part),
        })
    }
    /// The case's own record as canonical bytes.
    async fn canonical(&self) -> Bytes {
        Bytes::of(&self.case)
    }
}

pub struct Round<'a>(&'a case::Round);

/// One hearing of a case.
#[Object]
impl Round<'_> {
    /// Who hears it.
    async fn forum(&self) -> Forum {
        self.0.forum().into()
    }
    /// Whose bond pays for it.
    async fn bonded_by(&self) -> Side {
        self.0.bonded_by.into()
    }
    /// The generation of replicas to which ballots' shares are encrypted.
    async fn generation(&self) -> u32 {
        self.0.generation
    }
    /// The digest of the pool that the jury is drawn from.
    async fn pool(&self) -> Option<Hash> {
        self.0.draw.as_ref().map(|draw| Hash(draw.pool))
    }
    /// The beacon is the first block at or after this Unix time.
    async fn beacon_time(&self) -> Option<Long> {
        self.0.draw.as_ref().map(|draw| Long(draw.beacon_time))
    }
    /// Empty until the panel is seated.
    async fn seats(&self) -> Vec<Seat<'_>> {
        self.0.seats.iter().map(Seat).collect()
    }
    /// Opened ballots for harm.
    async fn harm(&self) -> usize {
        self.0.tally().count(tally::Choice::Harm)
    }
    /// Opened ballots for no harm.
    async fn no_harm(&self) -> usize {
        self.0.tally().count(tally::Choice::NoHarm)
    }
    /// The entry in which review ended. Open a ballot only once it is cosigned.
    async fn review_ended(&self) -> Option<Long> {
        self.0.review_ended.map(Long)
    }
    /// The verdict in force after this round.
    async fn verdict(&self) -> Option<Verdict> {
        self.0.verdict.map(Into::into)
    }
    /// The round as canonical bytes.
    async fn canonical(&self) -> Bytes {
        Bytes::of(self.0)
    }
}

pub struct Seat<'a>(&'a case::Seat);

/// A juror's or an arbiter's place in a round.
#[Object]
impl Seat<'_> {
    /// The member or arbiter.
    async fn key(&self) -> PublicKey {
        PublicKey(self.0.key)
    }
    /// Whether it has cast a ballot or signed a ruling.
    async fn voted(&self) -> bool {
        self.0.vote.is_some()
    }
    /// The commitment of a ballot that is still sealed.
    async fn commitment(&self) -> Option<Hash> {
        self.0.commitment().map(Hash)
    }
    /// The choice of an opened ballot.
    async fn choice(&self) -> Option<Choice> {
        self.0.choice().map(Into::into)
    }
    /// An arbiter's verdict.
    async fn ruling(&self) -> Option<Verdict> {
        if let Some(Vote::Ruling(verdict)) = self.0.vote { Some(verdict.into()) } else { None }
    }
}
