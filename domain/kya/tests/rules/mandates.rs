use assize_kya::{Algorithm, Assurance, Options, SecretKey, Status::*};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::{assert_decides, fixture::*, report_on};

#[test]
fn each_rule_on_claims_decides_the_verdict() {
    for (pointer, value, check, status) in [
        ("action/type", json!("purchase.a.b"), "action_scope", Valid),
        ("action/type", json!("book"), "action_scope", Valid),
        ("action/type", json!("purchase"), "action_scope", Invalid),
        ("action/type", json!("purchase."), "action_scope", Invalid),
        ("action/type", json!("purchasex.y"), "action_scope", Invalid),
        ("action/type", json!("Book"), "action_scope", Invalid),
        ("mandate/scope", json!(["*"]), "action_scope", Invalid),
        ("mandate/scope", json!("book  purchase.a.* purchase.*"), "action_scope", Valid),
        ("action/amount", json!("100.000"), "action_amount", Valid),
        ("action/amount", json!("100.00000000000000000001"), "action_amount", Invalid),
        ("action/amount", json!(-1), "action_amount", Invalid),
        ("action/amount", json!("1,5"), "action_amount", Invalid),
        ("action/amount", Value::Null, "action_amount", Indeterminate),
        ("mandate/max_amount", Value::Null, "action_amount", Skipped),
        ("action/currency", json!("chf"), "action_currency", Invalid),
        ("action/counterparty", json!("shop2"), "action_counterparty", Invalid),
        ("mandate/counterparties", json!("shop rail"), "action_counterparty", Invalid),
        ("mandate/maxAmount", json!("100.0"), "mandate_claims", Valid),
        ("mandate/merchants", json!(["rail", "shop", "rail"]), "mandate_claims", Valid),
        ("mandate/limits", json!({"amount_max": 500}), "mandate_claims", Invalid),
        ("mandate/limits", json!({"amount_max": null}), "mandate_claims", Invalid),
        ("mandate/mandant", json!("other"), "mandate_claims", Invalid),
        ("mandate/sub", Value::Null, "mandate_claims", Indeterminate),
        ("mandate/scope", Value::Null, "mandate_claims", Indeterminate),
        ("mandate/jti", Value::Null, "mandate_claims", Indeterminate),
        ("mandate/nbf", json!(ACTED), "mandate_validity", Valid),
        ("mandate/nbf", json!(ACTED as f64 + 0.5), "mandate_validity", Invalid),
        ("mandate/iat", json!(ACTED + 1), "mandate_validity", Invalid),
        ("mandate/exp", json!(ACTED), "mandate_validity", Invalid),
        ("mandate/exp", json!(1e300), "mandate_validity", Valid),
        ("mandate/exp", json!("soon"), "mandate_validity", Invalid),
        ("entry/ts", json!("2023-11-14T23:11:00+01:00"), "mandate_validity", Invalid),
        ("decision/iat", Value::Null, "mandate_validity", Indeterminate),
        ("decision/decision", json!("permit"), "decision_binding", Valid),
        ("decision/decision", json!("maybe"), "decision_binding", Indeterminate),
        ("decision/dec", json!("deny"), "decision_binding", Invalid),
        ("decision/mandate_id", json!("m2"), "decision_binding", Invalid),
        ("decision/mandate_id", Value::Null, "decision_binding", Invalid),
        ("decision/sub", json!("other"), "decision_binding", Invalid),
        ("decision/sub", Value::Null, "decision_binding", Valid),
        ("decision/decision", json!("deny"), "chain_binding", Invalid),
        ("entry/agent", json!("other"), "chain_binding", Invalid),
        ("entry/mandate_id", json!("m2"), "chain_binding", Invalid),
        ("entry/receipt_id", json!("r2"), "chain_binding", Invalid),
        ("entry/action/amount", json!(41), "chain_binding", Invalid),
        ("entry/action/quantity", json!(2), "chain_binding", Invalid),
        ("entry/action/amount", json!("40.0"), "chain_binding", Valid),
        ("entry/decision_jti", json!("d2"), "chain_binding", Indeterminate),
        ("entry/seq", json!(1), "chain_integrity", Invalid),
        ("entry/ts", json!("2023-11-14T22:13:20"), "parse_schema", Invalid),
        ("entry/result", Value::Null, "parse_schema", Invalid),
    ] {
        println!("{pointer} = {value}");
        assert_decides(&Scene::new().with(pointer, value).report(), check, status);
    }
}

