//! The transparency-dev project's RFC 6962 vectors, read from the folder that `ASSIZE_VECTORS` names.

use assize_wire::Hash;
use assize_wire::merkle::{Frontier, leaf_hash, verify_consistency, verify_inclusion};
use base64::prelude::*;
use serde_json::Value;

fn load(file: &str) -> Value {
    let folder = std::env::var("ASSIZE_VECTORS").expect("ASSIZE_VECTORS names the folder of outside vectors");
    serde_json::from_slice(&std::fs::read(format!("{folder}/rfc6962-merkle/{file}")).unwrap()).unwrap()
}

/// `None` for a hash of the wrong length, which the decoder refuses before any verifier sees it.
fn hash(value: &Value) -> Option<Hash> {
    BASE64_STANDARD.decode(value.as_str()?).ok()?.try_into().ok().map(Hash)
}

fn path(case: &Value) -> Option<Vec<Hash>> {
    case["proof"].as_array().into_iter().flatten().map(hash).collect()
}

fn run(file: &str, accepts: impl Fn(&Value) -> Option<bool>) {
    let cases = load(file);
    assert_eq!(cases.as_array().unwrap().len(), 98);
    for case in cases.as_array().unwrap() {
        assert_eq!(accepts(case) == Some(true), case["wantErr"] == false, "{}", case["file"]);
    }
}

#[test]
fn inclusion_proofs() {
    run("inclusion.json", |case| {
        let (index, size) = (case["leafIdx"].as_u64()?, case["treeSize"].as_u64()?);
        Some(verify_inclusion(hash(&case["leafHash"])?, index, size, &path(case)?, &hash(&case["root"])?))
    });
}

#[test]
fn consistency_proofs() {
    // One accepted case uses a short text as both roots. Hashing such a root keeps equal ones equal.
    let root = |value: &Value| hash(value).unwrap_or_else(|| leaf_hash(value.to_string().as_bytes()));
    run("consistency.json", |case| {
        let old = (case["size1"].as_u64()?, &root(&case["root1"]));
        Some(verify_consistency(old, (case["size2"].as_u64()?, &root(&case["root2"])), &path(case)?))
    });
}

#[test]
fn roots() {
    let vectors = load("roots.json");
    let mut frontier = Frontier::default();
    let mut roots = vec![frontier.root()];
    for leaf in vectors["leaves_hex"].as_array().unwrap() {
        frontier.push(leaf_hash(&hex::decode(leaf.as_str().unwrap()).unwrap()));
        roots.push(frontier.root());
    }
    assert_eq!(serde_json::to_value(roots).unwrap(), vectors["root_hex_by_size"]);
}
