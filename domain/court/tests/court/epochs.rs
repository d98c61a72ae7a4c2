//! Declarations, snapshot headers and self-revocation.

use assize_court::replica::EpochDuty;
use assize_protocol::declaration::{Contents, Declaration};
use assize_protocol::snapshot::{AgentEntry, Snapshot};
use assize_protocol::standing::Standing;

use crate::harness::*;

pub fn self_revocation(snapshot: &Snapshot, who: Person) -> Action {
    let registration = Box::new(snapshot.prove(&public(who)).unwrap());
    Action::RevokeSelf { epoch: snapshot.body().epoch, registration }
}

impl World {
    fn declaration(&self, replica: usize, storers: &[usize]) -> Cosigned<Declaration> {
        let Globals { network, epoch, .. } = self.globals();
        let replica = self.replicas[replica].secrets.key.public();
        let declaration =
            Declaration { network, epoch: epoch + 1, replica, contents: Contents::default().digest() };
        Cosigned::by(declaration, storers.iter().map(|storer| &self.replicas[*storer].secrets.key))
    }

    fn tell(&mut self, replica: usize, tick: Tick) {
        self.submit(self.replicas[replica].assert(&self.court, Tick { time: self.now, ..tick })).unwrap();
    }

    fn declare(&mut self, replica: usize, storers: &[usize]) {
        self.tell(replica, Tick { declaration: Some(self.declaration(replica, storers)), ..Tick::default() });
    }

    fn sign_snapshot(&mut self, replica: usize, snapshot: &Snapshot) {
        let snapshot = Some(self.replicas[replica].secrets.key.sign(snapshot.body().clone()));
        self.tell(replica, Tick { snapshot, ..Tick::default() });
    }

    fn next_snapshot(&self, agents: &[Person]) -> Snapshot {
        let Globals { network, epoch, feed, .. } = self.globals();
        let entries = agents.iter().map(|who| AgentEntry::new(public(*who), Vec::new(), Vec::new()));
        Snapshot::build(network, epoch + 1, feed, entries.collect())
    }

    fn is_cut_off(&self) -> bool {
        CUTOFFS.get(self.court.state(), self.globals().epoch + 1).unwrap().is_some()
    }

    /// The replicas bring their news in the ticks that they plan themselves.
    pub fn begin_epoch(&mut self, agents: &[Person]) -> Snapshot {
        self.pass(TIMING.tick_interval);
        let snapshot = self.next_snapshot(agents);
        for number in 0..self.replicas.len() {
            self.replicas[number].registry.declaration = Some(self.declaration(number, &[0, 1, 2]));
            let replica = &mut self.replicas[number];
            replica.registry.snapshot = Some(replica.secrets.key.sign(snapshot.body().clone()));
        }
        self.settle();
        assert_eq!(self.globals().snapshot, snapshot.body().digest());
        snapshot
    }
}

fn at_first_cutoff() -> World {
    let mut world = World::found(5);
    world.pass(TIMING.tick_interval);
    world
}

#[test]
fn a_cutoff_takes_three_replicas_whose_contents_three_replicas_store() {
    let mut world = at_first_cutoff();
    world.declare(0, &[0, 1, 2]);
    world.declare(1, &[0, 1, 2]);
    world.declare(1, &[1, 2, 3]);
    world.declare(2, &[0, 1]);
    world.declare(2, &[0, 1, 1]);
    world.tell(2, Tick { declaration: Some(world.declaration(3, &[0, 1, 2])), ..Tick::default() });
    assert!(!world.is_cut_off());
    world.declare(2, &[2, 3, 4]);
    assert!(world.is_cut_off());
}

#[test]
fn an_epoch_begins_when_three_replicas_sign_the_same_snapshot_after_the_cutoff() {
    let mut world = at_first_cutoff();
    let (snapshot, other) = (world.next_snapshot(&[AGENT]), world.next_snapshot(&[]));
    (0..3).for_each(|replica| world.sign_snapshot(replica, &snapshot));
    (0..3).for_each(|replica| world.declare(replica, &[0, 1, 2]));
    for (replica, signed) in [(0, &snapshot), (1, &snapshot), (1, &snapshot), (2, &other), (2, &snapshot)] {
        world.sign_snapshot(replica, signed);
    }
    assert_eq!(world.globals().epoch, 0);
    world.sign_snapshot(3, &snapshot);
    assert_eq!(world.court.overlay().unwrap().snapshot, snapshot.body().digest());
    assert!(world.genesis.lineage().vouches_for(&SNAPSHOTS.load(world.court.state(), 1).unwrap()));

    (0..3).for_each(|replica| world.declare(replica, &[0, 1, 2]));
    assert!(!world.is_cut_off(), "the epoch has not run its length");
}

#[test]
fn a_replica_builds_only_on_a_cosigned_cutoff() {
    let mut world = at_first_cutoff();
    let duty = |world: &World, cosigned_size| {
        let replica = &world.replicas[4];
        replica.registry.next_duty(world.court.state(), &replica.secrets.key.public(), cosigned_size).unwrap()
    };
    assert_eq!(duty(&world, 1), Some(EpochDuty::Declare { epoch: 1 }));
    (0..3).for_each(|replica| world.declare(replica, &[0, 1, 2]));
    assert_eq!(duty(&world, world.court.size() - 1), None);
    assert!(matches!(duty(&world, world.court.size()), Some(EpochDuty::Build { epoch: 1, .. })));
}

#[test]
fn a_handover_starts_an_unfinished_count_again_and_can_replace_the_mint() {
    let mut world = at_first_cutoff();
    (0..2).for_each(|replica| world.declare(replica, &[0, 1, 2]));
    let mut next = world.with_replicas(0..5);
    next.mint.key.0[1] = 0;
    world.act(STRANGER, world.handover(next.clone(), 0));
    assert_eq!(AUTHORITIES.load(world.court.state(), 1).unwrap().mint, next.mint);
    world.declare(2, &[0, 1, 2]);
    assert!(!world.is_cut_off());
    world.begin_epoch(&[]);
    assert_eq!(SNAPSHOTS.load(world.court.state(), 1).unwrap().generation, 1);
}

#[test]
fn revoking_itself_is_final_and_uncounted_and_hides_no_verdict() {
    let mut world = World::with_pool(22);
    let snapshot = world.begin_epoch(&[AGENT]);
    let latest = |world: &World| {
        let change = FEED.load(world.court.state(), world.globals().feed.changes).unwrap();
        (change.standing, change.is_final, change.revoked_by_verdict)
    };
    world.act(AGENT, self_revocation(&snapshot, AGENT));
    assert_eq!(latest(&world), (Standing::Revoked, true, false));
    world.try_case(7, 0);
    assert_eq!(latest(&world), (Standing::Revoked, true, true));
}
