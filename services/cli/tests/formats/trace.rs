use assize_trace::{Call, Decision, Digest, SigningKey, encode_key};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::Desk;

const ISSUE: &str = "trace issue draft.json --context context.json --key issuer.key --now 1000";

/// Keys, a context, and a draft whose one component a delegated appraiser has signed.
fn prepared(issuer_name: &str) -> Desk {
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
    desk
}

#[test]
fn an_issued_token_and_its_proof_verify_until_they_expire() {
    let desk = prepared("verifier");
    let token = desk.output(ISSUE);
    desk.write("token", &token);
    let challenge = json!({
        "nonce": "A".repeat(43), "audience": "gate", "session_id": "s1", "action_digest": Digest::of(b"buy"),
        "challenge_issued_at": 1000, "challenge_expires_at": 1030,
    });
    desk.write("challenge.json", challenge);
    let proof = desk.json("trace prove token --challenge challenge.json --key holder.key");
    let context: serde_json::Value = desk.read("context.json").parse().unwrap();
    let ask_at = |now| {
        desk.write("request", json!({"context": context, "now": now, "envelope_b64": token, "proof": proof}))
    };

    ask_at(1000);
    let expected = json!({"token": "valid", "composite_status": "affirming", "proof": "valid"});
    assert_eq!(desk.json("trace verify request --json"), expected);
    ask_at(1030);
    desk.assert_fails("trace verify request", 1, "proof: holder_proof_expired");
    assert!(desk.run("trace verify request --json").stderr.contains("outside its challenge's"));
    ask_at(1100);
    desk.assert_fails("trace verify request --json", 1, r#""token": "token_expired_or_future""#);
    desk.assert_fails(
        "trace prove token --challenge challenge.json --key lab.key",
        2,
        "not the token's holder",
    );
}

#[test]
fn a_key_file_is_private_never_overwritten_and_read_as_people_save_it() {
    let desk = prepared("verifier");
    assert_eq!(desk.mode("issuer.key"), 0o600);
    let token = desk.output(ISSUE);
    desk.assert_fails("trace keygen --out issuer.key", 2, "exists");
    desk.write("issuer.key", format!("\u{feff}0x{}\r\n", desk.read("issuer.key").trim().to_uppercase()));
    assert_eq!(desk.output(ISSUE), token);
    desk.write("issuer.key", "abc");
    desk.assert_fails(ISSUE, 2, "issuer.key is not a secret key: expected 64 hex digits");
}

#[test]
fn inspecting_a_token_cannot_drive_the_terminal() {
    let name = "a\u{1b}[2J\u{9b}\u{202e}z";
    let desk = prepared(name);
    desk.write("token", desk.output(ISSUE));
    assert!(!desk.output("trace inspect token").contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    assert_eq!(desk.json("trace inspect token")["unverified_payload"]["iss"], name);
}

#[test]
fn a_receipt_chain_shows_gaps_and_a_cut_end() {
    let key = SigningKey::from_bytes(&[1; 32]);
    let (mut head, mut lines) = (None, Vec::new());
    for call_id in ["1", "2", "3"] {
        let call = Call {
            gateway: "gate".parse().unwrap(),
            session_id: "s1".parse().unwrap(),
            call_id: call_id.parse().unwrap(),
            action_digest: Digest::of(b"buy"),
            policy_digest: Digest::of(b"policy"),
            token: None,
        };
        let receipt =
            call.sign_receipt(Decision::Deny, "no_token".parse().unwrap(), head, &key, 1000).unwrap();
        head = Some(Digest::of(&receipt));
        lines.push(BASE64_STANDARD.encode(receipt));
    }
    let desk = Desk::new();
    let check =
        format!("trace receipts log --gateway {} --head {}", encode_key(&key.verifying_key()), head.unwrap());
    desk.write("log", lines.join("\r\n") + "\r\n\r\n");
    assert!(desk.output(&check).starts_with("valid: 3 receipts"));
    desk.write("log", format!("{}\n{}", lines[0], lines[2]));
    desk.assert_fails(&check, 1, "broken at line 2");
    desk.write("log", lines[..2].join("\n"));
    desk.assert_fails(&check, 1, "the chain ends at");
    desk.write("log", "");
    desk.assert_fails(&check, 2, "holds no receipts");
}
