//! Receipts, and steps over a state that is loaded only as they ask for it.

use std::collections::BTreeSet;

use assize_court::log::{Consistency, Inclusion, Receipt};
use assize_court::state::{Halt, Key, View};
use assize_protocol::overlay::Checkpoint;
use assize_wire::merkle::{Plan, Tree, leaf_hash};

use crate::harness::*;

struct PartlyLoaded<'a> {
    court: &'a MemoryCourt,
    loaded: BTreeSet<Key>,
}

impl View for PartlyLoaded<'_> {
    fn lookup(&self, key: &Key) -> Option<Option<&[u8]>> {
        self.court.state().lookup(key).filter(|_| self.loaded.contains(key))
    }
}

#[test]
fn a_step_that_loads_keys_as_it_needs_them_gives_the_same_entry() {
    let (mut world, case) = World::in_review();
    world.hear(case, 5, 1);
    let appeal = world.sign(AGENT, world.appeal_of(case));
    world.relay(&appeal);
    world.pass(TIMING.tick_interval);
    world.hear(case, 2, 11);
    world.assert_everyone_can_cash_out();

    let mut court = MemoryCourt::new(&world.genesis).unwrap();
    for logged in &world.log {
        let mut view = PartlyLoaded { court: &court, loaded: BTreeSet::new() };
        let outcome = loop {
            match assize_court::step(&view, court.size(), &logged.command) {
                Err(Halt::NeedsKeys(keys)) => {
                    assert!(
                        keys.iter().any(|key| !view.loaded.contains(key)),
                        "each trip loads something new"
                    );
                    view.loaded.extend(keys);
                }
                result => break result.unwrap(),
            }
        };
        assert_eq!((&outcome.bytes, &outcome.writes), (&logged.outcome.bytes, &logged.outcome.writes));
        court.replay(&outcome.bytes).unwrap();
    }
    assert_eq!(court.checkpoint(), world.court.checkpoint());
}

fn tree_of(world: &World) -> Tree {
    let genesis = assize_court::found(&world.genesis).unwrap();
    let outcomes = [&genesis].into_iter().chain(world.log.iter().map(|logged| &logged.outcome));
    outcomes.map(|outcome| leaf_hash(&outcome.bytes)).collect()
}

#[test]
fn a_receipt_holds_only_for_a_logged_entry_under_the_courts_signature() {
    let mut world = World::with_pool(0);
    world.file();
    let (logged, checkpoint) = (world.log.last().unwrap(), world.court.checkpoint());
    let index = logged.outcome.entry.index;
    let path = tree_of(&world).resolve(&Plan::inclusion(index, checkpoint.size).unwrap());
    let inclusion = Inclusion { index, entry: Bytes(logged.outcome.bytes.clone()), path };
    let receipt = Receipt { inclusion, checkpoint: world.court_secrets[0].key.sign(checkpoint) };
    let lineage = world.genesis.lineage();
    let entry = receipt.verify(&lineage).unwrap();
    assert!(entry.applies(logged.command.carried()[0].id()) && !entry.applies(world.log[0].command.id()));

    let unsigned = Receipt { checkpoint: key(STRANGER).sign(checkpoint), ..receipt.clone() };
    let mut altered = receipt;
    altered.inclusion.entry = Bytes::of(&assize_court::log::Entry { time: 0, ..entry });
    assert_eq!([unsigned, altered].map(|receipt| receipt.verify(&lineage)), [None, None]);
}

#[test]
fn a_consistency_proof_tells_a_prefix_from_a_fork_and_a_bad_proof_shows_neither() {
    let mut world = World::with_pool(0);
    let old = world.court.checkpoint();
    world.pass(TIMING.tick_interval);
    let new = world.court.checkpoint();
    let path = tree_of(&world).resolve(&Plan::consistency(old.size, new.size).unwrap());
    let proof = Consistency { old_root: old.root, path };
    assert_eq!(proof.shows_prefix(&old, &new), Some(true));
    assert_eq!(proof.shows_prefix(&Checkpoint { root: digest(1), ..old }, &new), Some(false));
    assert_eq!(Consistency { old_root: digest(1), ..proof }.shows_prefix(&old, &new), None);
}
