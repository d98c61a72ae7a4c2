mod registry;

use assize_protocol::authorities::*;
use assize_protocol::handshake::*;
use assize_protocol::keys::PrincipalSeed;
use assize_protocol::mint::{Fee, MintInfo, Modulus};
use assize_protocol::overlay::*;
use assize_protocol::payment::{Address, EvmAddress, Rail};
use assize_protocol::snapshot::*;
use assize_protocol::standing::*;
use assize_protocol::{Amount, AmountError};
use assize_wire::{Cosigned, Hash, Keypair, Signed};

const NETWORK: Hash = Hash([9; 32]);
const NOW: u64 = 1_000;

fn key(seed: u8) -> Keypair {
    Keypair::from_secret(&[seed; 32])
}

fn principal() -> PrincipalSeed {
    PrincipalSeed([7; 32].into())
}

fn authorities(first_replica: u8) -> Authorities {
    let replica = |seed| Replica {
        key: key(seed).public(),
        share_key: [seed; 32],
        vault_signer: EvmAddress([seed; 20]),
        url: "".into(),
    };
    Authorities {
        court: CourtKeys { key: key(100).public(), vrf_key: [0; 32] },
        replicas: (first_replica..first_replica + 5).map(replica).collect(),
        governance: Governance { keys: vec![key(50).public(), key(51).public()], threshold: 2 },
        mint: MintInfo {
            key: Modulus([0xff; 512]),
            url: "https://mint.example".into(),
            fees: vec![Fee {
                rail: Rail::Monero,
                amount: Amount::new(1),
                address: Address::Monero("4".into()),
            }],
        },
    }
}

fn snapshot(standing: Standing, is_final: bool) -> Snapshot {
    let entry = |index| AgentEntry {
        standing,
        is_final,
        ..AgentEntry::new(principal().agent(index).key().public(), vec![], vec![])
    };
    Snapshot::build(NETWORK, 3, FeedPosition::START, (0..5).map(entry).collect())
}

fn change(standing: Standing) -> StandingChange {
    StandingChange {
        agent: principal().agent(0).key().public(),
        standing,
        is_final: false,
        revoked_by_verdict: standing == Standing::Revoked,
        case: Some(1),
    }
}

fn header(body: &SnapshotBody, signers: &[u8]) -> SnapshotHeader {
    let keys: Vec<_> = signers.iter().copied().map(key).collect();
    SnapshotHeader { generation: 0, signed: Cosigned::by(body.clone(), &keys) }
}

fn update(snapshot: &Snapshot, size: u64, changes: &[StandingChange], signers: &[u8]) -> RegistryUpdate {
    let overlay = EmergencyOverlay {
        checkpoint: Checkpoint { network: NETWORK, size, root: Hash::ZERO },
        time: NOW,
        generation: 0,
        snapshot: snapshot.body().digest(),
        feed: changes.iter().fold(FeedPosition::START, FeedPosition::after),
    };
    let keys: Vec<_> = signers.iter().copied().map(key).collect();
    RegistryUpdate {
        overlay: Cosigned::by(overlay, &keys),
        snapshot: header(snapshot.body(), &[1, 2, 3]),
        changes: changes.to_vec(),
    }
}

fn apply(held: &mut Option<Registry>, update: RegistryUpdate) -> Result<(), OverlayError> {
    Registry::update(held, update, &Lineage::new(NETWORK, authorities(1)), 290)
}

/// A sound handshake, which each test spoils in one way.
struct Scene {
    handshake: Handshake,
    session: Keypair,
    registry: Registry,
}

impl Scene {
    fn with(snapshot: &Snapshot, changes: &[StandingChange]) -> Self {
        let challenge = key(20).sign(CounterpartyChallenge {
            network: NETWORK,
            counterparty: key(20).public(),
            capability: "translate".into(),
            nonce: [1; 32],
            epoch: 3,
            time: NOW,
        });
        let agent = principal().agent(0);
        let (response, session) = respond(&agent, NETWORK, &challenge, NOW).unwrap();
        let mut held = None;
        apply(&mut held, update(snapshot, 10, changes, &[1, 2, 3])).unwrap();
        let registration = snapshot.prove(&agent.key().public()).unwrap();
        Self { handshake: Handshake { challenge, response, registration }, session, registry: held.unwrap() }
    }

