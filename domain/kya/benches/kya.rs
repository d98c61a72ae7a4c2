//! How the time to verify a pack grows with its chain, and how fast an oversized list is refused.

#![expect(clippy::disallowed_methods, reason = "a benchmark reads the clock")]

#[path = "../tests/rules/fixture.rs"]
mod fixture;

use std::time::Instant;

use assize_kya::{Status, StatusList, verify};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use fixture::{Scene, options};
use serde_json::json;

const RUNS: usize = 7;

/// The best run, since other processes can only add time.
fn best_milliseconds(call: impl Fn()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        call();
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..RUNS).map(timed).fold(f64::INFINITY, f64::min)
}

fn pack_milliseconds(length: usize) -> f64 {
    let (pack, options) = (assize_json::canonical(&Scene { length, ..Scene::new() }.pack()), options());
    best_milliseconds(|| assert_eq!(verify(&pack, &options).verdict(), Status::Valid))
}

fn main() {
    let [short, long] = [10_000, 100_000].map(pack_milliseconds);
    let gibibyte = miniz_oxide::deflate::compress_to_vec_zlib(&vec![0; 1 << 30], 6);
    let oversized = json!({"bits": 1, "lst": BASE64_URL_SAFE_NO_PAD.encode(gibibyte)});
    let figures = json!({
        "entries_10000_ms": short,
        "entries_100000_ms": long,
        "ratio_100000_to_10000": long / short,
        "refuse_1_gib_list_ms": best_milliseconds(|| assert!(StatusList::from_json(&oversized).is_err())),
    });
    println!("{figures}");
}
