//! What replicas keep a court from doing, and their clock.

use assize_court::log::{Divergence, Entry};
use assize_court::replica::{Endorsements, choose_history, may_sign};
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_wire::Signed;

use crate::harness::*;

/// Shows a replica the entry that `command` makes, after the court has edited it.
fn replay_edited(world: &World, command: &Verified, edit: impl FnOnce(&mut Entry)) -> Option<Divergence> {
    let (mut replica, mut entry) = (world.court.clone(), world.court.try_out(command).unwrap().entry);
    edit(&mut entry);
    let divergence = replica.replay(&entry.encode()).err();
    assert_eq!(replica.size() == world.court.size(), divergence.is_some());
    divergence
}

/// A case whose evidence is sealed, and whose beacon no replica has reported yet.
fn awaiting_beacon() -> (World, CaseId) {
    let mut world = World::with_pool(22);
    world.chain.beacon_stalled = true;
    let case = world.file();
    world.run_to(case, Phase::Draw);
    world.chain.beacon_stalled = false;
    (world, case)
}

#[test]
fn a_replay_refuses_a_forged_ballot() {
    let (mut world, case) = World::in_review();
    let juror = world.panel(case)[0];
    let ballot = Action::Ballot(world.ballot(case, juror, Choice::Harm));
    let (genuine, by_court) = (world.sign(juror, ballot.clone()), world.sign_as_court(ballot));
    let misattributed = Signed::from_parts(by_court.signed().body().clone(), genuine.signed().endorsement);
    assert_eq!(replay_edited(&world, &genuine, |_| ()), None);
    for (forged, refusal) in
        [(by_court.signed(), Refusal::WrongVotingKey), (&misattributed, Refusal::BadSignature)]
    {
        assert_eq!(
            replay_edited(&world, &genuine, |entry| entry.command = Bytes::of(forged)),
            Some(refusal.into())
        );
    }
}

#[test]
fn a_replay_refuses_a_wrong_panel() {
    let (mut world, case) = awaiting_beacon();
    world.ticks();
    let draw = world.advance_for(case).unwrap();
    let chosen = CaseEvent::Seated { seats: (0..7).map(public).collect() };
    let pack = |entry: &mut Entry| entry.events[0] = Event::Case { case, round: 0, what: chosen };
    assert_eq!(replay_edited(&world, &draw, pack), Some(Divergence::Differs));
}

#[test]
fn a_replay_refuses_a_draw_from_the_courts_own_beacon() {
    let (mut world, case) = awaiting_beacon();
    let pool = world.round(case).draw.unwrap().pool;
    let input = assize_court::draw::draw_input(&world.globals().network, (case, 0), &pool, &digest(1));
    let own =
        world.sign_as_court(Action::Advance { case, proof: Some(world.court_secrets[0].vrf.prove(&input)) });
    assert_eq!(world.submit(own.clone()), Err(Refusal::NotDue));
    world.ticks();
    let draw = world.advance_for(case).unwrap();
    let swap = |entry: &mut Entry| entry.command = Bytes::of(own.signed());
    assert_eq!(replay_edited(&world, &draw, swap), Some(Refusal::BadDraw.into()));
}

#[test]
fn a_replay_refuses_an_invented_deposit() {
    let mut world = World::with_pool(0);
    let (account, amount) = (public(STRANGER), Amount::new(1));
    let tick =
        Tick { sequence: 99, facts: vec![Fact::Deposit { id: 2, account, amount }], ..Tick::default() };
    let (by_one, by_court) = (
        world.replicas[0].assert(&world.court, tick.clone()),
        world.sign_as_court(Action::Tick(Box::new(tick))),
    );
    let credit =
        Movement { from: Account::Vault, to: Account::Balance(account), amount, reason: Reason::Deposit };
    let credited = replay_edited(&world, &by_one, |entry| entry.events.push(Event::Moved(credit)));
    assert_eq!(credited, Some(Divergence::Differs));
    let vouched = replay_edited(&world, &by_one, |entry| entry.command = Bytes::of(by_court.signed()));
    assert_eq!(vouched, Some(Refusal::NotAReplica.into()));
}

