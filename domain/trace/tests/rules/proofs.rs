use assize_trace::{Challenge, Envelope, Kind, Reason::*, action_digest, prove, verify_proof};
use serde_json::json;

use crate::{fixture::*, other_digest, payload_of, set};

fn challenge(scene: &Scene, now: i64) -> Challenge {
    let action = action_digest(&json!({"buy": "translation"}));
    Challenge::new(&scene.verified(), "session-1".parse().unwrap(), action, [7; 32], now)
}

#[test]
fn a_proof_holds_only_within_its_challenge() {
    let scene = Scene::new();
    for (start, end) in [(NOW + 1, NOW + 31), (NOW + 100, NOW + 120)] {
        let challenge = challenge(&scene, start);
        let proof = prove(&scene.token(), &challenge, &key(HOLDER_KEY)).unwrap();
        let at =
            |now| verify_proof(&proof, &scene.verified(), &challenge, now).map_err(|refusal| refusal.reason);
        assert_eq!(
            [start - 1, start, end - 1, end].map(at),
            [Err(HolderProofExpired), Ok(()), Ok(()), Err(HolderProofExpired)]
        );
    }
}

#[test]
fn a_proof_binds_every_member() {
    let scene = Scene::new();
    let mut challenge = challenge(&scene, NOW);
    let good = payload_of(&prove(&scene.token(), &challenge, &key(HOLDER_KEY)).unwrap());
    let refusal = |pointer, value, challenge: &Challenge| {
        let mut payload = good.clone();
        set(&mut payload, pointer, value);
        let proof = Envelope::seal(Kind::HolderProof, &assize_json::canonical(&payload), &key(HOLDER_KEY));
        verify_proof(&proof, &scene.verified(), challenge, NOW).unwrap_err().reason
    };
    for (pointer, value, reason) in [
        ("/nonce", json!("A".repeat(43)), HolderProofBinding),
        ("/audience", json!("other"), HolderProofBinding),
        ("/session_id", json!("other"), HolderProofBinding),
        ("/action_digest", other_digest(), HolderProofBinding),
        ("/token_digest", other_digest(), HolderProofBinding),
        ("/token_id", json!("other"), HolderProofBinding),
        ("/issued_at", json!(NOW - 1), HolderProofExpired),
        ("/expires_at", json!(NOW + 29), HolderProofExpired),
        ("/nonce", json!("short"), MalformedPayload),
    ] {
        assert_eq!(refusal(pointer, value, &challenge), reason, "{pointer}");
    }
    challenge.expires_at = NOW + 121;
    assert_eq!(refusal("/expires_at", json!(NOW + 121), &challenge), HolderProofExpired);
}

#[test]
fn the_key_and_signature_are_checked_before_the_payload() {
    let scene = Scene::new();
    let refusal =
        |proof: &[u8]| verify_proof(proof, &scene.verified(), &challenge(&scene, NOW), NOW).unwrap_err();
    assert_eq!(refusal(&Envelope::seal(Kind::HolderProof, b"?", &key(9))).reason, KeyIdMismatch);
    let mut forged = Envelope::seal(Kind::HolderProof, b"?", &key(HOLDER_KEY));
    *forged.last_mut().unwrap() ^= 1;
    assert_eq!(refusal(&forged).reason, SignatureInvalid);
}

#[test]
fn a_holder_signs_only_for_its_own_token_and_audience() {
    let scene = Scene::new();
    let mut challenge = challenge(&scene, NOW);
    assert_eq!(prove(&scene.token(), &challenge, &key(9)).unwrap_err().reason, KeyIdMismatch);
    challenge.audience = "other".parse().unwrap();
    assert_eq!(prove(&scene.token(), &challenge, &key(HOLDER_KEY)).unwrap_err().reason, AudienceMismatch);
}
