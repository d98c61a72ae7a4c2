//! Every refusal has its own code, and changes nothing.

use std::collections::BTreeSet;

use assize_court::replica::Relay;

use crate::harness::*;

struct Examiner {
    world: World,
    seen: BTreeSet<&'static str>,
}

impl Examiner {
    #[track_caller]
    fn expect<T>(&mut self, code: &'static str, try_it: impl FnOnce(&mut World) -> Result<T, Refusal>) {
        let before = self.world.court.clone();
        assert_eq!(try_it(&mut self.world).err().map(|refusal| refusal.code()), Some(code));
        let after = &self.world.court;
        assert!(before.state() == after.state() && before.checkpoint() == after.checkpoint(), "{code}");
        self.seen.insert(code);
    }

    #[track_caller]
    fn refuses(&mut self, code: &'static str, who: Person, action: Action) {
        self.expect(code, |world| world.attempt(who, action));
    }

    fn envelopes(&mut self) {
        let sound = self.world.command(Action::Resume);
        let send = |bytes: Vec<u8>| move |world: &mut World| world.submit(Verified::decode(&bytes)?);
        let signed = |command: Command| send(key(0).sign(command).encode());
        let mut forged = key(1).sign(sound.clone());
        forged.endorsement.signer = public(0);
        self.expect("malformed", send(vec![0xff]));
        self.expect("too_large", send(vec![0; (1 << 20) + 1]));
        self.expect("bad_signature", send(forged.encode()));
        self.expect("wrong_network", signed(Command { network: Hash::ZERO, ..sound.clone() }));
        self.expect("expired", signed(Command { expires_at: Some(self.world.now), ..sound.clone() }));
        self.expect("expiry_required", signed(Command { expires_at: None, ..sound.clone() }));
        signed(sound.clone())(&mut self.world).unwrap();
        self.expect("already_applied", signed(sound));
    }

    fn money_and_members(&mut self) {
        let (one, to) = (Amount::new(1), EvmAddress([1; 20]));
        self.refuses("zero_amount", REPORTER, Action::FundTreasury { amount: Amount::ZERO });
        self.refuses("insufficient_funds", 0, Action::Withdraw { to, amount: one });
        self.refuses("bad_payee", REPORTER, Action::Withdraw { to: VAULT.address, amount: one });
        self.refuses("not_a_member", REPORTER, Action::Stake { amount: one });
        self.refuses("not_leaving", 0, Action::Unstake);
    }

    fn self_revocations(&mut self) {
        let snapshot = self.world.begin_epoch(&[STRANGER]);
        let revocation = crate::epochs::self_revocation(&snapshot, STRANGER);
        self.refuses("not_registered", REPORTER, revocation.clone());
        self.world.act(STRANGER, revocation.clone());
        self.refuses("already_revoked", STRANGER, revocation);
    }

    fn filings(&mut self) -> CaseId {
        let filing = Filing {
            agent: public(AGENT),
            bond: Amount::new(1),
            category: Category::Other,
            evidence: digest(0),
        };
        self.refuses("needs_attestation", REPORTER, Action::File(filing));
        let admission = self.world.admission(REPORTER, Category::Other, digest(0));
        self.refuses("not_the_court", REPORTER, Action::Admit(admission.clone()));
        let cheap = Bytes::of(self.world.sign(REPORTER, Action::File(filing)).signed());
        self.expect("wrong_bond", |world| world.admit(Admission { filing: cheap, ..admission.clone() }));
        self.expect("own_agent", |world| world.file_as(AGENT, Category::Other));
        self.expect("insufficient_funds", |world| world.file_as(STRANGER, Category::Other));
        let carried = Bytes::of(self.world.sign_as_court(Action::Admit(admission.clone())).signed());
        self.expect("invalid_setting", |world| world.submit(Verified::decode_carried(&carried)?));

        let case = self.world.admit(admission.clone()).unwrap();
        self.expect("already_applied", |world| {
            world.admit(Admission { payment_mark: digest(9), ..admission })
        });
        let again = self.world.admission(REPORTER, Category::Other, digest(0));
        self.expect("payment_used", |world| world.admit(again));
        self.refuses("unknown_case", AGENT, Action::Abandon { case: 9 });
        let add = Action::AddDocument { case, document: digest(0) };
        self.refuses("not_a_party", STRANGER, add.clone());
        (0..8).for_each(|_| self.world.act(AGENT, add.clone()));
        self.refuses("too_large", AGENT, add);
        self.expect("not_refundable", |world| world.refund(AGENT, case, None));
        case
    }

    fn draws(&mut self, case: CaseId) {
        let advance = |world: &mut World| {
            let command = world.sign_as_court(Action::Advance { case, proof: None });
            world.submit(command)
        };
        self.expect("not_due", advance);
        self.world.chain.beacon_stalled = true;
        self.world.run_to(case, Phase::Draw);
        self.expect("not_due", advance);
        self.world.chain.beacon_stalled = false;
        self.world.ticks();
        self.expect("bad_draw", advance);
        self.world.settle();
    }