#[test]
fn a_court_that_drops_a_relayed_ballot_cannot_move_its_clock() {
    let (mut world, case) = World::in_review();
    let juror = world.vote(case, 5, 0)[5];
    let ballot = Action::Ballot(world.ballot(case, juror, Choice::Harm));
    let ballot = world.sign(juror, ballot);
    assert!(world.replicas[..3].iter_mut().all(|replica| replica.carry(&world.court, &ballot)));

    // The court takes ticks only from the two replicas that lack the ballot.
    let clock = world.globals().clock;
    for _ in 0..20 {
        world.now += 60;
        assert!(world.tick(3) && world.tick(4));
    }
    assert_eq!((world.globals().clock, world.advance_for(case).is_none()), (clock, true));

    world.tick(0);
    assert!(world.log.last().unwrap().outcome.entry.applies(ballot.id()));
    world.await_verdict(case);
    assert_eq!(world.case(case).verdict, Some(Verdict::Revocation));
    assert!(world.replicas.iter().all(|replica| replica.relay.count() == 0));
}

#[test]
fn a_relayed_appeal_lands_even_in_the_ticks_that_end_its_window() {
    let (mut world, case) = World::in_review();
    world.hear(case, 7, 0);
    let (appeal, strangers) =
        (world.sign(AGENT, world.appeal_of(case)), world.sign(STRANGER, world.appeal_of(case)));
    let expiring = Command { expires_at: Some(world.now + 1), ..appeal.signed().body().clone() };
    assert_eq!(world.relay(&Verified::new(key(AGENT).sign(expiring)).unwrap()), 0);
    assert_eq!((world.relay(&strangers), world.relay(&appeal)), (0, 5));
    assert!(!world.ticks(), "relaying alone brings no tick forward");
    world.pass(400);
    assert_eq!((world.case(case).round, world.moved(Reason::Bond)), (APPEAL_ROUND, 30_000));
}

#[test]
fn a_replica_with_more_than_a_tick_can_carry_holds_its_time_until_all_is_in() {
    let mut world = World::with_pool(0);
    let cases: Vec<_> = (0..90).map(|_| world.file()).collect();
    world.run_to(cases[89], Phase::Review);
    world.pass(900);
    for &case in &cases {
        for arbiter in world.panel(case) {
            let ruling = world.sign(arbiter, world.ruling(case, Verdict::Warning));
            assert_eq!(world.relay(&ruling), 5);
        }
    }
    // All five plan on the same log, so each tick leaves out the same rulings.
    world.now += 200;
    let (log, now) = (world.court.clone(), world.now);
    for replica in 0..5 {
        let tick = world.replicas[replica].tick(&log, log.size(), now, &world.chain);
        world.submit(tick.unwrap()).unwrap();
    }
    assert_eq!(world.globals().clock, now - 200);
    world.settle();
    assert_eq!(world.globals().clock, now);
    assert!(cases.iter().all(|case| world.round(*case).seats.iter().all(|seat| seat.vote.is_some())));
}

#[test]
fn one_lying_replica_changes_nothing() {
    let outcome = |health| {
        let mut world = World::found(5);
        world.replicas[0].health = health;
        world = world.populated(22);
        let (case, panel) = world.try_case(5, 2);
        world.assert_everyone_can_cash_out();
        (panel, world.case(case), world.accounts(), world.globals().clock)
    };
    assert_eq!(outcome(Health::Lying), outcome(Health::Honest));
}

#[test]
fn an_outage_longer_than_review_slashes_nobody() {
    let (mut world, case) = World::in_review();
    world.pass(100);
    world.outage(30_000);
    assert!(world.events().any(|event| *event == Event::Outage { seconds: 30_000 }));
    assert_eq!(world.globals().timestamp_of(world.case(case).deadline), world.now + 900);
    world.hear(case, 7, 0);
    world.run_to(case, Phase::Final);
    assert_eq!(world.moved(Reason::Slash), 0);
}

