//! A case's start: the filing, the reply, and the two ways to end it without a panel.

use assize_protocol::{Amount, CaseId};
use assize_wire::{Hash, PublicKey};

use super::{Draft, Step, ensure};
use crate::Refusal;
use crate::case::*;
use crate::command::{Action, Admission, Filing};
use crate::draw::benches;
use crate::event::{CaseEvent, NoticeKind, Reason};
use crate::evidence::MAX_DOCUMENTS;
use crate::records::{Account, PaymentUse};
use crate::state::{Halt, View};
use crate::tables::*;
use crate::tally::{APPEAL_PANEL, FIRST_PANEL, Side};
use crate::verified::{Verified, within};

/// The checks on a filing that need the state but no funds. Gives the payment's use once admitted.
pub fn check_admission(
    view: &(impl View + ?Sized),
    reporter: PublicKey,
    agent: PublicKey,
    mark: Hash,
) -> Result<PaymentUse, Halt> {
    ensure(reporter != agent, Refusal::OwnAgent)?;
    match PAYMENTS.get(view, mark)? {
        None => Ok(PaymentUse::Reported),
        Some(PaymentUse::ReportableAgain) => Ok(PaymentUse::Spent),
        Some(PaymentUse::Reported | PaymentUse::Spent) => Err(Refusal::PaymentUsed.into()),
    }
}

