//! A case from filing to erasure.

use assize_protocol::standing::Standing;

use crate::harness::*;

#[test]
fn a_filing_locks_the_bond_and_tells_the_agent() {
    let mut world = World::with_pool(22);
    let case = world.file();
    assert_eq!(world.balance(REPORTER), PURSE - 10_000);
    assert_eq!(world.held(Account::Bond { case, round: 0 }), 10_000);
    let notice = world.events().filter_map(|event| event.notice_for(&public(AGENT))).last();
    assert_eq!(
        notice,
        Some(Notice { kind: NoticeKind::Accused, case: Some(case), deadline: Some(world.now + 400) })
    );
}

#[test]
fn a_verdict_takes_effect_at_once_and_is_final_after_the_appeal_window() {
    let table = [(7, Standing::Revoked), (5, Standing::Delisted), (3, Standing::Warned)];
    for (harm, standing) in table {
        let (mut world, case) = World::in_review();
        world.hear(case, harm, 7 - harm);
        assert_eq!((world.record().standing(), world.record().is_final()), (standing, false));
        assert_eq!(world.court.overlay().unwrap().feed.changes, 1);
        assert_eq!(world.moved(Reason::Fee), 0, "nothing settles before the case is final");

        world.run_to(case, Phase::Final);
        let change = FEED.load(world.court.state(), 2).unwrap();
        assert_eq!((change.standing, change.is_final, change.case), (standing, true, Some(case)));
        assert_eq!(world.court.overlay().unwrap().feed.changes, 2);
    }
}

#[test]
fn the_standing_is_the_harshest_verdict_in_force() {
    let mut world = World::with_pool(22);
    world.try_case(3, 4);
    let case = world.file();
    world.hear(case, 7, 0);
    assert_eq!(world.record().standing(), Standing::Revoked);
    world.appeal(AGENT, case);
    world.hear(case, 0, 15);
    assert_eq!((world.record().standing(), world.record().is_final()), (Standing::Warned, true));
}

#[test]
fn an_inconclusive_case_is_final_at_once_and_its_payment_may_be_reported_once_more() {
    let mut world = World::with_pool(23);
    for _ in 0..2 {
        let admission = world.admission(REPORTER, Category::Other, digest(0));
        let case = world.admit(admission).unwrap();
        world.hear(case, 2, 4);
        assert_eq!(
            (world.case(case).phase, world.case(case).verdict),
            (Phase::Final, Some(Verdict::Inconclusive))
        );
    }
    let admission = world.admission(REPORTER, Category::Other, digest(0));
    assert_eq!(world.admit(admission), Err(Refusal::PaymentUsed));
}

#[test]
fn evidence_is_sealed_at_the_deadline_whether_or_not_the_court_advances() {
    let mut world = World::with_pool(22);
    let case = world.file();
    let add = Action::AddDocument { case, document: digest(5) };
    world.pass(339);
    world.act(AGENT, add.clone());
    world.now += 61;
    world.ticks();
    assert_eq!(world.case(case).phase, Phase::Reply);
    assert_eq!(world.attempt(AGENT, add), Err(Refusal::TooLate));
    assert_eq!(world.case(case).documents.len(), 2);
}

#[test]
fn a_settlement_needs_both_sides_on_the_same_terms() {
    let mut world = World::with_pool(22);
    let case = world.file();
    for (who, terms) in [(REPORTER, 1), (REPORTER, 1), (AGENT, 2)] {
        world.act(who, Action::Settle { case, terms: digest(terms) });
        assert_eq!(world.case(case).ending, None);
    }
    world.act(REPORTER, Action::Settle { case, terms: digest(2) });
    assert_eq!(world.case(case).ending, Some(Ending::Settled));
    assert_eq!((world.balance(REPORTER), world.record().settlements), (PURSE, 1));
}

#[test]
fn a_refund_ends_only_an_unacknowledged_non_delivery_and_counts_once() {
    let mut world = World::with_pool(22);
    let (first, second, mark) = (world.file(), world.file(), Some(digest(0)));
    assert_eq!(world.refund(REPORTER, first, mark), Err(Refusal::NotAParty));
    world.refund(AGENT, first, mark).unwrap();
    assert_eq!(world.case(first).ending, Some(Ending::Refunded));
    assert_eq!(world.refund(AGENT, second, mark), Err(Refusal::PaymentUsed));
    world.refund(AGENT, second, None).unwrap();
    assert_eq!((world.balance(REPORTER), world.record().refunds), (PURSE, 2));

    for (category, acknowledged) in [(Category::NonDelivery, true), (Category::Misdelivery, false)] {
        let mark = digest(world.fresh_number());
        let admission = Admission { acknowledged, ..world.admission(REPORTER, category, mark) };
        let case = world.admit(admission).unwrap();
        assert_eq!(world.refund(AGENT, case, None), Err(Refusal::NotRefundable));
    }
}