#[test]
fn replicas_whose_clocks_once_ran_ahead_go_on_ticking() {
    let mut world = World::with_pool(0);
    for replica in 0..3 {
        let tick = Tick { time: world.now + 86_400, ..Tick::default() };
        world.submit(world.replicas[replica].assert(&world.court, tick)).unwrap();
        world.pass(60);
        assert_eq!(world.globals().clock, world.now);
    }
}

#[test]
fn the_clock_is_the_latest_time_that_a_quorum_has_recently_passed_and_never_goes_back() {
    let mut world = World::with_pool(0);
    world.pass(60);
    let start = world.now;
    let ticks = [
        (0, 30, 0),
        (1, 20, 0),
        (2, 10, 10),
        (0, 0, 10),
        (0, 5_000, 10),
        (1, 5_000, 10),
        (2, 4_099, 10),
        (2, 4_100, 4_100),
    ];
    for (replica, time, clock) in ticks {
        let tick = Tick { time: start + time, ..Tick::default() };
        world.submit(world.replicas[replica].assert(&world.court, tick)).unwrap();
        assert_eq!(world.globals().clock - start, clock);
    }
    assert_eq!(world.globals().outages, 4_090);
}

#[test]
fn a_replica_signs_no_new_tick_until_its_last_is_cosigned() {
    let mut world = World::with_pool(0);
    let (size, now) = (world.court.size(), world.now);
    let plan = |world: &mut World, cosigned, later: u64| {
        world.replicas[0]
            .tick(&world.court, cosigned, now + later, &world.chain)
            .map(|tick| (tick.id(), tick))
    };
    let (id, first) = plan(&mut world, size, 60).unwrap();
    assert_eq!(plan(&mut world, size, 500).unwrap().0, id);
    world.submit(first).unwrap();
    assert!(plan(&mut world, size, 500).is_none());
    assert_ne!(plan(&mut world, size + 1, 500).unwrap().0, id);
}

#[test]
fn an_overlay_needs_a_quorum_of_distinct_replicas_and_is_not_signed_ahead_of_its_time() {
    let world = World::with_pool(0);
    let (overlay, lineage) = (world.court.overlay().unwrap().clone(), world.genesis.lineage());
    assert_eq!([11, 10].map(|early| may_sign(&overlay, overlay.time - early, &TIMING)), [false, true]);

    let sign = |replica: usize| world.replicas[replica].secrets.key.sign(overlay.clone());
    let other = world.replicas[2].secrets.key.sign(EmergencyOverlay { time: 1, ..overlay.clone() });
    let forged = Signed::from_parts(overlay.clone(), other.endorsement);
    let mut endorsements = Endorsements::default();
    for signed in [sign(0), sign(1), sign(1), key(STRANGER).sign(overlay.clone()), other, forged] {
        assert_eq!(endorsements.add(signed, &lineage), None);
    }
    assert_eq!(lineage.check_overlay(&endorsements.add(sign(2), &lineage).unwrap()), Ok(()));
}

#[test]
fn a_recovering_court_takes_the_longest_history_that_a_quorum_can_go_on_with() {
    // Each letter is an entry.
    let checkpoint = |entries: &str| {
        let root = Hash(format!("{entries:32}").into_bytes().try_into().unwrap());
        Checkpoint { network: Hash::ZERO, size: entries.len() as u64, root }
    };
    let table: [(&str, &[&str], Option<&str>); 5] = [
        ("a", &["ab", "abc", "a"], Some("abc")),
        ("abcd", &["ab", "abc", "a"], Some("abcd")),
        ("a", &["axyz", "ab", "ab"], None),
        ("ax", &["axyz", "ab", "ab", "abc"], Some("abc")),
        ("ax", &["a", "a", "a", "abcd"], Some("ax")),
    ];
    for (own, tails, expected) in table {
        let tails: Vec<_> = tails.iter().map(|tail| checkpoint(tail)).collect();
        let is_prefix =
            |old: &Checkpoint, new: &Checkpoint| new.root.0.starts_with(&old.root.0[..old.size as usize]);
        assert_eq!(choose_history(checkpoint(own), &tails, 3, is_prefix), expected.map(checkpoint));
    }
}
