//! Commitments, openings and one-visit ballots.

use assize_court::ballot::{SeatId, unseal_reasons};

use crate::harness::*;

#[test]
fn shares_open_the_ballots_whenever_review_ends() {
    let (mut early, case) = World::in_review();
    let mut timed = early.clone();
    early.vote(case, 7, 0);
    assert_eq!(early.case(case).phase, Phase::Opening);
    early.pass(TIMING.tick_interval);
    timed.vote(case, 6, 0);
    timed.pass(1_000);
    timed.pass(TIMING.tick_interval);
    for world in [early, timed] {
        assert_eq!(world.case(case).verdict, Some(Verdict::Revocation));
        assert!(!world.log.iter().any(|logged| matches!(logged.command.action(), Action::Open(_))));
    }
}

#[test]
fn no_share_leaves_a_replica_before_the_end_of_review_is_cosigned() {
    let (mut world, case) = World::in_review();
    world.vote(case, 7, 0);
    let ended = world.round(case).review_ended.unwrap();
    for (cosigned_size, releases) in [(ended, 0), (ended + 1, 1)] {
        let tick = world.replicas[0].clone().tick(&world.court, cosigned_size, world.now + 60, &world.chain);
        assert!(matches!(tick.unwrap().action(), Action::Tick(tick) if tick.shares.len() == releases));
    }
}

#[test]
fn opening_waits_for_an_honest_quorum_of_shares_whatever_the_number_of_replicas() {
    for count in 3..=8 {
        let mut world = World::found(count).populated(22);
        let case = world.file();
        world.run_to(case, Phase::Review);
        world.vote(case, 7, 0);

        // With the liar these make a quorum, so the clock passes the deadline, but they open nothing.
        let honest = usize::from(count) / 2;
        world.replicas[honest..].iter_mut().for_each(|replica| replica.health = Health::Down);
        let liar = world.replicas.last().unwrap().clone();
        world.submit(liar.lie(&world.court, world.now)).unwrap();
        world.submit(liar.assert(&world.court, Tick { time: world.now + 300, ..Tick::default() })).unwrap();
        world.pass(300);
        assert!(world.globals().now() >= world.case(case).deadline);
        assert_eq!(world.case(case).phase, Phase::Opening, "{count} replicas");

        world.replicas[honest].health = Health::Honest;
        world.pass(60);
        assert_eq!(world.case(case).verdict, Some(Verdict::Revocation), "{count} replicas");
    }
}

#[test]
fn a_replica_with_an_unusable_share_key_keeps_nobody_from_voting() {
    let (mut world, case) = World::in_review();
    let mut replicas = world.genesis.authorities.clone();
    replicas.replicas[0].share_key = [0; 32];
    for juror in world.panel(case) {
        let (ballot, _) =
            world.seat(case, juror).cast(key(juror), Choice::Harm, None, &replicas, [1; 32]).unwrap();
        world.act(juror, Action::Ballot(ballot));
    }
    world.pass(60);
    assert_eq!(world.case(case).verdict, Some(Verdict::Revocation));
}

#[test]
fn the_key_alone_opens_a_ballot_and_one_left_sealed_is_absent() {
    let (mut world, case) = World::in_review();
    let panel = world.vote(case, 5, 0);
    for &juror in &panel[5..] {
        world.act(juror, Action::Ballot(world.ballot_without_shares(case, juror, Choice::Harm)));
    }
    let seat = world.seat(case, panel[5]);
    let restored = assize_wire::Keypair::from_secret(key(panel[5]).secret());
    let opening = seat.open(&world.round(case).seats[5].commitment().unwrap(), seat.salt(&restored));
    world.act(STRANGER, Action::Open(opening.unwrap()));
    world.run_to(case, Phase::Final);
    assert_eq!(world.case(case).verdict, Some(Verdict::Revocation));
    assert_eq!((world.stake(panel[5]), world.stake(panel[6])), (STAKE, STAKE - 2_000));
}

