use assize_kya::{Assurance, Chain, Parts, Status::*, build_pack, issue_mandate, sign_decision, verify};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{assert_decides, fixture::*, report_on, set};

fn produced(scene: &Scene) -> Parts {
    let decision = sign_decision(&scene.decision, &gate()).unwrap();
    let mut earlier = scene.decision.clone();
    earlier["jti"] = json!("d0");
    let earlier = sign_decision(&earlier, &gate()).unwrap();
    let mut chain = Chain::default();
    chain.append(&earlier, "executed", at(ACTED)).unwrap();
    chain.append(&decision, "executed", at(ACTED)).unwrap();
    Parts {
        mandate: issue_mandate(&scene.mandate, &["/principal".into()], &issuer(), &[3; 32]).unwrap(),
        passport: None,
        decision,
        chain,
        status_lists: vec![status_list(0, ACTED)],
        keys: vec![issuer().public_jwk()],
    }
}

#[test]
fn a_breach_can_be_packed_but_strangers_and_secrets_cannot() {
    let breach = build_pack(produced(&Scene::new().with("action/amount", json!(101))), at(ACTED)).unwrap();
    assert_decides(&report_on(&breach, &options()), "action_amount", Invalid);
    let mismatched = produced(&Scene::new().with("mandate/jti", json!("m2")));
    assert!(build_pack(mismatched, at(ACTED)).unwrap_err().to_string().contains("another mandate"));
    let leaking = Parts { keys: vec![issuer().secret_jwk()], ..produced(&Scene::new()) };
    assert!(build_pack(leaking, at(ACTED)).unwrap_err().to_string().contains("secret key"));
}

#[test]
fn a_chain_takes_no_executed_deny_and_no_broken_past() {
    let deny =
        sign_decision(&Scene::new().with("decision/decision", json!("deny")).decision, &gate()).unwrap();
    let mut stored = Scene::new().parts()["chain"].take();
    let mut chain = Chain::from_json(stored.clone()).unwrap();
    assert!(chain.append(&deny, "executed", at(ACTED)).is_err());
    assert_eq!(chain.append(&deny, "denied", at(ACTED)).unwrap()["seq"], 3);
    stored["entries"][0]["result"] = json!("failed");
    assert!(Chain::from_json(stored).unwrap_err().to_string().contains("entry 1"));
}

#[test]
fn a_chain_shows_edits_removals_and_reordering() {
    let chain = Scene { length: 3, ..Scene::new() }.parts()["chain"].take();
    let [first, second, third] = [0, 1, 2].map(|index| &chain["entries"][index]);
    let rehashed = |entry: &Value, name, value| {
        let mut entry = entry.clone();
        set(&mut entry, name, value);
        set(&mut entry, "/entry_hash", Value::Null);
        entry["entry_hash"] = hash(&entry);
        entry
    };
    for (entries, status) in [
        (json!([first, second]), Valid),
        (json!([rehashed(first, "/prev_hash", json!("0".repeat(64)))]), Valid),
        (json!([rehashed(first, "/seq", Value::Null)]), Valid),
        (json!([first, rehashed(second, "/seq", Value::Null)]), Invalid),
        (json!([rehashed(first, "/result", json!("failed")), second]), Invalid),
        (json!([second, third]), Invalid),
        (json!([first, third]), Invalid),
        (json!([first, third, second]), Invalid),
    ] {
        let report = report_on(&json!({"kind": "kya-chain/1", "entries": entries}), &options());
        assert_decides(&report, "chain_integrity", status);
        assert!(report.assurance() <= Assurance::A1);
    }
}