#[test]
fn an_undrawn_round_may_be_abandoned_by_its_bonds_owner_after_a_review_period() {
    let mut world = World::with_pool(22);
    world.chain.beacon_stalled = true;
    let case = world.file();
    world.run_to(case, Phase::Draw);
    world.pass(900);
    assert_eq!(world.attempt(REPORTER, Action::Abandon { case }), Err(Refusal::TooEarly));
    world.pass(100);
    assert_eq!(world.attempt(AGENT, Action::Abandon { case }), Err(Refusal::NotAParty));
    world.act(REPORTER, Action::Abandon { case });
    assert_eq!((world.case(case).ending, world.balance(REPORTER)), (Some(Ending::Abandoned), PURSE));
}

#[test]
fn evidence_is_erased_after_the_retention_period() {
    let mut world = World::with_pool(22);
    let (case, _) = world.try_case(7, 0);
    world.pass(799);
    assert!(!world.case(case).is_erased());
    world.pass(1);
    assert!(world.case(case).is_erased());
    assert_eq!(DUE.after(world.court.state(), None, 1).unwrap(), []);
}

#[test]
fn reminders_go_only_to_those_who_can_still_act() {
    use NoticeKind::{Accused, Closed, DeadlineNear, MoneyMoved, Paused, Seated, Verdict};
    let mut world = World::with_pool(22);
    let case = world.file();
    world.pass(300);
    world.run_to(case, Phase::Review);
    let panel = world.vote(case, 6, 0);
    world.pass(750);
    world.await_verdict(case);
    world.pass(300);
    world.run_to(case, Phase::Final);

    assert_eq!(world.inbox(AGENT)[1..], [Accused, DeadlineNear, Verdict, DeadlineNear, Closed]);
    assert_eq!(world.inbox(REPORTER)[1..], [MoneyMoved, Verdict, MoneyMoved, Closed]);
    assert_eq!(world.inbox(panel[0])[2..], [Seated, Verdict, MoneyMoved, MoneyMoved]);
    assert_eq!(world.inbox(panel[6])[2..], [Seated, DeadlineNear, Paused, Verdict, MoneyMoved]);
}

#[test]
fn new_parameters_in_any_phase_leave_an_open_case_unmoved() {
    let run = |change_at: Option<usize>| {
        let mut world = World::with_pool(22);
        world.act(AGENT, Action::FundTreasury { amount: Amount::new(50_000) });
        let case = world.file();
        let steps: [&dyn Fn(&mut World); 9] = [
            &|world| {
                world.chain.beacon_stalled = true;
                world.run_to(case, Phase::Draw);
            },
            &|world| {
                world.chain.beacon_stalled = false;
                world.run_to(case, Phase::Review);
            },
            &|world| drop(world.vote(case, 5, 2)),
            &|world| world.await_verdict(case),
            &|world| world.appeal(REPORTER, case),
            &|world| world.run_to(case, Phase::Review),
            &|world| drop(world.vote(case, 13, 1)),
            &|world| world.await_verdict(case),
            &|world| world.pass(800),
        ];
        for (number, step) in steps.iter().enumerate() {
            if change_at == Some(number) {
                let standard = Parameters::standard(Amount::new(3)).unwrap();
                let other = Parameters { subsidy_budget: Amount::ZERO, rubric: digest(9), ..standard };
                world.govern(Decision::SetParameters(other)).unwrap();
            }
            step(&mut world);
        }
        let outcome = (Case { payment_mark: Hash::ZERO, ..world.case(case) }, world.accounts(), world.now);
        let next = world.file();
        (outcome, world.held(Account::Bond { case: next, round: 0 }))
    };
    let (unchanged, next_bond) = run(None);
    assert_eq!(next_bond, 10_000);
    for phase in 0..9 {
        assert_eq!(run(Some(phase)), (unchanged.clone(), 30_000), "changed before step {phase}");
    }
}

#[test]
fn unsound_parameters_are_refused() {
    let edits: [fn(&mut Parameters); 5] = [
        |parameters| parameters.ballot_fee = Amount::new(1_334),
        |parameters| parameters.minimum_stake = Amount::ZERO,
        |parameters| parameters.reply_window = 0,
        |parameters| parameters.appeal_window = u64::MAX,
        |parameters| parameters.review_window = TIMING.outage_step,
    ];
    let mut world = World::with_pool(0);
    for edit in edits {
        let mut unsound = parameters();
        edit(&mut unsound);
        assert_eq!(world.govern(Decision::SetParameters(unsound)).unwrap_err().code(), "invalid_setting");
    }
}

#[test]
fn after_every_kind_of_ending_nothing_stays_locked() {
    let endings: [fn(&mut World, CaseId); 6] = [
        |world, case| {
            for who in [AGENT, REPORTER] {
                world.act(who, Action::Settle { case, terms: digest(1) });
            }
        },
        |world, case| world.refund(AGENT, case, None).unwrap(),
        |world, case| {
            world.chain.beacon_stalled = true;
            world.pass(2_000);
            world.act(REPORTER, Action::Abandon { case });
        },
        |world, case| drop(world.hear(case, 0, 0)),
        |world, case| drop(world.hear(case, 1, 5)),
        |world, case| {
            world.hear(case, 6, 0);
            world.appeal(AGENT, case);
            world.hear(case, 0, 0);
        },
    ];
    for end in endings {
        let mut world = World::with_pool(22);
        let case = world.file();
        end(&mut world, case);
        world.run_to(case, Phase::Final);
        world.assert_everyone_can_cash_out();
    }
}