    fn new() -> Self {
        Self::with(&snapshot(Standing::Good, true), &[])
    }

    fn reauthorize(mut self, by: Keypair, edit: impl Fn(&mut SessionAuthorization)) -> Self {
        let mut body = self.handshake.response.authorization.body().clone();
        edit(&mut body);
        self.handshake.response.authorization = by.sign(body);
        self
    }

    fn at(&self, now: u64) -> Result<Session, HandshakeError> {
        self.handshake.verify(&self.registry, now)?.recorded(true)
    }
}

#[test]
fn a_sound_handshake_shows_the_standing() {
    let scene = Scene::with(&snapshot(Standing::Good, true), &[change(Standing::Delisted)]);
    let session = scene.at(NOW).unwrap();
    assert_eq!((session.key, session.standing), (scene.session.public(), Standing::Delisted));
}

#[test]
fn check_1_the_authorization_answers_the_challenge() {
    let edits: [fn(&mut SessionAuthorization); 5] = [
        |body| body.challenge_nonce[0] ^= 1,
        |body| body.capability_hash.0[0] ^= 1,
        |body| body.counterparty = key(21).public(),
        |body| body.epoch += 1,
        |body| body.network = Hash::ZERO,
    ];
    for edit in edits {
        let scene = Scene::new().reauthorize(principal().agent(0).key(), edit);
        assert_eq!(scene.at(NOW), Err(HandshakeError::ChallengeMismatch));
    }
}

#[test]
fn check_2_the_transcript_is_the_challenge() {
    let scene = Scene::new().reauthorize(principal().agent(0).key(), |body| body.transcript = Hash::ZERO);
    assert_eq!(scene.at(NOW), Err(HandshakeError::TranscriptMismatch));
}

#[test]
fn check_3_the_agent_is_registered_and_not_revoked_for_good() {
    let mut scene = Scene::new();
    scene.handshake.registration.entry.operator_revocation_count += 1;
    assert_eq!(scene.at(NOW), Err(HandshakeError::NotRegistered));
    assert_eq!(
        Scene::with(&snapshot(Standing::Revoked, true), &[]).at(NOW),
        Err(HandshakeError::RevokedInSnapshot)
    );
}

#[test]
fn check_4_the_overlay_is_fresh_and_does_not_revoke() {
    assert_eq!(Scene::new().at(NOW + 290), Err(HandshakeError::OverlayStale));
    let revoked = Scene::with(&snapshot(Standing::Good, true), &[change(Standing::Revoked)]);
    assert_eq!(revoked.at(NOW), Err(HandshakeError::RevokedInOverlay));
}

#[test]
fn an_appealable_revocation_outlives_its_epoch_until_it_is_lifted() {
    let snapshot = snapshot(Standing::Revoked, false);
    assert_eq!(Scene::with(&snapshot, &[]).at(NOW), Err(HandshakeError::RevokedInOverlay));
    assert!(Scene::with(&snapshot, &[change(Standing::Good)]).at(NOW).is_ok());
}

#[test]
fn check_5_the_agent_signed_the_authorization() {
    assert_eq!(Scene::new().reauthorize(key(21), |_| ()).at(NOW), Err(HandshakeError::BadAuthorization));
}

#[test]
fn check_6_the_possession_proof_is_signed() {
    let mut scene = Scene::new();
    scene.handshake.response.possession.endorsement.signature.0[5] ^= 1;
    assert_eq!(scene.at(NOW), Err(HandshakeError::BadPossession));
}

#[test]
fn check_7_the_authorized_session_made_the_proof() {
    let mut scene = Scene::new();
    let possession: &mut Signed<_> = &mut scene.handshake.response.possession;
    *possession = key(21).sign(possession.body().clone());
    assert_eq!(scene.at(NOW), Err(HandshakeError::SessionMismatch));
}

#[test]
fn check_8_the_proof_is_fresh() {
    assert!(Scene::new().at(NOW + FRESHNESS_WINDOW).is_ok());
    for now in [NOW + FRESHNESS_WINDOW + 1, NOW - FRESHNESS_WINDOW - 1] {
        assert_eq!(Scene::new().at(now), Err(HandshakeError::StaleProof));
    }
}