impl Draft<'_> {
    pub(super) fn admit(&mut self, admission: &Admission, filing: &Verified) -> Step {
        let &Action::File(Filing { agent, bond, category, evidence }) = filing.action() else {
            return Err(Refusal::Invalid("an admission carries a filing").into());
        };
        self.accept(filing)?;
        let reporter = filing.signer();
        let payment_use = check_admission(self, reporter, agent, admission.payment_mark)?;
        self.put(PAYMENTS, admission.payment_mark, &payment_use);

        self.globals.cases += 1;
        let mut case = Case {
            id: self.globals.cases,
            reporter,
            agent,
            category,
            filed_at: self.globals.clock,
            parameters: self.globals.parameters,
            arbiters: self.globals.arbiters,
            payment_mark: admission.payment_mark,
            findings: admission.findings,
            refundable: category == Category::NonDelivery && !admission.acknowledged,
            documents: vec![FiledDocument { side: Side::Reporter, round: FIRST_ROUND, digest: evidence }],
            offer: None,
            round: FIRST_ROUND,
            phase: Phase::Reply,
            deadline: 0,
            due: None,
            verdict: None,
            ending: None,
        };
        // A new case's account is empty, and saying so spares a trip to load it.
        self.delete(BALANCES, Account::Bond { case: case.id, round: FIRST_ROUND });
        let forum = self.begin_round(&mut case, Side::Reporter, bond, &[])?;
        [reporter, agent].into_iter().for_each(|party| self.put(OPEN_CASES, (party, case.id), &()));
        self.record(&case, CaseEvent::Filed { reporter, agent, forum });
        self.notify(&case, NoticeKind::Accused, [agent]);
        Ok(())
    }

    /// Locks the bond and fixes the forum, with the pool and the beacon's time if it is a jury.
    pub(super) fn begin_round(
        &mut self,
        case: &mut Case,
        bonded_by: Side,
        signed_bond: Amount,
        earlier_jurors: &[PublicKey],
    ) -> Result<Forum, Halt> {
        let parameters = self.parameters_of(case)?;
        let bond = parameters.bond(case.round)?;
        ensure(signed_bond == bond, Refusal::WrongBond(bond))?;
        let locked = Account::Bond { case: case.id, round: case.round };
        self.transfer(Account::Balance(case.party(bonded_by)), locked, bond, Reason::Bond)?;

        // A first jury sits only if the pool could also seat a whole appeal beside it.
        let (window, operators_needed) = match case.round {
            FIRST_ROUND => (parameters.reply_window, FIRST_PANEL + APPEAL_PANEL),
            _ => (parameters.answer_window, APPEAL_PANEL),
        };
        self.enter(case, Phase::Reply, window);
        let excluded_operators =
            self.operators_of([case.reporter, case.agent].iter().chain(earlier_jurors))?;
        let draw = if self.pool_has(operators_needed, &parameters, &excluded_operators)? {
            Some(DrawInputs {
                pool: self.globals.pool,
                excluded_operators,
                beacon_time: self.globals.timestamp_of(case.deadline),
                vrf_key: self.authorities()?.court.vrf_key,
                ticket: self.take_ticket()?,
            })
        } else {
            ensure(benches(&ARBITERS.load(self, case.arbiters)?, case).is_some(), Refusal::NoForum)?;
            None
        };
        let generation = self.globals.generation;
        let round =
            Round { bonded_by, draw, generation, seats: Vec::new(), review_ended: None, verdict: None };
        self.put(ROUNDS, case.round_id(), &round);
        Ok(round.forum())
    }

    pub(super) fn add_document(&mut self, signer: PublicKey, id: CaseId, digest: Hash) -> Step {
        let mut case = self.case(id)?;
        let side = case.side_of(&signer).ok_or(Refusal::NotAParty)?;
        self.require_open(&case, case.round, Phase::Reply)?;
        // An appeal adds the appellant's grounds and the other side's answer, and nothing else.
        ensure(
            case.round == FIRST_ROUND || ROUNDS.load(self, case.round_id())?.bonded_by != side,
            Refusal::NotAParty,
        )?;
        let filed = case.documents.iter().filter(|filed| (filed.side, filed.round) == (side, case.round));
        within("documents from one side in a round", filed.count() + 1, MAX_DOCUMENTS)?;
        self.attach(&mut case, side, digest);
        Ok(())
    }

    pub(super) fn attach(&mut self, case: &mut Case, side: Side, digest: Hash) {
        let document = FiledDocument { side, round: case.round, digest };
        case.documents.push(document);
        self.put(CASES, case.id, case);
        self.record(case, CaseEvent::DocumentAdded(document));
    }

    pub(super) fn settle(&mut self, signer: PublicKey, id: CaseId, terms: Hash) -> Step {
        let mut case = self.case(id)?;
        let side = case.side_of(&signer).ok_or(Refusal::NotAParty)?;
        self.require_open(&case, FIRST_ROUND, Phase::Reply)?;
        if case.offer == Some(SettlementOffer { side: side.other(), terms }) {
            return self.close_unheard(&mut case, Ending::Settled);
        }
        let offer = SettlementOffer { side, terms };
        case.offer = Some(offer);
        self.put(CASES, id, &case);
        self.record(&case, CaseEvent::SettlementOffered(offer));
        self.notify(&case, NoticeKind::SettlementOffered, [case.party(side.other())]);
        Ok(())
    }

    /// Without this ending, anyone could pay an agent, keep the request back, and report it.
    pub(super) fn confirm_refund(&mut self, claim: &Verified, mark: Option<Hash>) -> Step {
        let &Action::ClaimRefund { case, document } = claim.action() else {
            return Err(Refusal::Invalid("a confirmation carries a claim of a refund").into());
        };
        self.accept(claim)?;
        let mut case = self.case(case)?;
        ensure(claim.signer() == case.agent, Refusal::NotAParty)?;
        self.require_open(&case, FIRST_ROUND, Phase::Reply)?;
        ensure(case.refundable, Refusal::NotRefundable)?;
        if let Some(mark) = mark {
            ensure(PAYMENTS.get(self, mark)?.is_none(), Refusal::PaymentUsed)?;
            self.put(PAYMENTS, mark, &PaymentUse::Spent);
        }
        self.attach(&mut case, Side::Respondent, document);
        self.close_unheard(&mut case, Ending::Refunded)
    }
}
