//! Issues a mandate as an SD-JWT VC.

use std::cmp::Reverse;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{Error, Finding, Jws, Mandate, SdJwt, SecretKey, jws, quote, sd_jwt, sha256};

/// A holder who could withhold one of these could hide an expiry or a revocation.
const ALWAYS_SHOWN: [&str; 7] = ["iss", "vct", "iat", "nbf", "exp", "cnf", "status"];

/// Signs the claims, making a disclosure of each member or list element that a JSON pointer names.
/// The salts derive from `random`, which must be fresh and secret.
pub fn issue_mandate(
    claims: &Value,
    disclosable: &[String],
    key: &SecretKey,
    random: &[u8; 32],
) -> Result<String, Error> {
    check_claims(claims)?;
    let mut paths = Vec::new();
    for pointer in disclosable {
        let path = sd_jwt::path_of(pointer)?;
        if ALWAYS_SHOWN.contains(&path[0].as_str()) {
            return Err(Error::new(format_args!("{} must always be shown", path[0])));
        }
        paths.push((pointer.as_str(), path));
    }
    // Deepest first, so that a parent's disclosure holds its children's digests.
    paths.sort_by_key(|(pointer, path)| (Reverse(path.len()), *pointer));
    paths.dedup();

    let mut payload = claims.clone();
    let mut disclosures = String::new();
    for (counter, (pointer, path)) in (0_u64..).zip(paths) {
        let salt =
            BASE64_URL_SAFE_NO_PAD.encode(&sha256(&[&random[..], &counter.to_be_bytes()].concat())[..16]);
        let disclosure =
            claims.pointer(pointer).and_then(|_| conceal(&mut payload, pointer, path.last()?, &salt));
        disclosures +=
            &disclosure.ok_or_else(|| Error::new(format_args!("no claim is at {}", quote(pointer))))?;
        disclosures.push('~');
    }
    payload["_sd_alg"] = "sha-256".into();
    let members = payload.as_object().expect("claims with an issuer are an object");
    let token = format!("{}~{disclosures}", Jws::sign("dc+sd-jwt", members, key));

    let disclosed = SdJwt::parse(&token)?.disclose();
    if let Some(fault) = disclosed.fault {
        return Err(fault);
    }
    let mandate = Mandate::read(&disclosed);
    Finding::worst([mandate.check_claims(), Finding::of(&mandate.window), Finding::of(&mandate.status)])
        .into_result()?;
    Ok(token)
}

fn check_claims(claims: &Value) -> Result<(), Error> {
    if let Some(name) = ["iss", "vct"].into_iter().find(|name| !claims[name].is_string()) {
        return Err(Error::new(format_args!("a mandate needs the claim {name}")));
    }
    if has_reserved_name(claims) {
        return Err(Error::new("the names _sd, _sd_alg and ... are reserved"));
    }
    jws::check_exact(claims)
}

fn has_reserved_name(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.iter().any(|(name, value)| {
            matches!(name.as_str(), "_sd" | "_sd_alg" | "...") || has_reserved_name(value)
        }),
        Value::Array(items) => items.iter().any(has_reserved_name),
        _ => false,
    }
}

/// Replaces one claim with its digest, and returns its disclosure.
fn conceal(payload: &mut Value, pointer: &str, name: &str, salt: &str) -> Option<String> {
    let (parent, _) = pointer.rsplit_once('/')?;
    match payload.pointer_mut(parent)? {
        Value::Object(members) => {
            let disclosure = jws::encode_json(&json!([salt, name, members.remove(name)?]));
            let digest = sd_jwt::digest::<Sha256>(&disclosure);
            let digests = members.entry("_sd").or_insert(json!([])).as_array_mut()?;
            // Sorted digests do not betray the order of the claims.
            digests.insert(digests.partition_point(|other| other.as_str() < Some(&digest)), digest.into());
            Some(disclosure)
        }
        Value::Array(items) => {
            let element = items.get_mut(name.parse::<usize>().ok()?)?;
            let disclosure = jws::encode_json(&json!([salt, element]));
            *element = json!({"...": sd_jwt::digest::<Sha256>(&disclosure)});
            Some(disclosure)
        }
        _ => None,
    }
}
