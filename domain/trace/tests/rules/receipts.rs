use assize_trace::{
    Call, Decision, Digest, Envelope, Kind, Reason, ReceiptChain, ReceiptError, VerifiedToken, verify_receipt,
};
use serde_json::json;

use crate::{fixture::*, payload_of};

const GATE_KEY: u8 = 4;

fn receipt(
    call_id: &str,
    decision: Decision,
    token: Option<&VerifiedToken>,
    previous: Option<&[u8]>,
) -> Result<Vec<u8>, ReceiptError> {
    let call = Call {
        gateway: "gate".parse().unwrap(),
        session_id: "session-1".parse().unwrap(),
        call_id: call_id.parse().unwrap(),
        action_digest: Digest::of(b"action"),
        policy_digest: Digest::of(b"policy"),
        token,
    };
    call.sign_receipt(decision, "policy".parse().unwrap(), previous.map(Digest::of), &key(GATE_KEY), NOW)
}

#[test]
fn a_chain_takes_each_call_once_and_in_order() {
    let token = Scene::new().verified();
    let first = receipt("1", Decision::Allow, Some(&token), None).unwrap();
    let second = receipt("2", Decision::Deny, None, Some(&first)).unwrap();
    let repeat = receipt("1", Decision::Deny, None, Some(&second)).unwrap();
    let mut chain = ReceiptChain::new(key(GATE_KEY).verifying_key());
    assert_eq!(chain.push(&second), Err(ReceiptError::BrokenLink));
    assert!(chain.push(&first).unwrap().is_for(&token));
    assert_eq!(chain.push(&repeat), Err(ReceiptError::BrokenLink));
    assert!(!chain.push(&second).unwrap().is_for(&token));
    assert!(matches!(chain.push(&repeat), Err(ReceiptError::RepeatedCall { .. })));
    assert_eq!(chain.head(), Some(Digest::of(&second)));
}

#[test]
fn only_a_deny_may_lack_a_token() {
    assert_eq!(receipt("1", Decision::Allow, None, None), Err(ReceiptError::AllowWithoutToken));
    let mut payload = payload_of(&receipt("1", Decision::Deny, None, None).unwrap());
    assert_eq!(payload["trace_jti"], "absent");
    assert_eq!(payload.get("previous_receipt_hash"), Some(&json!(null)));
    payload["decision"] = json!("allow");
    let forged = Envelope::seal(Kind::DecisionReceipt, &assize_json::canonical(&payload), &key(GATE_KEY));
    assert_eq!(verify_receipt(&forged, &key(GATE_KEY).verifying_key()), Err(ReceiptError::AllowWithoutToken));
}

#[test]
fn a_receipt_is_canonical_and_verifies_only_under_its_gateways_key() {
    let bytes = receipt("1", Decision::Deny, None, None).unwrap();
    assert_eq!(Envelope::open_any(&bytes).unwrap().payload, assize_json::canonical(&payload_of(&bytes)));
    let refusal = ReceiptError::Refused(Reason::KeyIdMismatch.into());
    assert_eq!(verify_receipt(&bytes, &key(9).verifying_key()), Err(refusal));
}
