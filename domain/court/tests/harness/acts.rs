//! What members, parties and governance do.

use assize_court::ballot::SeatId;
use assize_court::payout::Claim;

use super::*;

impl World {
    pub fn deposit(&mut self, who: Person, amount: u64) {
        self.chain.deposits.push((public(who), Amount::new(amount)));
    }

    pub fn proposal(&mut self, decision: Decision, signers: &[Person]) -> Action {
        let Command { network, nonce, .. } = self.command(Action::Pause);
        let proposal = Proposal { network, nonce, expires_at: self.now + 600, decision };
        Action::Govern(Box::new(Cosigned::by(proposal, signers.iter().copied().map(key))))
    }

    pub fn govern(&mut self, decision: Decision) -> Result<(), Refusal> {
        let action = self.proposal(decision, &GOVERNORS);
        self.attempt(STRANGER, action)
    }

    /// Admits each person under a numbered operator, with the minimum stake.
    pub fn enrol(&mut self, members: impl IntoIterator<Item = (Person, usize, MemberKind)>) {
        let mut admitted = Vec::new();
        for (who, operator, kind) in members {
            self.deposit(who, STAKE);
            admitted.push(NewMember {
                key: public(who),
                operator: operator.to_string().as_str().into(),
                kind,
            });
        }
        self.govern(Decision::AdmitMembers(admitted.clone())).unwrap();
        self.settle();
        for member in admitted {
            self.act(person(&member.key), Action::Stake { amount: Amount::new(STAKE) });
        }
    }

    /// A filing against the agent, in the court's admission.
    pub fn admission(&mut self, reporter: Person, category: Category, payment_mark: Hash) -> Admission {
        let bond = PARAMETERS.load(self.court.state(), self.globals().parameters).unwrap().report_bond;
        let filing = Action::File(Filing { agent: public(AGENT), bond, category, evidence: digest(0) });
        let filing = Bytes::of(self.sign(reporter, filing).signed());
        Admission { filing, findings: digest(0), payment_mark, acknowledged: false }
    }

    pub fn admit(&mut self, admission: Admission) -> Result<CaseId, Refusal> {
        let command = self.sign_as_court(Action::Admit(admission));
        self.submit(command).map(|()| self.globals().cases)
    }

    pub fn file_as(&mut self, reporter: Person, category: Category) -> Result<CaseId, Refusal> {
        let mark = digest(self.fresh_number());
        let admission = self.admission(reporter, category, mark);
        self.admit(admission)
    }

    pub fn file(&mut self) -> CaseId {
        self.file_as(REPORTER, Category::NonDelivery).unwrap()
    }

    pub fn refund(&mut self, who: Person, case: CaseId, refund_mark: Option<Hash>) -> Result<(), Refusal> {
        let claim = Bytes::of(self.sign(who, Action::ClaimRefund { case, document: digest(1) }).signed());
        let command = self.sign_as_court(Action::ConfirmRefund { claim, refund_mark });
        self.submit(command)
    }

    pub fn seat(&self, case: CaseId, juror: Person) -> SeatId {
        SeatId { network: self.globals().network, case, round: self.case(case).round, juror: public(juror) }
    }

    pub fn ballot(&mut self, case: CaseId, juror: Person, choice: Choice) -> Ballot {
        let replicas = AUTHORITIES.load(self.court.state(), self.round(case).generation).unwrap();
        let entropy = digest(self.fresh_number()).0;
        self.seat(case, juror).cast(key(juror), choice, None, &replicas, entropy).unwrap().0
    }

    /// A ballot whose shares open nothing.
    pub fn ballot_without_shares(&self, case: CaseId, juror: Person, choice: Choice) -> Ballot {
        let seat = self.seat(case, juror);
        let commitment = seat.commitment(choice, &seat.salt(key(juror)));
        let shares =
            vec![assize_court::ballot::SealedShare([0; 80]); self.genesis.authorities.replicas.len()];
        Ballot { case, round: seat.round, juror: seat.juror, commitment, shares, reasons: None }
    }

    pub fn opening(&self, case: CaseId, juror: Person, choice: Choice) -> Opening {
        let seat = self.seat(case, juror);
        Opening { case, round: seat.round, juror: seat.juror, choice, salt: seat.salt(key(juror)) }
    }

    pub fn ruling(&self, case: CaseId, verdict: Verdict) -> Action {
        Action::Rule(Ruling { case, round: self.case(case).round, verdict, reasons: digest(2) })
    }

    pub fn appeal_of(&self, case: CaseId) -> Action {
        let parameters = PARAMETERS.load(self.court.state(), self.case(case).parameters).unwrap();
        Action::Appeal { case, bond: parameters.bond(APPEAL_ROUND).unwrap(), grounds: digest(3) }
    }

    /// Everyone leaves and withdraws all, and governance spends the treasury. The signed claims must
    /// then add up to every token that was ever deposited.
    pub fn assert_everyone_can_cash_out(&mut self) {
        self.settle();
        let treasury = Amount::new(self.held(Account::Treasury));
        if treasury > Amount::ZERO {
            self.govern(Decision::Spend { to: public(GOVERNORS[0]), amount: treasury }).unwrap();
        }
        for (account, _) in self.accounts() {
            if let Account::Stake(member) = account {
                self.act(person(&member), Action::Leave);
                self.act(person(&member), Action::Unstake);
            }
        }
        for (account, amount) in self.accounts() {
            if let Account::Balance(owner) = account {
                let to = EvmAddress([1 + owner.0[0] % 2; 20]);
                self.act(person(&owner), Action::Withdraw { to, amount });
            }
        }
        self.pass(TIMING.tick_interval);
        let claims = self.accounts().into_iter().map(|(account, amount)| {
            let Account::Payout(payee) = account else { panic!("{amount} stays locked in {account:?}") };
            Claim::read(self.court.state(), payee).unwrap().unwrap().total
        });
        let deposits = self.chain.deposits.iter().map(|(_, amount)| *amount);
        assert_eq!(Amount::checked_sum(claims), Amount::checked_sum(deposits));
    }
}
