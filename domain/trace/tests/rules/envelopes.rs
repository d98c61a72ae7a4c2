use assize_trace::{Envelope, Kind, MAX_ENVELOPE_BYTES, Reason::*};
use serde_json::json;

use crate::{fixture::*, payload_of};

#[test]
fn each_fault_of_an_envelope_has_its_code() {
    let scene = Scene::new();
    let token = scene.token();
    let spliced =
        |at: usize, length: usize, with: &[u8]| [&token[..at], with, &token[at + length..]].concat();
    let unprotected = 4 + usize::from(token[3]);
    let cases = [
        (vec![0; MAX_ENVELOPE_BYTES + 1], EnvelopeSize),
        (vec![0; MAX_ENVELOPE_BYTES], NoncanonicalCbor),
        (vec![], MalformedEnvelope),
        (token[..token.len() - 1].to_vec(), MalformedEnvelope),
        (spliced(token.len(), 0, &[0]), NoncanonicalCbor),
        (spliced(0, 1, &[0xd8, 18]), NoncanonicalCbor),
        (spliced(0, 1, &[]), EnvelopeTag),
        (spliced(0, 1, &[0xd1]), EnvelopeTag),
        (vec![0xd2, 0x80], EnvelopeStructure),
        (spliced(unprotected, 1, &[0xa1, 1, 0x32]), EnvelopeStructure),
        (spliced(2, unprotected - 2, &[0x40]), MalformedEnvelope),
        // Label 9 in place of 1 puts the protected map out of order.
        (spliced(5, 1, &[9]), NoncanonicalCbor),
        // Algorithm -8 in place of -19.
        (spliced(6, 1, &[0x27]), ProtectedHeaders),
        (spliced(token.len() - 65, 2, &[63]), ProtectedHeaders),
        (Envelope::seal(Kind::HolderProof, b"{}", &key(ISSUER_KEY)), ProtectedHeaders),
        (spliced(token.len() - 64, 1, &[!token[token.len() - 64]]), SignatureInvalid),
    ];
    for (index, (bytes, reason)) in cases.into_iter().enumerate() {
        assert_eq!(scene.verify(&bytes), Err(reason), "case {index}");
    }
}

#[test]
fn an_unknown_profile_cannot_be_inspected() {
    let mut token = Scene::new().token();
    assert_eq!(Envelope::open_any(&token).unwrap().kind, Kind::VerifierToken);
    let version = 3 + usize::from(token[3]);
    token[version] = b'2';
    assert_eq!(Envelope::open_any(&token).unwrap_err().reason, ProfileUnsupported);
}

#[test]
fn json_faults_outrank_schema_faults_and_the_signature() {
    let scene = Scene::new();
    let good = String::from_utf8(assize_json::canonical(&payload_of(&scene.token()))).unwrap();
    let cases = [
        ("{\"a\":1,\"a\":1".to_owned(), MalformedPayload),
        ("{ \"a\":1,\"a\":1}".to_owned(), DuplicateJsonKey),
        (good.replace("\"jti\":", "\"jti\":\"x\",\"jti\":"), DuplicateJsonKey),
        ("{\"b\":1,\"a\":1}".to_owned(), NoncanonicalPayload),
        (format!("{good}\n"), NoncanonicalPayload),
        (good.replace("token-1", "token\\u002d1"), NoncanonicalPayload),
        (good.replace("1800000000", "1800000000.0"), NoncanonicalPayload),
        (good.replace("1800000000", "9007199254740993"), NoncanonicalPayload),
        ("{}".to_owned(), MalformedPayload),
    ];
    for (payload, reason) in cases {
        let token = Envelope::seal(Kind::VerifierToken, payload.as_bytes(), &key(99));
        assert_eq!(scene.verify(&token), Err(reason), "{payload}");
    }
}

#[test]
fn the_schema_is_closed_and_coerces_nothing() {
    let edits = [
        ("/extra", json!(1)),
        ("/cnf/d", json!("secret")),
        ("/cnf", json!(["Ed25519", "OKP", public(HOLDER_KEY)])),
        ("/profile", json!(Kind::HolderProof.profile())),
        ("/iat", json!("1800000000")),
        ("/iat", json!(1.5)),
        ("/iat", json!(-1)),
        ("/exp", json!(1_i64 << 53)),
        ("/aud", json!("*")),
        ("/jti", json!("a".repeat(256))),
        ("/iss", json!("")),
        ("/manifest/version", json!("0.3")),
        ("/manifest/digest", json!(format!("sha256:{}", "A".repeat(64)))),
        ("/components/0/appraisal", json!(null)),
        ("/components/0/status", json!({"affirming": null})),
        ("/components/0/reasons", json!(vec!["r"; 17])),
    ];
    Scene::new().assert_edits_refused(edits.map(|(pointer, value)| (pointer, value, MalformedPayload)));
}
