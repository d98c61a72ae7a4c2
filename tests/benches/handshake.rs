//! The time to verify one handshake among a million agents, over the time of its two signature checks.

use std::hint::black_box;
use std::time::Instant;

use assize_protocol::Amount;
use assize_protocol::authorities::{Authorities, CourtKeys, Governance, Lineage, Replica};
use assize_protocol::handshake::{CounterpartyChallenge, Handshake, respond};
use assize_protocol::keys::PrincipalSeed;
use assize_protocol::mint::{Fee, MintInfo, Modulus};
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay, Registry, RegistryUpdate};
use assize_protocol::payment::{Address, EvmAddress, Rail};
use assize_protocol::roster::{Roster, Standings};
use assize_protocol::snapshot::{Snapshot, SnapshotBody, SnapshotHeader};
use assize_protocol::standing::{FeedPosition, Standing, StandingChange};
use assize_replay::ReplayCache;
use assize_tests::load::{median, peak_mib};
use assize_tests::roster;
use assize_wire::{Cosigned, Hash, Keypair, PublicKey, Tag};

const AGENTS: u64 = 1_000_000;
/// Changes of standing before the snapshot, and as many again in the overlay.
const REVOCATIONS: u64 = 10_000;
/// Each with another agent, so that no one proof stays in the processor's cache.
const HANDSHAKES: u32 = 200;
const ROUNDS: usize = 101;
const NETWORK: Hash = Hash([1; 32]);
const NOW: u64 = 1_000;

fn principal() -> PrincipalSeed {
    PrincipalSeed([7; 32].into())
}

/// Only the agents that shake hands need keys that can sign.
fn agent_key(number: u64) -> PublicKey {
    match u32::try_from(number) {
        Ok(index @ ..HANDSHAKES) => principal().agent(index).key().public(),
        _ => roster::agent(number),
    }
}

fn revocations(first: u64) -> Vec<StandingChange> {
    let revoke = |number| StandingChange {
        agent: agent_key(number),
        standing: Standing::Revoked,
        is_final: false,
        revoked_by_verdict: true,
        case: Some(number),
    };
    (first..first + REVOCATIONS).map(revoke).collect()
}

fn verified_registry(snapshot: &SnapshotBody, changes: Vec<StandingChange>) -> Registry {
    let keys = [1, 2, 3].map(|seed| Keypair::from_secret(&[seed; 32]));
    let replica = |key: &Keypair| Replica {
        key: key.public(),
        share_key: [0; 32],
        vault_signer: EvmAddress([0; 20]),
        url: "".into(),
    };
    let fee = Fee { rail: Rail::Monero, amount: Amount::new(1), address: Address::Monero("4".into()) };
    let authorities = Authorities {
        court: CourtKeys { key: keys[0].public(), vrf_key: [0; 32] },
        replicas: keys.iter().map(replica).collect(),
        governance: Governance { keys: vec![keys[0].public()], threshold: 1 },
        mint: MintInfo { key: Modulus([0xff; 512]), url: "https://mint.example".into(), fees: vec![fee] },
    };
    let overlay = EmergencyOverlay {
        checkpoint: Checkpoint { network: NETWORK, size: 1, root: Hash::ZERO },
        time: NOW,
        generation: 0,
        snapshot: snapshot.digest(),
        feed: changes.iter().fold(snapshot.feed, FeedPosition::after),
    };
    let snapshot = SnapshotHeader { generation: 0, signed: Cosigned::by(snapshot.clone(), &keys) };
    let (update, mut held) =
        (RegistryUpdate { overlay: Cosigned::by(overlay, &keys), snapshot, changes }, None);
    Registry::update(&mut held, update, &Lineage::new(NETWORK, authorities), 290).unwrap();
    held.unwrap()
}

fn handshake(snapshot: &Snapshot, index: u32) -> Handshake {
    let (buyer, agent) = (principal().account(), principal().agent(index));
    let challenge = buyer.sign(CounterpartyChallenge {
        network: NETWORK,
        counterparty: buyer.public(),
        capability: roster::CAPABILITY.into(),
        nonce: Tag::Content.hash_of(&index).0,
        epoch: 1,
        time: NOW,
    });
    let (response, _) = respond(&agent, NETWORK, &challenge, NOW).unwrap();
    Handshake { challenge, response, registration: snapshot.prove(&agent.key().public()).unwrap() }
}

fn microseconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e6
}

fn main() {
    let (added, mut standings) = (
        (0..AGENTS).map(|number| roster::enrolment(number, agent_key(number))).collect(),
        Standings::default(),
    );
    standings.extend(revocations(AGENTS / 4));
    let started = Instant::now();
    let Roster { snapshot, .. } = Roster::build(NETWORK, 1, Vec::new(), added, &standings);
    let (build_seconds, build_peak) =
        (started.elapsed().as_secs_f64(), peak_mib(std::process::id()).unwrap());

    let registry = verified_registry(snapshot.body(), revocations(AGENTS / 2));
    let handshakes: Vec<_> = (0..HANDSHAKES).map(|index| handshake(&snapshot, index)).collect();
    let each = |check: &dyn Fn(&Handshake)| {
        microseconds(|| handshakes.iter().map(black_box).for_each(check)) / f64::from(HANDSHAKES)
    };
    let replay_key = |handshake: &Handshake| handshake.verify(&registry, NOW).unwrap().replay_key();
    let whole = |handshake: &Handshake| _ = black_box(replay_key(handshake));
    let bare = |Handshake { response, .. }: &Handshake| {
        assert!(response.authorization.is_valid() && response.possession.is_valid());
    };
    // Short alternating rounds put both under the same load from other processes.
    let (wholes, bares) = (0..ROUNDS).map(|_| (each(&whole), each(&bare))).unzip();
    let (handshake_us, signatures_us) = (median(wholes), median(bares));

    // Beside the build's files, since a temporary folder may be in memory.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let cache = ReplayCache::open(folder.path()).unwrap();
    let writes =
        handshakes.iter().map(replay_key).map(|key| microseconds(|| assert!(cache.record(1, key).unwrap())));
    let figures = serde_json::json!({
        "agents": snapshot.body().agents,
        "handshake_us": handshake_us,
        "signatures_us": signatures_us,
        "ratio_to_signatures": handshake_us / signatures_us,
        "replay_write_us": median(writes.collect()),
        "snapshot_build_seconds": build_seconds,
        "snapshot_build_peak_mib": build_peak,
    });
    println!("{figures}");
}
