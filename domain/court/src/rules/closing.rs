//! Verdicts, their effect on an agent's standing, and the settling of a case's money.

use assize_protocol::Amount;
use assize_protocol::CaseId;
use assize_protocol::standing::StandingChange;
use assize_wire::PublicKey;

use super::{Draft, Step};
use crate::Refusal;
use crate::case::{APPEAL_ROUND, Case, Ending, FIRST_ROUND, Forum, Phase, Round};
use crate::event::{CaseEvent, Event, NoticeKind, Reason};
use crate::reckoning::{BondFate, Conduct, Reckoning, RoundReckoning};
use crate::records::{Account, AgentRecord, PaymentUse};
use crate::state::Halt;
use crate::tables::*;
use crate::tally::Verdict;

impl Draft<'_> {
    /// Closes a round. Its verdict takes effect at once, and stays in force through any appeal.
    pub(super) fn decide(&mut self, case: &mut Case, mut round: Round) -> Step {
        let (earlier, tally) = (case.verdict, round.tally());
        let verdict = earlier.map_or_else(|| tally.first_verdict(), |first| tally.appeal_verdict(first));
        (case.verdict, round.verdict) = (Some(verdict), Some(verdict));
        self.record(case, CaseEvent::Decided { agent: case.agent, forum: round.forum(), verdict });
        self.delete(OPENINGS, case.round_id());
        round.seats.iter().for_each(|seat| self.delete(OPEN_CASES, (seat.key, case.id)));
        if round.forum() == Forum::Jury {
            (0..round.seats.len()).for_each(|seat| self.delete(SEALED_SHARES, (case.round_id(), seat as u8)));
            self.mark_absences(case, &mut round)?;
        }
        self.put(ROUNDS, case.round_id(), &round);

        let enforce = |record: &mut AgentRecord| {
            earlier.inspect(|earlier| record.in_force.adjust(earlier.standing(), -1));
            record.in_force.adjust(verdict.standing(), 1);
        };
        if case.round == FIRST_ROUND && verdict != Verdict::Inconclusive {
            self.update_record(case.agent, Some(case.id), enforce)?;
            self.enter(case, Phase::AppealWindow, self.parameters_of(case)?.appeal_window);
        } else {
            self.finalize_with(case, enforce)?;
        }
        let seats = round.seats.iter().map(|seat| seat.key);
        self.notify(case, NoticeKind::Verdict, [case.reporter, case.agent].into_iter().chain(seats));
        Ok(())
    }

    /// Changes the agent's record, and the feed if its standing is affected.
    pub(super) fn update_record(
        &mut self,
        agent: PublicKey,
        case: Option<CaseId>,
        change: impl FnOnce(&mut AgentRecord),
    ) -> Step {
        let as_change = |record: &AgentRecord| StandingChange {
            agent,
            standing: record.standing(),
            is_final: record.is_final(),
            revoked_by_verdict: record.is_revoked_by_verdict(),
            case,
        };
        let mut record = AGENTS.get(self, agent)?.unwrap_or_default();
        let before = as_change(&record);
        change(&mut record);
        self.put(AGENTS, agent, &record);
        let change = as_change(&record);
        if change != before {
            self.globals.feed = self.globals.feed.after(&change);
            self.put(FEED, self.globals.feed.changes, &change);
            self.events.push(Event::StandingChanged(change));
        }
        Ok(())
    }

    /// Makes the verdict in force final.
    pub(super) fn finalize(&mut self, case: &mut Case) -> Step {
        self.finalize_with(case, |_| ())
    }

    /// `enforce` is a change to the record that lands together with the finality, as one item of the feed.
    fn finalize_with(&mut self, case: &mut Case, enforce: impl FnOnce(&mut AgentRecord)) -> Step {
        let first = ROUNDS.load(self, (case.id, FIRST_ROUND))?;
        let appeal = ROUNDS.get(self, (case.id, APPEAL_ROUND))?.filter(|round| round.verdict.is_some());
        let appeal_tally = appeal.as_ref().map(|round| (round.tally(), round.bonded_by));
        let reckoning =
            Reckoning::of(&first.tally(), appeal_tally.as_ref().map(|(tally, side)| (tally, *side)));

        let mut first_to_win = false;
        self.update_record(case.agent, Some(case.id), |record| {
            enforce(record);
            first_to_win = record.finalized == Default::default();
            record.finalized.adjust(reckoning.verdict.standing(), 1);
        })?;
        for (number, (round, due)) in (0..).zip([first].iter().chain(&appeal).zip(&reckoning.rounds)) {
            self.settle_round(case, number, round, due, due.won && (number == APPEAL_ROUND || first_to_win))?;
        }
        if reckoning.verdict == Verdict::Inconclusive
            && PAYMENTS.load(self, case.payment_mark)? == PaymentUse::Reported
        {
            self.put(PAYMENTS, case.payment_mark, &PaymentUse::ReportableAgain);
        }
        self.close(case, Ending::Verdict)
    }

    fn settle_round(
        &mut self,
        case: &Case,
        number: u8,
        round: &Round,
        due: &RoundReckoning,
        subsidised: bool,
    ) -> Step {
        let parameters = self.parameters_of(case)?;
        let (bond, owner) =
            (Account::Bond { case: case.id, round: number }, Account::Balance(case.party(round.bonded_by)));
        let jurors = || round.seats.iter().zip(due.jurors.iter().copied());
        let keys: Vec<_> = jurors().map(|(seat, _)| seat.key).collect();
        BALANCES.preload(self, keys.iter().flat_map(|key| [Account::Balance(*key), Account::Stake(*key)]))?;
        EARNINGS.preload(self, keys.iter().copied())?;
        self.count_seats(&keys, -1)?;

        // Fees come out of the bond whatever the outcome, so a juror's pay never depends on it.
        let locked = self.balance(bond)?;
        for (seat, _) in jurors().filter(|(_, conduct)| *conduct != Conduct::Absent) {
            self.transfer(bond, Account::Balance(seat.key), parameters.ballot_fee, Reason::Fee)?;
        }
        let fees = locked.saturating_sub(self.balance(bond)?);
        match due.bond {
            BondFate::Returned => self.empty(bond, owner, Reason::BondReturned)?,
            BondFate::Forfeited => self.empty(bond, Account::Treasury, Reason::BondForfeited)?,
        }
        if subsidised {
            let subsidy = self.take_subsidy(fees, parameters.subsidy_budget)?;
            self.transfer(Account::Treasury, owner, subsidy, Reason::Subsidy)?;
        }

        // The emptied bond account collects the round's slashes.
        for (seat, conduct) in
            jurors().filter(|(seat, conduct)| *conduct != Conduct::Absent || seat.slashable)
        {
            self.slash(seat.key, bond, conduct.slash(&parameters))?;
        }
        let coherent = || jurors().filter(|(_, conduct)| *conduct == Conduct::Coherent);
        let share = self.balance(bond)?.share(coherent().count() as u64);
        for (seat, _) in coherent() {
            self.transfer(bond, Account::Balance(seat.key), share, Reason::Reward)?;
        }
        self.empty(bond, Account::Treasury, Reason::Remainder)
    }

    /// As much of `wanted` as the treasury holds and this epoch's budget leaves, so that staged
    /// cases cannot drain it.
    fn take_subsidy(&mut self, wanted: Amount, budget: Amount) -> Result<Amount, Halt> {
        let period = self.globals.clock / CHARTER.load(self, ())?.timing.epoch;
        let spent =
            if period == self.globals.subsidy_period { self.globals.subsidy_spent } else { Amount::ZERO };
        let subsidy = wanted.min(budget.saturating_sub(spent)).min(self.balance(Account::Treasury)?);
        self.globals.subsidy_period = period;
        self.globals.subsidy_spent = spent.checked_add(subsidy).ok_or(Refusal::Overflow)?;
        Ok(subsidy)
    }

    /// Returns the bond of the current round, which no panel heard, and frees its pool.
    pub(super) fn call_off(&mut self, case: &Case) -> Step {
        let round = ROUNDS.load(self, case.round_id())?;
        if let Some(draw) = &round.draw {
            self.return_ticket(draw.ticket)?;
        }
        let bond = Account::Bond { case: case.id, round: case.round };
        self.empty(bond, Account::Balance(case.party(round.bonded_by)), Reason::BondReturned)
    }

    pub(super) fn close_unheard(&mut self, case: &mut Case, ending: Ending) -> Step {
        self.call_off(case)?;
        self.update_record(case.agent, Some(case.id), |record| {
            record.settlements += u32::from(ending == Ending::Settled);
            record.refunds += u32::from(ending == Ending::Refunded);
        })?;
        self.close(case, ending)
    }

    fn close(&mut self, case: &mut Case, ending: Ending) -> Step {
        case.ending = Some(ending);
        [case.reporter, case.agent].into_iter().for_each(|party| self.delete(OPEN_CASES, (party, case.id)));
        self.enter(case, Phase::Final, self.parameters_of(case)?.evidence_retention);
        self.record(case, CaseEvent::Closed { agent: case.agent, ending, verdict: case.verdict });
        self.notify(case, NoticeKind::Closed, [case.reporter, case.agent]);
        Ok(())
    }
}
