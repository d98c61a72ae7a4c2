use assize_kya::{
    Anchor, Assurance, Options, Status::*, Target, TimestampRequest, TimestampToken, attach_stamp, imprint_of,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    assert_decides,
    authority::{Authority, ECDSA},
    fixture::*,
    report_on,
};

impl Authority {
    fn token(&self, document: &Value, target: Target) -> Vec<u8> {
        let request = TimestampRequest { imprint: imprint_of(document, target).unwrap(), nonce: u64::MAX };
        request.read_reply(&self.reply(&request.to_der())).unwrap()
    }

    fn stamped(&self, mut document: Value, targets: &[Target]) -> Value {
        for &target in targets {
            let token = self.token(&document, target);
            attach_stamp(&mut document, target, &token).unwrap();
        }
        document
    }

    fn trusting(&self, certificate: &str) -> Options {
        Options { tsa_anchors: Anchor::from_pem(&self.text(certificate)).unwrap(), ..options() }
    }

    /// A token's TSTInfo, edited and signed again by `openssl cms`, which enforces none of a TSA's rules.
    fn resigned(&self, token: &[u8], flags: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        self.write("token", token);
        let mut info = self.openssl("cms -verify -noverify -inform DER -in token -binary");
        edit(&mut info);
        self.write("info", &info);
        self.openssl(&format!(
            "cms -sign -binary -nodetach -in info -econtent_type 1.2.840.113549.1.9.16.1.4 -outform DER \
             -signer signer.pem -inkey signer.key -certfile intermediate.pem {flags}"
        ))
    }
}

fn with_stamp(target: &str, token: &[u8]) -> Value {
    let mut pack = Scene::new().pack();
    pack["timestamps"] = json!([{"target": target, "token": BASE64_STANDARD.encode(token)}]);
    pack
}

/// Where the year of genTime starts: after the tag and length of the first GeneralizedTime.
fn year_offset(der: &[u8]) -> usize {
    der.windows(4).position(|bytes| bytes == b"\x18\x0f20").unwrap() + 2
}

#[test]
fn stamps_from_openssl_verify_with_rsa_and_ecdsa() {
    for (key, settings) in [
        ("rsa:2048", "ess_cert_id_alg = sha1"),
        (ECDSA, "ess_cert_id_alg = sha256\nclock_precision_digits = 6"),
        (
            "ec -pkeyopt ec_paramgen_curve:P-384",
            "ess_cert_id_alg = sha512\nsigner_digest = sha384\naccuracy = secs:1",
        ),
    ] {
        let authority = Authority::new(key, settings);
        let pack = authority.stamped(Scene::new().pack(), &[Target::Manifest]);
        for anchor in ["root.pem", "intermediate.pem", "signer.pem"] {
            let report = report_on(&pack, &authority.trusting(anchor));
            assert_decides(&report, "timestamp_trust", Valid);
            assert_eq!((report.assurance(), report.next_step()), (Assurance::A4, None));
        }
    }
}

#[test]
fn only_the_manifest_or_both_decision_and_head_cover_a_pack() {
    let authority = Authority::new(ECDSA, "");
    for (targets, level) in [
        (&[Target::Decision][..], Assurance::A3),
        (&[Target::ChainHead], Assurance::A3),
        (&[Target::Decision, Target::Entry(1)], Assurance::A3),
        (&[Target::Decision, Target::Entry(2)], Assurance::A4),
        (&[Target::Decision, Target::ChainHead], Assurance::A4),
    ] {
        let pack = authority.stamped(Scene::new().pack(), targets);
        assert_eq!(report_on(&pack, &authority.trusting("root.pem")).assurance(), level, "{targets:?}");
    }
    let mut parts = Scene::new().parts();
    parts["chain"] = authority.stamped(parts["chain"].take(), &[Target::ChainHead]);
    let bare = report_on(&parts["chain"], &authority.trusting("root.pem"));
    assert_decides(&bare, "timestamp_trust", Valid);
    assert_eq!(bare.assurance(), Assurance::A1);
    let pack = authority.stamped(pack_of(parts), &[Target::Decision]);
    assert_eq!(report_on(&pack, &authority.trusting("root.pem")).assurance(), Assurance::A4);
}