#[test]
fn a_commitment_opens_for_no_other_juror_case_round_or_network() {
    let (mut world, case) = World::in_review();
    let panel = world.panel(case);
    let original = world.ballot(case, panel[0], Choice::Harm);
    let (seat, opening) = (world.seat(case, panel[0]), world.opening(case, panel[0], Choice::Harm));
    assert_eq!(seat.open(&original.commitment, opening.salt), Some(opening));
    let others = [
        SeatId { juror: public(panel[1]), ..seat },
        SeatId { case: case + 1, ..seat },
        SeatId { round: 1, ..seat },
        SeatId { network: Hash::ZERO, ..seat },
    ];
    for other in others {
        assert_eq!(other.open(&original.commitment, opening.salt), None);
        assert_eq!(
            world.replicas[0].secrets.shares.unseal(&other, &original.commitment, &original.shares[0]),
            None
        );
    }

    world.act(panel[1], Action::Ballot(Ballot { juror: public(panel[1]), ..original.clone() }));
    world.act(panel[0], Action::Ballot(original));
    world.run_to(case, Phase::Opening);
    let copy = Action::Open(Opening { juror: public(panel[1]), ..opening });
    assert_eq!(world.attempt(panel[1], copy), Err(Refusal::WrongOpening));
    world.await_verdict(case);
    assert_eq!(world.round(case).tally().count(Choice::Harm), 1);
}

#[test]
fn a_juror_who_commits_seven_times_counts_once() {
    let (mut world, case) = World::in_review();
    let juror = world.vote(case, 1, 0)[0];
    for _ in 0..6 {
        let ballot = world.ballot(case, juror, Choice::Harm);
        assert_eq!(world.attempt(juror, Action::Ballot(ballot)), Err(Refusal::AlreadyVoted));
    }
    assert_eq!(world.case(case).phase, Phase::Review);
    assert_eq!(world.round(case).seats.iter().filter(|seat| seat.vote.is_some()).count(), 1);
}

#[test]
fn a_ballot_outlives_its_voting_key_and_the_old_key_is_refused() {
    let (mut world, case) = World::in_review();
    let (panel, old) = (world.vote(case, 5, 0), 90);
    for (juror, expected) in [(panel[5], Ok(())), (panel[6], Err(Refusal::WrongVotingKey))] {
        let cast =
            world.seat(case, juror).cast(key(old), Choice::Harm, None, &world.genesis.authorities, [1; 32]);
        let replace = Action::SetVotingKey { key: Some(public(91)) };
        world.act(juror, Action::SetVotingKey { key: Some(public(old)) });
        if expected.is_err() {
            world.act(juror, replace.clone());
        }
        assert_eq!(world.attempt(old, Action::Ballot(cast.unwrap().0)), expected);
        world.act(juror, replace);
    }
    assert_eq!(world.attempt(91, Action::Leave), Err(Refusal::NotAMember), "a voting key only votes");
    world.run_to(case, Phase::Final);
    assert_eq!((world.case(case).verdict, world.stake(panel[5])), (Some(Verdict::Revocation), STAKE));
}

#[test]
fn reasons_can_be_read_only_with_the_opened_ballots_salt() {
    let (world, case) = World::in_review();
    let (panel, reasons) = (world.panel(case), "the delivery is empty".into());
    let seat = world.seat(case, panel[0]);
    let cast = seat.cast(key(panel[0]), Choice::Harm, Some(&reasons), &world.genesis.authorities, [1; 32]);
    let (ballot, Some(document)) = cast.unwrap() else { panic!("reasons make a document") };
    assert_eq!(ballot.reasons, Some(document.digest()));
    assert_eq!(unseal_reasons(&seat.salt(key(panel[1])), &document), None);
    assert_eq!(unseal_reasons(&seat.salt(key(panel[0])), &document), Some(reasons));
}