#[test]
fn check_9_the_session_is_new() {
    let scene = Scene::new();
    let unrecorded = scene.handshake.verify(&scene.registry, NOW).unwrap();
    assert_eq!(unrecorded.recorded(false), Err(HandshakeError::Replayed));
}

#[test]
fn an_overlay_needs_three_distinct_replicas() {
    for signers in [&[1, 2][..], &[1, 2, 2], &[1, 2, 60]] {
        assert_eq!(
            apply(&mut None, update(&snapshot(Standing::Good, true), 1, &[], signers)),
            Err(OverlayError::NoQuorum)
        );
    }
}

#[test]
fn a_client_never_goes_back_or_misses_a_change() {
    let (snapshot, mut held) = (snapshot(Standing::Good, true), None);
    let changes = [change(Standing::Warned), change(Standing::Revoked)];
    apply(&mut held, update(&snapshot, 10, &changes[..1], &[1, 2, 3])).unwrap();
    let before = held.clone();

    assert_eq!(apply(&mut held, update(&snapshot, 9, &[], &[1, 2, 3])), Err(OverlayError::Rollback));
    let mut next = update(&snapshot, 11, &changes, &[1, 2, 3]);
    next.changes.clear();
    assert_eq!(apply(&mut held, next.clone()), Err(OverlayError::WrongChanges));
    assert_eq!(held, before);

    next.changes = changes[1..].to_vec();
    apply(&mut held, next).unwrap();
    assert_eq!(held.unwrap().standing(&AgentEntry::new(changes[0].agent, vec![], vec![])), Standing::Revoked);
}

#[test]
fn a_handover_needs_governance_and_over_two_thirds_of_the_replicas() {
    let mut lineage = Lineage::new(NETWORK, authorities(1));
    let signed = |seeds: &[u8]| {
        let handover = Handover {
            network: NETWORK,
            generation: 1,
            authorities: authorities(11),
            vault_signatures: vec![],
        };
        Cosigned::by(handover, &seeds.iter().copied().map(key).collect::<Vec<_>>())
    };
    for too_few in [&[50, 51, 1, 2, 3][..], &[50, 1, 2, 3, 4, 5]] {
        assert_eq!(lineage.extend(&signed(too_few)), Err(AuthorityError::TooFewSignatures));
    }
    let enough = signed(&[50, 51, 1, 2, 3, 4]);
    lineage.extend(&enough).unwrap();
    assert_eq!(lineage.current(), &authorities(11));
    assert_eq!(lineage.extend(&enough), Err(AuthorityError::OutOfTurn(2)));
}

#[test]
fn no_two_keys_of_a_principal_are_equal() {
    let (principal, agent) = (principal(), principal().agent(0));
    let keys = [
        principal.account(),
        principal.pseudonym(),
        agent.key(),
        principal.agent(1).key(),
        agent.session(b"a"),
        agent.session(b"b"),
    ];
    let wallets = [principal.funding_wallet(), principal.mint_fee_wallet(), agent.service_wallet()];
    let wallet_secrets = wallets.iter().flat_map(|wallet| [*wallet.evm(), *wallet.monero()]);
    assert!(all_distinct(keys.iter().map(|key| *key.secret()).chain(wallet_secrets)));
}

#[test]
fn amounts_are_exact() {
    assert_eq!(Amount::from_tokens("12.50", 6), Ok(Amount::new(12_500_000)));
    assert_eq!(Amount::from_tokens("0.0000001", 6), Err(AmountError::TooPrecise(6)));
    for typed in ["", "-1", "+1", "1,000", "1e3", ".", "1.2.3"] {
        assert_eq!(Amount::from_tokens(typed, 6), Err(AmountError::NotDigits), "{typed}");
    }
    assert_eq!([1, 12_500_000, 0].map(|units| Amount::new(units).to_tokens(6)), ["0.000001", "12.5", "0"]);
    assert_eq!(Amount::try_from(u128::MAX >> 1).unwrap().checked_add(Amount::new(1)), None);
}
