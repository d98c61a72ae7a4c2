//! Ballots, their openings, and arbiters' rulings.

use assize_wire::PublicKey;

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::ballot::SeatId;
use crate::case::{Case, Forum, Phase, Round, Vote};
use crate::command::{Ballot, Opening, Release, Ruling};
use crate::event::CaseEvent;
use crate::records::ReleasedShares;
use crate::state::Halt;
use crate::tables::*;
use crate::tally::Verdict;

impl Draft<'_> {
    fn seat_id(&self, case: &Case, juror: PublicKey) -> SeatId {
        SeatId { network: self.globals.network, case: case.id, round: case.round, juror }
    }

    /// The round under review, and `voter`'s seat in it, if that has yet to vote.
    fn unused_seat(
        &self,
        case: &Case,
        round: u8,
        forum: Forum,
        voter: &PublicKey,
    ) -> Result<(Round, usize), Halt> {
        if (case.round, case.phase) < (round, Phase::Review) {
            // Too late if the case is final: a replica would carry a command that is too early for ever.
            Self::require_phase(case, round, Phase::Review)?;
        }
        let record = ROUNDS.load(self, (case.id, round))?;
        let seat = record.seat_of(voter).filter(|_| record.forum() == forum).ok_or(Refusal::NotSeated)?;
        ensure(record.seats[seat].vote.is_none(), Refusal::AlreadyVoted)?;
        self.require_open(case, round, Phase::Review)?;
        Ok((record, seat))
    }

    pub(super) fn cast(&mut self, signer: PublicKey, ballot: &Ballot) -> Step {
        let mut case = self.case(ballot.case)?;
        let (mut round, seat) = self.unused_seat(&case, ballot.round, Forum::Jury, &ballot.juror)?;
        let is_jurors =
            signer == ballot.juror || MEMBERS.load(self, ballot.juror)?.voting_key == Some(signer);
        ensure(is_jurors, Refusal::WrongVotingKey)?;
        let replicas = AUTHORITIES.load(self, round.generation)?.replicas.len();
        ensure(ballot.shares.len() == replicas, Refusal::WrongShares(replicas))?;

        round.seats[seat].vote = Some(Vote::Sealed { commitment: ballot.commitment });
        round.seats[seat].reasons = ballot.reasons;
        self.put(SEALED_SHARES, (case.round_id(), seat as u8), &ballot.shares);
        self.record(&case, CaseEvent::BallotCast { juror: ballot.juror });
        self.save_review(&mut case, round)
    }

    pub(super) fn rule(&mut self, arbiter: PublicKey, ruling: &Ruling) -> Step {
        let mut case = self.case(ruling.case)?;
        let (mut round, seat) = self.unused_seat(&case, ruling.round, Forum::Arbiters, &arbiter)?;
        ensure(ruling.verdict != Verdict::Inconclusive, Refusal::NotAVerdict)?;
        round.seats[seat].vote = Some(Vote::Ruling(ruling.verdict));
        round.seats[seat].reasons = Some(ruling.reasons);
        self.record(&case, CaseEvent::Ruled { arbiter, verdict: ruling.verdict });
        self.save_review(&mut case, round)
    }

    fn save_review(&mut self, case: &mut Case, round: Round) -> Step {
        if round.seats.iter().all(|seat| seat.vote.is_some()) {
            return self.end_review(case, round);
        }
        self.put(ROUNDS, case.round_id(), &round);
        Ok(())
    }

    pub(super) fn end_review(&mut self, case: &mut Case, mut round: Round) -> Step {
        round.review_ended = Some(self.index);
        self.record(case, CaseEvent::ReviewEnded);
        self.enter(case, Phase::Opening, self.parameters_of(case)?.opening_window);
        self.put(OPENINGS, case.round_id(), &Vec::new());
        self.save_opening(case, round)
    }

    fn save_opening(&mut self, case: &mut Case, round: Round) -> Step {
        if round.seats.iter().all(|seat| seat.commitment().is_none()) {
            return self.decide(case, round);
        }
        self.put(ROUNDS, case.round_id(), &round);
        Ok(())
    }

    /// Anyone may open a ballot, for as long as the round is undecided.
    pub(super) fn open(&mut self, opening: &Opening) -> Step {
        let mut case = self.case(opening.case)?;
        Self::require_phase(&case, opening.round, Phase::Opening)?;
        let mut round = ROUNDS.load(self, case.round_id())?;
        let seat = round.seat_of(&opening.juror).ok_or(Refusal::NotSeated)?;
        let commitment = round.seats[seat].commitment().ok_or(Refusal::NothingToOpen)?;
        let matches =
            self.seat_id(&case, opening.juror).commitment(opening.choice, &opening.salt) == commitment;
        ensure(matches, Refusal::WrongOpening)?;
        self.reveal(&case, &mut round, seat, opening);
        self.save_opening(&mut case, round)
    }

    fn reveal(&mut self, case: &Case, round: &mut Round, seat: usize, opening: &Opening) {
        round.seats[seat].vote = Some(Vote::Opened { choice: opening.choice, salt: opening.salt });
        self.record(case, CaseEvent::BallotOpened { juror: opening.juror, choice: opening.choice });
    }

    /// The state machine itself rebuilds each opening, so the court has none to drop.
    pub(super) fn release(&mut self, replica: PublicKey, release: &Release) -> Step {
        let mut case = self.case(release.case)?;
        Self::require_phase(&case, release.round, Phase::Opening)?;
        let mut round = ROUNDS.load(self, case.round_id())?;
        let holders = AUTHORITIES.load(self, round.generation)?;
        let mut released = OPENINGS.load(self, case.round_id())?;
        ensure(holders.replica_position(&replica).is_some(), Refusal::NotAReplica)?;
        ensure(released.iter().all(|sent| sent.replica != replica), Refusal::AlreadyApplied)?;
        ensure(release.shares.len() == round.seats.len(), Refusal::WrongShares(round.seats.len()))?;
        released.push(ReleasedShares { replica, shares: release.shares.clone() });
        self.put(OPENINGS, case.round_id(), &released);

        for seat in 0..round.seats.len() {
            let Some(commitment) = release.shares[seat].and(round.seats[seat].commitment()) else { continue };
            let shares: Vec<_> = released
                .iter()
                .filter_map(|sent| holders.replica_position(&sent.replica).zip(sent.shares[seat]))
                .collect();
            if let Some(opening) =
                self.seat_id(&case, round.seats[seat].key).rebuild(&commitment, &shares, holders.quorum())
            {
                self.reveal(&case, &mut round, seat, &opening);
            }
        }
        self.save_opening(&mut case, round)
    }
}
