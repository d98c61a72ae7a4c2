//! Building snapshots, trusting them, and handshakes across two of them.

use assize_protocol::roster::*;
use assize_protocol::transparency::*;

use super::*;

fn enrolment(agent: u8, pseudonym: u8, sequence: u64, digest: u8) -> Enrolment {
    let entry =
        AgentEntry::new(key(agent).public(), vec![format!("{sequence}-{digest}").as_str().into()], vec![]);
    Enrolment {
        entry,
        tenure: Tenure { pseudonym: key(pseudonym).public(), rank: Rank::new(sequence, &Hash([digest; 32])) },
    }
}

fn entry_of(roster: &Roster, agent: u8) -> AgentEntry {
    roster.snapshot.prove(&key(agent).public()).unwrap().entry
}

#[test]
fn the_highest_sequence_wins_and_then_the_lowest_hash_in_any_order() {
    let mut added =
        vec![enrolment(1, 9, 1, 0), enrolment(1, 9, 256, 7), enrolment(1, 9, 256, 5), enrolment(2, 9, 3, 0)];
    for _ in 0..added.len() {
        added.rotate_left(1);
        let roster =
            Roster::build(NETWORK, 1, vec![enrolment(2, 9, 4, 9)], added.clone(), &Standings::default());
        assert_eq!(roster.snapshot.body().agents, 2);
        assert_eq!(
            [1, 2].map(|agent| entry_of(&roster, agent).capabilities[0].to_string()),
            ["256-5", "4-9"]
        );
    }
}

#[test]
fn an_operator_cannot_shed_its_count_and_only_verdicts_in_force_add_to_it() {
    let revoked = |agent, revoked_by_verdict| StandingChange {
        agent: key(agent).public(),
        revoked_by_verdict,
        ..change(Standing::Revoked)
    };
    let mut standings = Standings::default();
    let lifted = StandingChange { agent: key(3).public(), ..change(Standing::Good) };
    standings.extend([revoked(1, true), revoked(2, false), revoked(3, true), lifted]);
    let held = vec![enrolment(1, 9, 0, 0), enrolment(2, 9, 0, 0), enrolment(3, 9, 0, 0)];
    let added = vec![enrolment(1, 8, 1, 0), enrolment(4, 9, 0, 0), enrolment(5, 8, 0, 0)];
    let roster = Roster::build(NETWORK, 2, held, added, &standings);
    assert_eq!(
        [1, 2, 3, 4, 5].map(|agent| entry_of(&roster, agent).operator_revocation_count),
        [1, 1, 1, 1, 0]
    );
    assert_eq!([2, 3].map(|agent| entry_of(&roster, agent).standing), [Standing::Revoked, Standing::Good]);
}

#[test]
fn a_snapshot_needs_three_distinct_replicas_of_its_own_time() {
    let snapshot = snapshot(Standing::Good, true);
    let unknown_generation = SnapshotHeader { generation: 1, ..header(snapshot.body(), &[1, 2, 3]) };
    let too_few = [&[1, 2][..], &[1, 2, 2], &[1, 2, 60]].map(|signers| header(snapshot.body(), signers));
    for header in too_few.into_iter().chain([unknown_generation]) {
        let update = RegistryUpdate { snapshot: header, ..update(&snapshot, 1, &[], &[1, 2, 3]) };
        assert_eq!(apply(&mut None, update), Err(OverlayError::UnsignedSnapshot));
    }
}

#[test]
fn a_handshake_across_an_epoch_boundary_goes_by_the_new_entry() {
    let (scene, previous) = (Scene::new(), snapshot(Standing::Good, true));
    let across = |epoch, standing, is_final| {
        let entry = AgentEntry { standing, is_final, ..scene.handshake.registration.entry.clone() };
        let (next, mut held) = (Snapshot::build(NETWORK, epoch, FeedPosition::START, vec![entry]), None);
        apply(&mut held, update(&next, 20, &[], &[1, 2, 3])).unwrap();
        let current = next.prove(&scene.handshake.agent()).unwrap();
        let verified = scene.handshake.verify_across_epochs(previous.body(), &current, &held.unwrap(), NOW);
        verified.map(|unrecorded| unrecorded.replay_key())
    };
    let replay_key = scene.handshake.verify(&scene.registry, NOW).unwrap().replay_key();
    assert_eq!(across(4, Standing::Good, true), Ok(replay_key));
    assert_eq!(across(4, Standing::Revoked, false), Err(HandshakeError::RevokedInOverlay));
    assert_eq!(across(4, Standing::Revoked, true), Err(HandshakeError::RevokedInSnapshot));
    assert_eq!(across(5, Standing::Good, true), Err(HandshakeError::EpochOver));
}

#[test]
fn a_chain_ends_at_its_first_bad_link() {
    let link = |last: Option<&Signed<_>>, snapshot| {
        key(1).sign(TransparencyLogEntry::after(last, NETWORK, Hash([snapshot; 32])))
    };
    let (first, rewritten) = (link(None, 1), link(None, 2));
    let second = link(Some(&first), 3);
    let length = |signer, entries: &[Signed<_>]| chained(NETWORK, &key(signer).public(), None, entries);
    assert_eq!(length(1, &[first.clone(), second.clone()]), 2);
    assert_eq!(length(1, &[rewritten, second.clone()]), 1);
    assert_eq!((length(1, &[second]), length(2, &[first])), (0, 0));
}

#[test]
fn a_split_view_takes_two_signed_snapshots_of_one_epoch() {
    let (one, other) = (snapshot(Standing::Good, true), snapshot(Standing::Warned, true));
    let check = |other| {
        SplitView { one: Attestation::Quorum(header(one.body(), &[1, 2, 3])), other }
            .check(&Lineage::new(NETWORK, authorities(1)))
    };
    let word = |signer, epoch| {
        let entry = TransparencyLogEntry {
            network: NETWORK,
            epoch,
            snapshot: other.body().digest(),
            previous: Hash::ZERO,
        };
        Attestation::Replica(key(signer).sign(entry))
    };
    assert_eq!(check(word(5, 3)).unwrap()[1], [key(5).public()]);
    assert_eq!(check(word(5, 4)), Err(SplitViewError::DifferentEpochs));
    assert_eq!(check(word(60, 3)), Err(SplitViewError::Unsigned));
    assert_eq!(check(Attestation::Quorum(header(other.body(), &[4, 5]))), Err(SplitViewError::Unsigned));
    assert_eq!(check(Attestation::Quorum(header(one.body(), &[3, 4, 5]))), Err(SplitViewError::SameSnapshot));
}
