//! Upstream's vectors and list of codes, in the folder named by `ASSIZE_VECTORS`.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use assize_trace::{Reason, verify_request};
use serde_json::Value;

fn folder() -> PathBuf {
    PathBuf::from(env::var_os("ASSIZE_VECTORS").expect("set ASSIZE_VECTORS to the folder of vectors"))
        .join("trace")
}

fn read(path: &Path) -> Value {
    assize_json::parse(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn every_vector_gives_its_expected_outcome() {
    let files = fs::read_dir(folder().join("vectors")).unwrap();
    let vectors: Vec<_> = files.map(|file| read(&file.unwrap().path())).collect();
    assert!(!vectors.is_empty(), "no cases in {}", folder().display());
    for vector in &vectors {
        let outcome = verify_request(vector);
        assert_eq!(outcome.to_json(), vector["expected"], "{}: {outcome:?}", vector["id"]);
    }
    println!("{} TRACE vectors pass", vectors.len());
}

#[test]
fn our_reason_codes_are_upstreams() {
    let listed = read(&folder().join("codes.json"));
    let theirs = listed["codes"].as_array().unwrap().iter().map(|entry| entry["code"].as_str().unwrap());
    let ours: BTreeSet<_> = Reason::ALL.iter().map(|reason| reason.code()).collect();
    assert_eq!(ours, theirs.collect());
}
