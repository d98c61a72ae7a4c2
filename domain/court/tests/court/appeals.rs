//! The one appeal.

use assize_protocol::standing::Standing;

use crate::harness::*;

fn decided(harm: usize, no_harm: usize) -> (World, CaseId, Vec<Person>) {
    let (mut world, case) = World::in_review();
    let panel = world.hear(case, harm, no_harm);
    (world, case, panel)
}

#[test]
fn fifteen_new_jurors_reinstate_the_agent_and_the_first_majority_is_slashed() {
    let (mut world, case, first) = decided(6, 1);
    world.appeal(AGENT, case);
    assert_eq!(world.held(Account::Bond { case, round: 1 }), 20_000);
    world.run_to(case, Phase::Review);
    assert_eq!(world.record().standing(), Standing::Revoked, "the first verdict stays in force");

    let second = world.hear(case, 5, 10);
    assert!(second.len() == 15 && second.iter().all(|juror| !first.contains(juror)));
    assert_eq!((world.case(case).phase, world.record().standing()), (Phase::Final, Standing::Good));
    assert_eq!(world.court.overlay().unwrap().feed, world.globals().feed);
    assert_eq!((world.stake(first[0]), world.balance(first[6])), (STAKE - 1_000, 250 + 6_000));
    assert_eq!((world.stake(second[0]), world.balance(second[14])), (STAKE - 1_000, 250 + 500));
    // The forfeited report bond lets the treasury make the winner's fees good.
    assert_eq!((world.balance(AGENT), world.balance(REPORTER)), (PURSE, PURSE - 10_000));
}

#[test]
fn a_side_appeals_only_what_it_could_improve() {
    for (harm, reporter_may, agent_may) in
        [(7, false, true), (5, true, true), (3, true, true), (0, true, false)]
    {
        let (world, case, _) = decided(harm, 7 - harm);
        for (who, may) in [(REPORTER, reporter_may), (AGENT, agent_may)] {
            let expected = if may { Ok(()) } else { Err(Refusal::NothingToAppeal) };
            assert_eq!(world.clone().attempt(who, world.appeal_of(case)), expected);
        }
    }
}

#[test]
fn there_is_one_appeal_and_only_in_its_window() {
    let (mut world, case, _) = decided(4, 3);
    let mut late = world.clone();
    late.now += 400;
    late.ticks();
    assert_eq!(late.attempt(AGENT, late.appeal_of(case)), Err(Refusal::TooLate));

    world.appeal(AGENT, case);
    assert_eq!(world.attempt(REPORTER, world.appeal_of(case)), Err(Refusal::TooLate));
    world.hear(case, 11, 4);
    assert_eq!(world.case(case).verdict, Some(Verdict::Delisting), "an appeal can go against its appellant");
    assert_eq!(world.attempt(AGENT, world.appeal_of(case)), Err(Refusal::TooLate));
}

#[test]
fn only_the_other_side_answers_an_appeal() {
    let (mut world, case, _) = decided(7, 0);
    world.appeal(AGENT, case);
    let answer = Action::AddDocument { case, document: digest(8) };
    assert_eq!(world.attempt(AGENT, answer.clone()), Err(Refusal::NotAParty));
    world.act(REPORTER, answer);
    assert_eq!(world.attempt(AGENT, Action::Settle { case, terms: digest(1) }), Err(Refusal::TooLate));
}

#[test]
fn an_appellant_does_not_pay_for_absent_jurors() {
    for (harm, no_harm, cost) in [(5, 9, 14 * 250), (6, 8, 20_000)] {
        let (mut world, case, _) = decided(7, 0);
        world.appeal(AGENT, case);
        world.hear(case, harm, no_harm);
        assert_eq!(
            (world.case(case).verdict, world.balance(AGENT)),
            (Some(Verdict::Revocation), PURSE - cost)
        );
    }
}

#[test]
fn an_abandoned_appeal_returns_its_bond_and_makes_the_first_verdict_final() {
    let (mut world, case, _) = decided(7, 0);
    world.chain.beacon_stalled = true;
    world.appeal(AGENT, case);
    world.pass(2_000);
    world.act(AGENT, Action::Abandon { case });
    assert_eq!((world.balance(AGENT), world.record().finalized.revocations), (PURSE, 1));
    world.assert_everyone_can_cash_out();
}
