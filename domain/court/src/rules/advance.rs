//! What the passing of time does to a case. The court signs one advance for each step that is due.

use assize_protocol::CaseId;
use assize_wire::{Hash, PublicKey};

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::case::{Case, FIRST_ROUND, Phase, Round, Seat};
use crate::draw::{benches, draw_input, seat_jury};
use crate::event::{CaseEvent, NoticeKind};
use crate::part::Part;
use crate::state::{Halt, View};
use crate::tables::*;
use crate::tally::{APPEAL_PANEL, FIRST_PANEL};
use crate::vrf::{VrfProof, vrf_output};

/// The step that a case is ready for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Due {
    Remind,
    SealEvidence,
    /// The advance must prove the VRF of `input` under `vrf_key`.
    Draw {
        vrf_key: [u8; 32],
        input: Hash,
    },
    EndReview,
    Tally,
    Finalize,
    EraseEvidence,
}

impl Due {
    /// `None` if it is too early, or the case waits for its beacon or for shares.
    pub fn of(view: &(impl View + ?Sized), case: &Case) -> Result<Option<Self>, Halt> {
        let globals = GLOBALS.load(view, ())?;
        if case.due.is_none_or(|due| globals.now() < due) {
            return Ok(None);
        }
        Ok(match case.phase {
            Phase::Draw => {
                let Some(draw) = ROUNDS.load(view, case.round_id())?.draw else { return Ok(None) };
                let input = |beacon| draw_input(&globals.network, case.round_id(), &draw.pool, &beacon);
                BEACONS
                    .get(view, draw.beacon_time)?
                    .map(|beacon| Self::Draw { vrf_key: draw.vrf_key, input: input(beacon) })
            }
            _ if globals.now() < case.deadline => Some(Self::Remind),
            Phase::Reply => Some(Self::SealEvidence),
            Phase::Review => Some(Self::EndReview),
            Phase::Opening => shares_are_in(view, case, globals.generation)?.then_some(Self::Tally),
            Phase::AppealWindow => Some(Self::Finalize),
            Phase::Final => Some(Self::EraseEvidence),
        })
    }
}

/// Whether more than two thirds of the round's replicas have sent their shares or been replaced, and
/// so many that a quorum is honest even if one lies. Only with four replicas is the second the larger.
fn shares_are_in(view: &(impl View + ?Sized), case: &Case, generation: u32) -> Result<bool, Halt> {
    let holders = AUTHORITIES.load(view, ROUNDS.load(view, case.round_id())?.generation)?;
    let (current, released) = (AUTHORITIES.load(view, generation)?, OPENINGS.load(view, case.round_id())?);
    let is_done = |key: &PublicKey| {
        current.replica_position(key).is_none() || released.iter().any(|sent| sent.replica == *key)
    };
    Ok(holders.replica_keys().filter(is_done).count() >= holders.supermajority().max(holders.quorum() + 1))
}

impl Draft<'_> {
    pub(super) fn advance(&mut self, id: CaseId, proof: Option<&VrfProof>) -> Step {
        let mut case = self.case(id)?;
        let due = Due::of(self, &case)?.ok_or(Refusal::NotDue)?;
        ensure(proof.is_some() == matches!(due, Due::Draw { .. }), Refusal::BadDraw)?;
        let round = ROUNDS.load(self, case.round_id())?;
        match due {
            Due::Remind => self.remind(&mut case, &round),
            Due::SealEvidence => self.seal_evidence(&mut case, round)?,
            Due::Draw { vrf_key, input } => {
                let output =
                    proof.and_then(|proof| vrf_output(&vrf_key, &input.0, proof)).ok_or(Refusal::BadDraw)?;
                self.draw(&mut case, round, &output)?;
            }
            Due::EndReview => self.end_review(&mut case, round)?,
            Due::Tally => self.decide(&mut case, round)?,
            Due::Finalize => self.finalize(&mut case)?,
            Due::EraseEvidence => {
                self.schedule(&mut case, None);
                self.record(&case, CaseEvent::EvidenceErased);
            }
        }
        Ok(())
    }

    fn remind(&mut self, case: &mut Case, round: &Round) {
        let keys = [case.reporter, case.agent].into_iter().chain(round.seats.iter().map(|seat| seat.key));
        let awaited: Vec<_> = keys
            .filter(|key| Part::of(key, case, round, 0).is_some_and(|part| part.awaits.is_some()))
            .collect();
        self.notify(case, NoticeKind::DeadlineNear, awaited);
        self.schedule(case, Some(case.deadline));
    }

    fn seal_evidence(&mut self, case: &mut Case, round: Round) -> Step {
        self.record(case, CaseEvent::EvidenceSealed);
        let Some(draw) = &round.draw else {
            let mut benches = benches(&ARBITERS.load(self, case.arbiters)?, case).ok_or(Refusal::NoForum)?;
            return self.seat(case, round, std::mem::take(&mut benches[usize::from(case.round)]));
        };
        if BEACONS.get(self, draw.beacon_time)?.is_none() {
            self.put(BEACONS_WANTED, draw.beacon_time, &());
        }
        self.enter(case, Phase::Draw, self.parameters_of(case)?.review_window);
        Ok(())
    }

    fn draw(&mut self, case: &mut Case, round: Round, output: &[u8; 64]) -> Step {
        let draw = round.draw.as_ref().ok_or(Refusal::NotDue)?;
        let size = if case.round == FIRST_ROUND { FIRST_PANEL } else { APPEAL_PANEL };
        let jurors = seat_jury(output, &self.candidates(draw, &self.parameters_of(case)?)?, size);
        self.return_ticket(draw.ticket)?;
        self.count_seats(&jurors, 1)?;
        self.seat(case, round, jurors)
    }

    fn seat(&mut self, case: &mut Case, mut round: Round, keys: Vec<PublicKey>) -> Step {
        round.seats =
            keys.iter().map(|key| Seat { key: *key, vote: None, reasons: None, slashable: false }).collect();
        keys.iter().for_each(|key| self.put(OPEN_CASES, (*key, case.id), &()));
        round.generation = self.globals.generation;
        self.put(ROUNDS, case.round_id(), &round);
        self.enter(case, Phase::Review, self.parameters_of(case)?.review_window);
        self.record(case, CaseEvent::Seated { seats: keys.clone() });
        self.notify(case, NoticeKind::Seated, keys);
        Ok(())
    }
}