#[test]
fn a_misshapen_pack_still_gets_every_check() {
    for (pointer, value, status) in [
        ("/kind", json!("kya-pack/2"), Indeterminate),
        ("/kind", Value::Null, Invalid),
        ("/created", json!(1), Invalid),
        ("/manifest/alg", json!("md5"), Invalid),
        ("/timestamps", json!([1]), Invalid),
        ("/parts/decision", Value::Null, Invalid),
        ("/parts/chain/entries", json!([]), Invalid),
    ] {
        let mut pack = Scene::new().pack();
        set(&mut pack, pointer, value);
        let report = report_on(&pack, &options());
        assert_decides(&report, "parse_schema", status);
        assert_eq!((report.checks.len(), report.assurance()), (19, Assurance::A0));
        assert_eq!(
            report.status_of("mandate_signature"),
            Some(if pointer == "/kind" { Skipped } else { Valid })
        );
    }
    let repeated = Scene::new().pack().to_string().replacen('{', r#"{"kind":"kya-pack/1","#, 1);
    assert_decides(&verify(repeated.as_bytes(), &options()), "parse_schema", Invalid);
    let mut crowded = Scene::new().parts();
    crowded["keys"] = json!(vec![issuer().public_jwk(); 65]);
    assert_decides(&report_on(&pack_of(crowded), &options()), "parse_schema", Indeterminate);
}

/// JSON as another library might write it: members reversed, and whole numbers with a fraction.
fn respelled(value: &Value) -> String {
    match value {
        Value::Object(members) => {
            let lines: Vec<_> = members
                .iter()
                .rev()
                .map(|(name, value)| format!("\"{name}\" : {}", respelled(value)))
                .collect();
            format!("{{\r\n\t{}\r\n}}", lines.join(",\r\n\t"))
        }
        Value::Array(items) => format!("[ {} ]", items.iter().map(respelled).collect::<Vec<_>>().join(", ")),
        Value::Number(number) => format!("{number}.0"),
        other => other.to_string().replace('/', "\\/").replace('ü', "\\u00FC"),
    }
}

#[test]
fn a_pack_saved_again_gives_the_same_checks() {
    let pack = Scene::new().with("entry/note", json!("Zürich")).pack();
    let original = report_on(&pack, &options());
    assert_eq!(original.assurance(), Assurance::A3);
    let utf16 = format!("\u{feff}{pack}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{feff}{pack:#}\n").into_bytes(), respelled(&pack).into_bytes(), utf16] {
        assert_eq!(verify(&saved, &options()).checks, original.checks);
    }
}

#[test]
fn a_report_carries_its_own_digest_and_ignores_the_order_of_options() {
    let (pack, mut reversed) = (Scene::new().pack(), options());
    reversed.trusted_keys.reverse();
    let mut report = report_on(&pack, &options()).to_json();
    assert_eq!(report, report_on(&pack, &reversed).to_json());
    assert_eq!(report["checkedAt"], "2096-10-02T07:06:40.000Z");
    let mut thumbprints = [issuer(), gate()].map(|key| key.public_jwk()["kid"].as_str().unwrap().to_owned());
    thumbprints.sort();
    assert_eq!(
        report["options"]["digest"],
        hash(&json!({"trustedKeys": thumbprints, "statusLists": [], "tsaAnchors": []}))
    );
    let digest = report.as_object_mut().unwrap().remove("reportDigest");
    assert_eq!(digest, Some(hash(&report)));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_produced_pack_verifies_until_a_byte_of_its_parts_changes(
        cents in 0..20_000_u32,
        party in prop::collection::vec(any::<char>(), 0..20).prop_map(String::from_iter),
        place: Index,
    ) {
        let scene = Scene::new()
            .with("action/amount", json!(f64::from(cents) / 100.0))
            .with("action/counterparty", json!(party))
            .with("mandate/counterparties", json!([party]));
        let pack = build_pack(produced(&scene), at(ACTED)).unwrap();
        prop_assert_eq!(report_on(&pack, &options()).verdict(), if cents <= 10_000 { Valid } else { Invalid });

        let (mut bytes, parts) = (assize_json::canonical(&pack), assize_json::canonical(&pack["parts"]));
        let start = bytes.windows(parts.len()).position(|window| window == parts).unwrap();
        bytes[start + place.index(parts.len())] ^= 1;
        prop_assert_eq!(verify(&bytes, &options()).verdict(), Invalid);
    }
}