#[test]
fn every_alias_reads_like_its_claim() {
    for (part, aliases, check) in [
        ("mandate", "sub agent agent_id agentId", "mandate_claims"),
        ("mandate", "principal principal_id mandant on_behalf_of", "mandate_claims"),
        ("mandate", "scope actions allowed_actions action_types actionTypes", "action_scope"),
        (
            "mandate",
            "max_amount amount_max limits/amount_max limits/max_amount amount_limit maxAmount",
            "action_amount",
        ),
        ("mandate", "currency limits/currency", "action_currency"),
        ("mandate", "counterparties allowed_counterparties merchants counterparty", "action_counterparty"),
        ("decision", "mandate_id mandateId mid mandate", "decision_binding"),
        ("decision", "decision dec result", "decision_binding"),
        ("decision", "action act", "chain_binding"),
        ("decision", "receipt_id receiptId", "chain_binding"),
    ] {
        let (claim, others) = aliases.split_once(' ').unwrap();
        for alias in others.split(' ') {
            let scene = || Scene::new().with("mandate/limits", json!({}));
            let value = if part == "mandate" { scene().mandate } else { scene().decision }[claim].take();
            let renamed =
                scene().with(&format!("{part}/{claim}"), Value::Null).with(&format!("{part}/{alias}"), value);
            assert_decides(&renamed.report(), check, Valid);
            assert_eq!(
                scene().with(&format!("{part}/{alias}"), json!("7")).report().verdict(),
                Invalid,
                "{alias}"
            );
        }
    }
}

#[test]
fn a_denied_action_is_not_judged() {
    let denied = Scene::new()
        .with("action/amount", json!(999))
        .with("decision/decision", json!("deny"))
        .with("entry/result", json!("denied"));
    assert_decides(&denied.report(), "action_amount", Skipped);
}

#[test]
fn period_limits_are_shown_and_never_called_met() {
    let report = Scene::new().with("mandate/limits", json!({"per_month": 1.50})).report();
    assert_eq!(report.verdict(), Valid);
    assert!(report.facts().contains(&("period_limit", "limits.per_month=1.5 (not checked)".into())));
}

#[test]
fn the_algorithm_decides_between_invalid_and_unknown() {
    for (header, status) in [
        (json!({"alg": "none"}), Invalid),
        (json!({"alg": "HS256"}), Invalid),
        (json!({"alg": "ES256"}), Invalid),
        (json!({"alg": "ES256", "kid": "unknown", "crit": ["x"]}), Invalid),
        (json!({"alg": "ES256", "kid": "unknown"}), Indeterminate),
        (json!({"alg": "RS256"}), Indeterminate),
    ] {
        let mut parts = Scene::new().parts();
        let (_, rest) = parts["decision"].as_str().unwrap().split_once('.').unwrap();
        parts["decision"] = format!("{}.{rest}", BASE64_URL_SAFE_NO_PAD.encode(header.to_string())).into();
        assert_decides(&report_on(&pack_of(parts), &options()), "decision_signature", status);
    }
}

#[test]
fn enclosed_keys_and_did_keys_show_integrity_but_no_issuer() {
    let enclosed = Scene::new().pack();
    let mut named = Scene::new()
        .with("mandate/iss", issuer().public().did_key().into())
        .with("decision/iss", gate().public().did_key().into())
        .parts();
    named["keys"] = json!([]);
    for pack in [enclosed, pack_of(named)] {
        let report = report_on(&pack, &Options::at(at(CHECKED)));
        assert_decides(&report, "issuer_trust", Indeterminate);
        assert_eq!(report.assurance(), Assurance::A1);
    }
}

#[test]
fn a_passport_is_checked_like_a_mandate_and_names_its_agent() {
    let stranger = SecretKey::from_seed(Algorithm::EdDsa, &[9; 32]).unwrap();
    for (claims, key, check, status) in [
        (json!({"sub": "agent"}), issuer(), "passport", Valid),
        (json!({"sub": "other"}), issuer(), "passport", Invalid),
        (json!({"sub": "agent", "exp": ACTED}), issuer(), "passport", Invalid),
        (json!({}), issuer(), "passport", Indeterminate),
        (
            json!({"sub": "agent", "iss": stranger.public().did_key()}),
            stranger,
            "issuer_trust",
            Indeterminate,
        ),
    ] {
        let mut parts = Scene::new().parts();
        parts["passport"] = (sign(&claims, &key) + "~").into();
        assert_decides(&report_on(&pack_of(parts), &options()), check, status);
    }
}
