//! What the TRACE commands work on.

use assize_trace::{Call, Decision, Digest, SigningKey, encode_key};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::desk::Desk;

pub const ISSUE: &str = "trace issue draft.json --context context.json --key issuer.key --now 1000";

/// Keys, a context, a challenge, and a draft whose one component a delegated appraiser has signed.
pub fn prepared(issuer_name: &str) -> Desk {
    let desk = Desk::new();
    let [issuer, holder, lab] =
        ["issuer", "holder", "lab"].map(|name| desk.output(&format!("trace keygen --out {name}.key")));
    let digest = Digest::of(b"anything");
    let context = json!({
        "audience": "gate", "subject": "agent", "instance": "one", "status": "active",
        "manifest_b64": "AA==", "manifest_id": "manifest", "manifest_valid_until": 2000,
        "question_digest": digest, "policy": {"id": "policy", "version": "1", "digest": digest},
        "requirements": {"bindings": [], "allow_warnings": false, "components": [{
            "component_id": "code", "component_type": "code", "required": true, "maximum_age_seconds": 100,
            "accepted_profiles": ["build"], "accepted_authorities": ["lab"],
        }]},
        "trusted_issuers": [{"issuer": issuer_name, "public_b64url": issuer, "valid_from": 0, "valid_until": 2000}],
        "trusted_appraisers": [{
            "authority": "lab", "public_b64url": lab, "profiles": ["build"], "component_types": ["code"],
            "valid_from": 0, "valid_until": 2000,
        }],
    });
    let component = json!({
        "component_id": "code", "component_type": "code", "profile": "build", "authority": "lab",
        "instance": "one", "status": "affirming", "appraised_at": 1000, "fresh_until": 1100, "reasons": [],
        "evidence_refs": [{"profile": "build", "media_type": "text/plain", "digest": digest}],
    });
    desk.write("context.json", context);
    desk.write("component.json", component);
    let appraised = desk.json("trace appraise component.json --key lab.key");
    let draft = json!({"iss": issuer_name, "jti": "t1", "holder_b64url": holder, "components": [appraised]});
    desk.write("draft.json", draft);
    let challenge = json!({
        "nonce": "A".repeat(43), "audience": "gate", "session_id": "s1", "action_digest": Digest::of(b"buy"),
        "challenge_issued_at": 1000, "challenge_expires_at": 1030,
    });
    desk.write("challenge.json", challenge);
    desk
}

/// The lines of a chain of receipts, and the command that checks them in the file `log`.
pub fn receipts(count: usize) -> (Vec<String>, String) {
    let key = SigningKey::from_bytes(&[1; 32]);
    let (mut head, mut lines) = (None, Vec::new());
    for call_id in 1..=count {
        let call = Call {
            gateway: "gate".parse().unwrap(),
            session_id: "s1".parse().unwrap(),
            call_id: call_id.to_string().parse().unwrap(),
            action_digest: Digest::of(b"buy"),
            policy_digest: Digest::of(b"policy"),
            token: None,
        };
        let receipt =
            call.sign_receipt(Decision::Deny, "no_token".parse().unwrap(), head, &key, 1000).unwrap();
        head = Some(Digest::of(&receipt));
        lines.push(BASE64_STANDARD.encode(receipt));
    }
    let check =
        format!("trace receipts log --gateway {} --head {}", encode_key(&key.verifying_key()), head.unwrap());
    (lines, check)
}
