//! The time to verify a typical token, over the time of one strict Ed25519 check of 32 bytes.

#![expect(clippy::disallowed_methods, reason = "a benchmark reads the clock")]

#[path = "../tests/rules/fixture.rs"]
mod fixture;

use std::{hint::black_box, time::Instant};

use assize_trace::{TokenStatus, verify_token};
use ed25519_dalek::Signer;
use fixture::{ISSUER_KEY, NOW, Scene, key};

const ROUNDS: usize = 1001;
const CALLS_PER_ROUND: u32 = 10;

fn microseconds_per_call(call: impl Fn()) -> f64 {
    let start = Instant::now();
    (0..CALLS_PER_ROUND).for_each(|_| call());
    start.elapsed().as_secs_f64() * 1e6 / f64::from(CALLS_PER_ROUND)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn main() {
    let scene = Scene::new();
    let (token, context) = (scene.token(), scene.context());
    let (message, signer) = ([7; 32], key(ISSUER_KEY));
    let (signature, public) = (signer.sign(&message), signer.verifying_key());
    let check_token = || {
        black_box(verify_token(black_box(&token), &context, NOW, TokenStatus::Active).unwrap());
    };
    let check_signature = || public.verify_strict(black_box(&message), &signature).unwrap();

    // Short alternating rounds put both under the same load from other processes.
    let (tokens, signatures) = (0..ROUNDS)
        .map(|_| (microseconds_per_call(check_token), microseconds_per_call(check_signature)))
        .unzip();
    let (token_us, signature_us) = (median(tokens), median(signatures));
    let figures = serde_json::json!({
        "token_bytes": token.len(),
        "token_us": token_us,
        "signature_us": signature_us,
        "ratio_to_signature": token_us / signature_us,
    });
    println!("{figures}");
}