#[test]
fn a_stamp_needs_its_target_an_anchor_and_a_past_date() {
    let authority = Authority::new(ECDSA, "certs = both.pem");
    authority
        .write("both.pem", (authority.text("intermediate.pem") + &authority.text("root.pem")).as_bytes());
    let (trusting, token) =
        (authority.trusting("root.pem"), authority.token(&Scene::new().pack(), Target::Manifest));
    for target in ["decision", "entry:3", "elsewhere"] {
        assert_decides(&report_on(&with_stamp(target, &token), &trusting), "timestamp_binding", Invalid);
    }
    assert_decides(&report_on(&with_stamp("manifest", &token[1..]), &trusting), "timestamp_binding", Invalid);
    let namesake = Authority::new(ECDSA, "").trusting("root.pem");
    for options in [options(), namesake, Options { at: at(ACTED), ..trusting }] {
        assert_decides(
            &report_on(&with_stamp("manifest", &token), &options),
            "timestamp_trust",
            Indeterminate,
        );
    }
}

#[test]
fn a_forged_or_unfit_signer_is_invalid() {
    let authority = Authority::new("rsa:2048", "");
    let token = authority.token(&Scene::new().pack(), Target::Manifest);
    let trust_in = |token: &[u8]| {
        let finding = TimestampToken::parse(token)
            .unwrap()
            .check_trust(&authority.trusting("root.pem").tsa_anchors, at(CHECKED));
        format!("{}: {}", finding.status, finding.detail.unwrap_or_default())
    };
    let flipped = |index: usize| [&token[..index], &[token[index] ^ 1], &token[index + 1..]].concat();
    let resigned = |flags| authority.resigned(&token, flags, |_| {});
    let backdated = authority.resigned(&token, "-cades", |info| {
        let year = year_offset(info);
        info[year..year + 4].copy_from_slice(b"2001");
    });
    for (token, expected) in [
        (resigned("-cades -keyid -keyopt rsa_padding_mode:pss -keyopt rsa_pss_saltlen:digest"), "VALID"),
        (flipped(token.len() - 1), "INVALID: the TSA's signature does not verify"),
        (flipped(year_offset(&token) + 13), "INVALID: the signature is over another TSTInfo"),
        (resigned(""), "INVALID: it has no signing-certificate attribute"),
        (backdated, "INVALID: the TSA's certificate was not valid at 2001"),
        (resigned("-cades -md sha1"), "INDETERMINATE: the TSA's signature algorithm"),
    ] {
        assert!(trust_in(&token).starts_with(expected), "{} is not {expected}", trust_in(&token));
    }
    authority.certify("signer", "intermediate", "ca");
    assert!(trust_in(&resigned("-cades")).starts_with("INVALID: the TSA's certificate lacks"));
}

#[test]
fn another_certificate_for_the_same_key_is_not_the_signers() {
    let authority = Authority::new(ECDSA, "");
    let token = authority.token(&Scene::new().pack(), Target::Manifest);
    let pack = with_stamp("manifest", &authority.resigned(&token, "-cades -keyid -nocerts", |_| {}));
    assert_decides(&report_on(&pack, &authority.trusting("root.pem")), "timestamp_trust", Indeterminate);
    assert_decides(&report_on(&pack, &authority.trusting("signer.pem")), "timestamp_trust", Valid);
    authority.certify("signer", "intermediate", "signer");
    let report = report_on(&pack, &authority.trusting("signer.pem"));
    assert_decides(&report, "timestamp_trust", Invalid);
    assert!(report.to_json().to_string().contains("names another certificate"));
}

#[test]
fn an_expired_mandate_needs_a_cover_dated_before_its_expiry() {
    let authority = Authority::new(ECDSA, "");
    let expiring = |second: i64| Scene::new().with("mandate/exp", json!(second)).pack();
    let validity =
        |pack: &Value| report_on(pack, &authority.trusting("root.pem")).status_of("mandate_validity");
    assert_eq!(validity(&expiring(CHECKED)), Some(Indeterminate));
    let by_stranger = Authority::new(ECDSA, "").stamped(expiring(CHECKED), &[Target::Manifest]);
    assert_eq!(validity(&by_stranger), Some(Indeterminate));
    assert_eq!(validity(&authority.stamped(expiring(CHECKED), &[Target::Manifest])), Some(Valid));
    assert_eq!(validity(&authority.stamped(expiring(ACTED + 1), &[Target::Manifest])), Some(Indeterminate));
}

#[test]
fn a_reply_must_answer_its_own_request() {
    let request = TimestampRequest { imprint: [1; 32], nonce: 7 };
    let reply = Authority::new(ECDSA, "").reply(&request.to_der());
    let refusal = Authority::new(ECDSA, "digests = sha512").reply(&request.to_der());
    for (request, reply, cause) in [
        (TimestampRequest { nonce: 8, ..request }, &reply[..], "nonce"),
        (TimestampRequest { imprint: [2; 32], ..request }, &reply, "imprint"),
        (request, &refusal, "refused with status 2"),
        (request, b"<html>", "TimeStampResp"),
    ] {
        let error = request.read_reply(reply).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
