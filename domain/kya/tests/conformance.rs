//! The KYA cases and the IETF examples in the folder named by `ASSIZE_VECTORS`.

use std::{env, fs, path::PathBuf};

use assize_kya::{Anchor, Jwk, Jws, Options, SdJwt, SecretKey, StatusList, Timestamp, verify};
use serde_json::{Value, json};

fn path(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("ASSIZE_VECTORS").expect("set ASSIZE_VECTORS to the folder of vectors"))
        .join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn json(name: &str) -> Value {
    assize_json::parse(text(name).as_bytes()).unwrap()
}

fn cases(list: &Value) -> &[Value] {
    list.as_array().filter(|cases| !cases.is_empty()).expect("no cases")
}

#[test]
fn every_kya_case_gives_its_verdict_and_level() {
    let folders = fs::read_dir(path("kya")).unwrap().map(Result::unwrap).filter(|item| item.path().is_dir());
    let names: Vec<_> = folders.map(|folder| folder.file_name().into_string().unwrap()).collect();
    assert!(!names.is_empty(), "no cases");
    for name in &names {
        let file = |file: &str| format!("kya/{name}/{file}");
        let case = json(&file("case.json"));
        let arguments: Vec<_> =
            cases(&case["args"]).iter().map(|argument| argument.as_str().unwrap()).collect();
        let mut options = Options::at(Timestamp::UNIX_EPOCH);
        for pair in arguments[1..].chunks(2) {
            match *pair {
                ["--at", time] => options.at = time.parse().unwrap(),
                ["--trust", keys] => {
                    options.trusted_keys.extend(Jwk::set_from_json(&json(&file(keys))).unwrap())
                }
                ["--status-list", list] => options.status_lists.push(text(&file(list)).trim().into()),
                ["--tsa-anchor", pem] => {
                    options.tsa_anchors.extend(Anchor::from_pem(&text(&file(pem))).unwrap())
                }
                _ => panic!("{name}: unknown arguments {pair:?}"),
            }
        }
        let report = verify(&fs::read(path(&file(arguments[0]))).unwrap(), &options);
        let (found, expected) = (report.to_json(), &case["expect"]);
        assert_eq!(found["verdict"], expected["verdict"], "{name}: {found:#}");
        assert_eq!(found["assurance"], expected["assurance"], "{name}: {found:#}");
        if let Some(check) = expected["check"].as_str() {
            assert_eq!(report.status_of(check), Some(report.verdict()), "{name}: {found:#}");
        }
    }
    println!("{} KYA cases pass", names.len());
}

#[test]
fn sd_jwt_examples_verify_and_give_their_payloads() {
    let examples = json("sd-jwt/examples.json");
    let issuer = Jwk::from_json(&examples["issuer_key"]).unwrap();
    for example in cases(&examples["examples"]) {
        let sd_jwt = SdJwt::parse(example["sd_jwt"].as_str().unwrap()).unwrap();
        assert!(sd_jwt.jws.is_signed_by(issuer.key().unwrap()), "{}", example["section"]);
        let disclosed = sd_jwt.disclose();
        assert_eq!(disclosed.fault, None, "{}", example["section"]);
        assert_eq!(Value::from(disclosed.claims), example["payload"], "{}", example["section"]);
    }
}

#[test]
fn each_sd_jwt_disclosure_is_found_by_its_digest() {
    let key = SecretKey::from_seed(assize_kya::Algorithm::EdDsa, &[1; 32]).unwrap();
    for case in cases(&json("sd-jwt/disclosures.json")) {
        let (claims, expected) = match cases(&case["contents"]) {
            [_salt, name, value] => {
                (json!({"_sd": [case["digest"]]}), json!({name.as_str().unwrap(): value}))
            }
            [_salt, value] => (json!({"list": [{"...": case["digest"]}]}), json!({"list": [value]})),
            other => panic!("{other:?} is no disclosure"),
        };
        let issued = Jws::sign("sd+jwt", claims.as_object().unwrap(), &key);
        let token = format!("{issued}~{}~", case["disclosure"].as_str().unwrap());
        let disclosed = SdJwt::parse(&token).unwrap().disclose();
        assert_eq!(disclosed.fault, None, "{case}");
        assert_eq!(Value::from(disclosed.claims), without_digests(&expected), "{case}");
    }
}

/// A disclosure may itself hold digests, whose disclosures a single case lacks.
fn without_digests(value: &Value) -> Value {
    match value {
        Value::Object(members) => members
            .iter()
            .filter(|(name, _)| *name != "_sd")
            .map(|(name, value)| (name, without_digests(value)))
            .collect(),
        Value::Array(items) => {
            items.iter().filter(|item| item.get("...").is_none()).map(without_digests).collect()
        }
        scalar => scalar.clone(),
    }
}

#[test]
fn status_lists_hold_their_statuses() {
    for case in cases(&json("token-status-list/lists.json")) {
        let size = case["size"].as_u64().unwrap();
        let mut expected =
            StatusList::new(case["status_list"]["bits"].as_u64().unwrap() as u8, size as usize).unwrap();
        let list = StatusList::from_json(&case["status_list"]).unwrap();
        for (index, status) in case["nonzero"].as_object().unwrap() {
            let (index, status) = (index.parse().unwrap(), status.as_u64().unwrap() as u8);
            assert_eq!(list.get(index), Some(status), "{} at {index}", case["name"]);
            expected.set(index, status).unwrap();
        }
        assert!(list == expected && list.get(size).is_none(), "{}", case["name"]);
    }
    let token = text("token-status-list/status-list.jwt");
    let example = Jws::parse(token.trim()).unwrap();
    assert_eq!(StatusList::from_json(&example.claims["status_list"]).unwrap().get(0), Some(1));
}
