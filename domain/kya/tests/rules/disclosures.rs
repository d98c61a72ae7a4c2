use assize_kya::{SdJwt, SecretKey, Status::*, issue_mandate, withhold};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::DecodingKey;
use sd_jwt_rs::{SDJWTSerializationFormat, SDJWTVerifier};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{assert_decides, fixture::*, report_on};

fn pointers(list: &str) -> Vec<String> {
    list.split_whitespace().map(Into::into).collect()
}

fn nested_scene() -> Scene {
    Scene::new().with("mandate/currency", Value::Null).with("mandate/limits", json!({"currency": "CHF"}))
}

fn issued(key: &SecretKey) -> String {
    let disclosable =
        pointers("/principal /max_amount /limits /limits/currency /counterparties/0 /counterparties/1");
    issue_mandate(&nested_scene().mandate, &disclosable, key, &[3; 32]).unwrap()
}

#[test]
fn an_independent_library_accepts_our_mandates() {
    for key in [issuer(), gate()] {
        let public = DecodingKey::from_jwk(&serde_json::from_value(key.public_jwk()).unwrap()).unwrap();
        let partial = nested_scene()
            .with("mandate/principal", Value::Null)
            .with("mandate/counterparties", json!(["shop"]));
        let shown = withhold(&issued(&key), &pointers("/principal /counterparties/1")).unwrap();
        for (token, expected) in [(issued(&key), nested_scene().mandate), (shown, partial.mandate)] {
            assert_eq!(Value::from(SdJwt::parse(&token).unwrap().disclose().claims), expected);
            let public = public.clone();
            let resolver = Box::new(move |_: &str, _: &_| public.clone());
            let theirs = SDJWTVerifier::new(token, resolver, None, None, SDJWTSerializationFormat::Compact);
            assert_eq!(theirs.unwrap().verified_claims, expected);
        }
    }
}

#[test]
fn a_withheld_constraint_cannot_be_called_met() {
    for (withheld, check, status) in [
        ("/principal /counterparties/1", "action_counterparty", Valid),
        ("/counterparties/0", "action_counterparty", Indeterminate),
        ("/max_amount", "action_amount", Indeterminate),
        ("/limits/currency", "action_currency", Indeterminate),
        ("/limits", "action_currency", Indeterminate),
    ] {
        let mut parts = nested_scene().parts();
        parts["mandate"] = withhold(&issued(&issuer()), &pointers(withheld)).unwrap().into();
        assert_decides(&report_on(&pack_of(parts), &options()), check, status);
    }
    assert!(
        withhold(&issued(&issuer()), &pointers("/sub")).unwrap_err().to_string().contains("not a disclosure")
    );
}

#[test]
fn an_unfit_mandate_is_not_issued() {
    for (pointer, value, disclosable, cause) in [
        ("mandate/note", json!(1), "/exp", "must always be shown"),
        ("mandate/note", json!(1), "/status/status_list", "must always be shown"),
        ("mandate/note", json!(1), "/absent", "no claim is at"),
        ("mandate/note", json!(1), "/principal /_sd", "no claim is at"),
        ("mandate/note", json!(1), "principal", "not a JSON pointer"),
        ("mandate/note", json!({"_sd": []}), "", "reserved"),
        ("mandate/max_amount", json!(1_000_000_000_000_000_001_u64), "", "write it as a string"),
        ("mandate/maxAmount", json!(5), "", "differ"),
        ("mandate/vct", Value::Null, "", "vct"),
    ] {
        let claims = Scene::new().with(pointer, value).mandate;
        let error =
            issue_mandate(&claims, &pointers(disclosable), &issuer(), &[3; 32]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// A disclosure and its digest.
fn disclosure(contents: Value) -> (String, String) {
    let encoded = BASE64_URL_SAFE_NO_PAD.encode(contents.to_string());
    let digest = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&encoded));
    (encoded, digest)
}

fn fault_of(claims: Value, appended: &str) -> String {
    SdJwt::parse(&(sign(&claims, &issuer()) + appended)).unwrap().disclose().fault.unwrap().to_string()
}

#[test]
fn every_breach_of_the_rfc_is_a_fault() {
    let (claim, of_claim) = disclosure(json!(["salt", "a", 1]));
    let (element, of_element) = disclosure(json!(["salt", 1]));
    let (reserved, of_reserved) = disclosure(json!(["salt", "...", 1]));
    for (claims, appended, cause) in [
        (json!({}), String::new(), "must end with ~"),
        (json!({"_sd": [of_claim]}), format!("~{claim}"), "must end with ~"),
        (json!({}), format!("~{claim}~"), "no digest refers"),
        (json!({"_sd": [of_claim]}), format!("~{claim}~{claim}~"), "disclosure is repeated"),
        (json!({"_sd": [of_claim], "b": {"_sd": [of_claim]}}), "~".into(), "digest is repeated"),
        (json!({"_sd": [of_claim], "a": 2}), format!("~{claim}~"), "reserved or taken"),
        (json!({"_sd": [of_reserved]}), format!("~{reserved}~"), "reserved or taken"),
        (json!({"_sd": [of_element]}), format!("~{element}~"), "not [salt, name, value]"),
        (json!({"b": [{"...": of_claim}]}), format!("~{claim}~"), "not [salt, value]"),
        (json!({"_sd": "x"}), "~".into(), "not a list"),
        (json!({"_sd_alg": "md5"}), "~".into(), "_sd_alg"),
    ] {
        let fault = fault_of(claims, &appended);
        assert!(fault.contains(cause), "{fault} is not {cause}");
    }
}

#[test]
fn disclosures_cannot_nest_without_end() {
    let (mut claims, mut appended) = (json!({}), "~".to_owned());
    for _ in 0..5000 {
        let (encoded, digest) = disclosure(json!(["salt", "inner", claims]));
        claims = json!({"_sd": [digest]});
        appended += &(encoded + "~");
    }
    assert!(fault_of(claims, &appended).contains("deeper than 100"));
}
