//! Interim arbiters, and the handover to juries.

use crate::harness::*;

fn rule(world: &mut World, case: CaseId, verdicts: &[Verdict]) -> Vec<Person> {
    world.run_to(case, Phase::Review);
    let bench = world.panel(case);
    for (arbiter, verdict) in bench.iter().zip(verdicts) {
        world.act(*arbiter, world.ruling(case, *verdict));
    }
    world.await_verdict(case);
    bench
}

#[test]
fn every_size_of_pool_gives_a_full_jury_or_a_bench() {
    for members in [0, 6, 7, 14, 15, 21, 22] {
        let mut world = World::with_pool(members);
        let case = world.file();
        world.run_to(case, Phase::Review);
        let expected = if members == 22 { (Forum::Jury, 7) } else { (Forum::Arbiters, 3) };
        assert_eq!((world.round(case).forum(), world.panel(case).len()), expected, "{members}");
    }
}

#[test]
fn the_filing_fixes_the_forum_and_juries_take_over_case_by_case() {
    let mut world = World::with_pool(21);
    let before = world.file();
    world.enrol([(21, 21, MemberKind::Replica)]);
    let after = world.file();
    world.govern(Decision::AppointArbiters((110..116).map(public).collect())).unwrap();
    let bench = rule(&mut world, before, &[Verdict::Warning; 3]);
    assert!(bench.iter().all(|arbiter| ARBITERS_AT_GENESIS.contains(arbiter)));
    assert_eq!(world.round(after).forum(), Forum::Jury);
    let what = CaseEvent::Decided { agent: public(AGENT), forum: Forum::Arbiters, verdict: Verdict::Warning };
    assert!(world.events().any(|event| *event == Event::Case { case: before, round: 0, what: what.clone() }));
}

#[test]
fn an_appeal_goes_to_the_second_bench_and_arbiters_get_no_fee_and_no_slash() {
    let mut world = World::with_pool(14);
    let case = world.file();
    let first = rule(&mut world, case, &[Verdict::Revocation; 2]);
    world.appeal(AGENT, case);
    let second = rule(&mut world, case, &[Verdict::Dismissed, Verdict::Warning, Verdict::Revocation]);
    assert!(second.iter().all(|arbiter| !first.contains(arbiter)));
    assert_eq!(world.case(case).verdict, Some(Verdict::Warning));
    assert_eq!([REPORTER, AGENT].map(|who| world.balance(who)), [PURSE; 2]);
    assert_eq!([Reason::Fee, Reason::Slash].map(|reason| world.moved(reason)), [0; 2]);
}

#[test]
fn an_appeal_from_a_bench_goes_to_a_jury_if_the_pool_has_fifteen() {
    let mut world = World::with_pool(15);
    let case = world.file();
    rule(&mut world, case, &[Verdict::Dismissed; 3]);
    world.appeal(REPORTER, case);
    assert_eq!(world.hear(case, 13, 2).len(), 15);
    assert_eq!(world.case(case).verdict, Some(Verdict::Revocation));
}

#[test]
fn benches_are_odd_and_disjoint_and_hold_no_party() {
    let mut world = World::with_pool(0);
    let id = world.file();
    for count in 6..=64 {
        let arbiters: Vec<_> = (0..count).chain([REPORTER, AGENT]).map(public).collect();
        let [first, second] = assize_court::draw::benches(&arbiters, &world.case(id)).unwrap();
        assert!(first.len() >= 3 && first.len() % 2 == 1 && first.len() == second.len());
        let everyone = first.into_iter().chain(second).chain([REPORTER, AGENT].map(public));
        assert!(assize_protocol::authorities::all_distinct(everyone));
    }
}
