//! Who may sit, the draw, and leaving.

use assize_court::draw::{Candidate, seat_jury};

use crate::harness::*;

fn forum(world: &mut World, reporter: Person) -> Forum {
    let case = world.file_as(reporter, Category::Other).unwrap();
    world.round(case).forum()
}

#[test]
fn only_distinct_active_staked_server_operators_count_toward_a_jury() {
    let spoilers: [fn(&mut World); 5] = [
        |world| world.enrol([(21, 21, MemberKind::MobileAttestor)]),
        |world| world.enrol([(21, 0, MemberKind::Replica)]),
        |world| {
            world.enrol([(21, 21, MemberKind::Replica)]);
            world.act(3, Action::Pause);
        },
        |world| {
            world.enrol([(21, 21, MemberKind::Replica)]);
            world.act(3, Action::Leave);
        },
        |world| {
            world.enrol([(21, 21, MemberKind::Replica)]);
            let raised = Parameters { minimum_stake: Amount::new(STAKE + 1), ..parameters() };
            world.govern(Decision::SetParameters(raised)).unwrap();
        },
    ];
    for spoil in spoilers {
        let mut world = World::with_pool(21);
        spoil(&mut world);
        assert_eq!(forum(&mut world, REPORTER), Forum::Arbiters);
    }
}

#[test]
fn a_partys_whole_operator_is_left_out() {
    let mut world = World::with_pool(22);
    world.enrol([(REPORTER, 0, MemberKind::Replica)]);
    assert_eq!(forum(&mut world, REPORTER), Forum::Arbiters);
    world.enrol([(22, 22, MemberKind::Replica)]);
    let case = world.file();
    let first = world.hear(case, 7, 0);
    world.appeal(AGENT, case);
    let mut seated = [first, world.hear(case, 15, 0)].concat();
    seated.sort();
    assert_eq!(seated, Vec::from_iter(1..=22));
}

#[test]
fn an_operator_has_one_seat_in_a_case_however_many_members_it_has() {
    let mut world = World::with_pool(0);
    world.enrol((0..88).map(|who| (who, who % 22, MemberKind::Replica)));
    let case = world.file();
    let first = world.hear(case, 7, 0);
    world.appeal(AGENT, case);
    let mut operators: Vec<_> = first.iter().chain(&world.hear(case, 15, 0)).map(|who| who % 22).collect();
    operators.sort();
    assert_eq!(operators, Vec::from_iter(0..22));
}

#[test]
fn neither_more_stake_nor_more_members_improve_an_operators_odds() {
    let candidate = |who: Person| Candidate {
        member: public(who),
        operator: who.min(21).to_string().as_str().into(),
        stake: Amount::new(STAKE * (1 + who as u64)),
    };
    let (candidates, mut seats) = (Vec::from_iter((0..40).map(candidate)), [0; 22]);
    for draw in 0..2_200 {
        let output = [digest(draw).0; 2].concat().try_into().unwrap();
        seat_jury(&output, &candidates, 7).iter().for_each(|juror| seats[person(juror).min(21)] += 1);
    }
    // Each expects 700, with a standard deviation of 22.
    assert!(seats.iter().all(|count| (610..790).contains(count)), "{seats:?}");
}

#[test]
fn nothing_after_the_filing_changes_the_panel() {
    let mut filed = World::with_pool(30);
    let case = filed.file();
    let panel_after = |meddle: fn(&mut World)| {
        let mut world = filed.clone();
        meddle(&mut world);
        world.run_to(case, Phase::Review);
        world.panel(case)
    };
    let panel = panel_after(|_| ());
    assert_eq!(panel_after(|world| (0..20).for_each(|_| assert!(world.file() > 1))), panel);
    assert_eq!(panel_after(|world| (0..30).for_each(|who| world.act(who, Action::Leave))), panel);
    assert_eq!(panel_after(|world| world.enrol((30..80).map(|who| (who, who, MemberKind::Replica)))), panel);
    assert_eq!(panel_after(|world| world.outage(50_000)), panel);
    let drawn_late = |world: &mut World| {
        world.chain.beacon_stalled = true;
        world.pass(5_000);
        world.chain.beacon_stalled = false;
    };
    assert_eq!(panel_after(drawn_late), panel);
    assert_ne!(panel_after(|world| world.chain.randomness = 1), panel);
}

#[test]
fn many_open_cases_change_nobodys_odds() {
    let mut world = World::with_pool(22);
    let pool = world.globals().pool;
    let cases: Vec<_> = (0..30).map(|_| world.file()).collect();
    world.run_to(cases[29], Phase::Review);
    assert_eq!((0..22).map(|who| world.member(who).open_seats).sum::<u32>(), 30 * 7);
    let next = world.file();
    assert_eq!(world.round(next).draw.unwrap().pool, pool);
}

#[test]
fn a_juror_who_leaves_in_any_phase_still_pays_the_slash() {
    let mut filed = World::with_pool(22);
    let case = filed.file();
    let mut foreseen = filed.clone();
    let loser = foreseen.hear(case, 6, 1)[6];
    for leaves_at in 0..4 {
        let mut world = filed.clone();
        let steps: [&dyn Fn(&mut World); 4] = [
            &|world| world.run_to(case, Phase::Review),
            &|world| drop(world.vote(case, 6, 1)),
            &|world| world.await_verdict(case),
            &|world| world.run_to(case, Phase::Final),
        ];
        for (number, step) in steps.iter().enumerate() {
            if number >= leaves_at {
                world.act(loser, Action::Leave);
                assert_eq!(world.attempt(loser, Action::Unstake), Err(Refusal::StakeLocked));
            }
            step(&mut world);
        }
        world.act(loser, Action::Unstake);
        assert_eq!((world.balance(loser), world.record().finalized.revocations), (STAKE - 1_000 + 250, 1));
    }
}

#[test]
fn stake_waits_only_for_the_draws_that_it_was_in() {
    let mut world = World::with_pool(24);
    world.act(0, Action::Leave);
    let cases = [world.file(), world.file(), world.file()];
    world.act(1, Action::Leave);
    world.file();
    world.act(0, Action::Unstake);
    for case in [cases[1], cases[0], cases[2]] {
        assert_eq!(world.attempt(1, Action::Unstake), Err(Refusal::StakeLocked));
        world.refund(AGENT, case, None).unwrap();
    }
    world.act(1, Action::Unstake);
}

#[test]
fn absence_pauses_a_member_and_costs_one_slash_in_a_review_period() {
    let mut world = World::with_pool(22);
    let cases: Vec<_> = (0..10).map(|_| world.file()).collect();
    world.run_to(cases[9], Phase::Final);
    let mut absent: Vec<_> = cases.iter().flat_map(|case| world.panel(*case)).collect();
    absent.sort();
    absent.dedup();
    for &who in &absent {
        assert_eq!((world.stake(who), world.member(who).status), (STAKE - 2_000, MemberStatus::Paused));
        world.deposit(who, 2_000);
        world.settle();
        world.act(who, Action::Stake { amount: Amount::new(2_000) });
        assert_eq!(forum(&mut world.clone(), REPORTER), Forum::Arbiters);
        world.act(who, Action::Resume);
    }
    world.try_case(0, 0);
    assert_eq!(world.moved(Reason::Slash), 2_000 * (absent.len() as u64 + 7));
}