    fn ballots(&mut self, case: CaseId) {
        let panel = self.world.panel(case);
        let ballot = self.world.ballot_without_shares(case, panel[6], Choice::Harm);
        let opening = self.world.opening(case, panel[0], Choice::NoHarm);
        self.refuses(
            "not_seated",
            STRANGER,
            Action::Ballot(Ballot { juror: public(STRANGER), ..ballot.clone() }),
        );
        self.refuses("not_seated", panel[6], self.world.ruling(case, Verdict::Warning));
        self.refuses("wrong_voting_key", STRANGER, Action::Ballot(ballot.clone()));
        self.refuses(
            "wrong_shares",
            panel[6],
            Action::Ballot(Ballot { shares: Vec::new(), ..ballot.clone() }),
        );
        self.world.vote(case, 6, 0);
        self.refuses(
            "already_voted",
            panel[0],
            Action::Ballot(Ballot { juror: public(panel[0]), ..ballot.clone() }),
        );
        self.refuses("too_early", panel[0], Action::Open(opening));
        self.world.act(panel[0], Action::Leave);
        self.refuses("stake_locked", panel[0], Action::Unstake);

        self.world.pass(940);
        self.world.now += 60;
        self.world.ticks();
        self.refuses("too_late", panel[6], Action::Ballot(ballot.clone()));
        let end_of_review = self.world.advance_for(case).unwrap();
        self.world.submit(end_of_review).unwrap();
        self.refuses("wrong_opening", panel[0], Action::Open(opening));
        self.refuses(
            "nothing_to_open",
            panel[6],
            Action::Open(self.world.opening(case, panel[6], Choice::Harm)),
        );
        self.world.await_verdict(case);
        self.refuses("nothing_to_appeal", REPORTER, self.world.appeal_of(case));
        self.world.run_to(case, Phase::Final);
        self.refuses("too_late", panel[6], Action::Ballot(Ballot { round: 1, ..ballot }));
    }

    fn benches(&mut self) {
        let arbiter = ARBITERS_AT_GENESIS.start;
        self.world.deposit(arbiter, PURSE);
        let case = self.world.file();
        self.world.run_to(case, Phase::Review);
        self.expect("no_forum", |world| world.file_as(arbiter, Category::Other));
        self.refuses(
            "not_a_verdict",
            self.world.panel(case)[0],
            self.world.ruling(case, Verdict::Inconclusive),
        );
    }

    fn authorities(&mut self) {
        self.refuses("not_a_replica", STRANGER, Action::Tick(Box::default()));
        let tick = self.world.replicas[0].assert(&self.world.court, Tick::default());
        self.world.submit(tick.clone()).unwrap();
        self.expect("not_relayable", |_| Relay::slot(&tick));
        self.expect("stale_tick", |world| world.submit(tick));

        let member = |who| NewMember { key: public(who), operator: "one".into(), kind: MemberKind::Replica };
        let unapproved = self.world.proposal(Decision::AdmitMembers(vec![member(50)]), &[GOVERNORS[0]; 2]);
        self.refuses("not_approved", STRANGER, unapproved);
        self.expect("already_a_member", |world| {
            world.govern(Decision::AdmitMembers(vec![member(50), member(0)]))
        });
        self.expect("invalid_setting", |world| world.govern(Decision::AppointArbiters(vec![public(1); 6])));
        let huge = Parameters { report_bond: Amount::try_from(u128::MAX >> 1).unwrap(), ..parameters() };
        self.expect("overflow", |world| world.govern(Decision::SetParameters(huge)));
        let approved = self.world.proposal(Decision::SetParameters(parameters()), &GOVERNORS);
        self.world.act(STRANGER, approved.clone());
        self.refuses("already_applied", REPORTER, approved);

        let next = self.world.with_replicas(1..6);
        self.refuses("bad_authorities", STRANGER, self.world.handover(self.world.with_replicas(0..2), 4));
        self.refuses("bad_vault_change", STRANGER, self.world.handover(next.clone(), 3));
        self.world.act(STRANGER, self.world.handover(next.clone(), 4));
        self.refuses("handover_pending", STRANGER, self.world.handover(next, 5));
    }
}

#[test]
fn every_code_is_reached_and_no_refusal_changes_anything() {
    let mut examiner = Examiner { world: World::with_pool(22), seen: BTreeSet::new() };
    examiner.envelopes();
    examiner.money_and_members();
    let case = examiner.filings();
    examiner.draws(case);
    examiner.ballots(case);
    examiner.benches();
    examiner.self_revocations();
    examiner.authorities();
    assert_eq!(examiner.seen, Refusal::CODES.iter().copied().collect());
    assert_eq!(examiner.seen.len(), Refusal::CODES.len(), "no two refusals share a code");
}
