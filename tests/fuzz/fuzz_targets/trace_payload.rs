//! Any payload, signed by the right key as each kind of message, passes only in RFC 8785 form.

#![no_main]

#[path = "../../../domain/trace/tests/rules/fixture.rs"]
mod fixture;

use std::sync::LazyLock;

use assize_trace::{
    Challenge, Context, Digest, Envelope, Kind, TokenStatus, VerifiedToken, verify_proof, verify_receipt,
    verify_token,
};
use fixture::{HOLDER_KEY, ISSUER_KEY, NOW, Scene, key};

static CONTEXT: LazyLock<Context> = LazyLock::new(|| Scene::new().context());
static TOKEN: LazyLock<VerifiedToken> =
    LazyLock::new(|| verify_token(&Scene::new().token(), &CONTEXT, NOW, TokenStatus::Active).unwrap());

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    let sealed = |kind, seed| Envelope::seal(kind, payload, &key(seed));
    let challenge = Challenge::new(&TOKEN, "s".parse().unwrap(), Digest::of(&[]), [0; 32], NOW);
    if verify_token(&sealed(Kind::VerifierToken, ISSUER_KEY), &CONTEXT, NOW, TokenStatus::Active).is_ok()
        || verify_proof(&sealed(Kind::HolderProof, HOLDER_KEY), &TOKEN, &challenge, NOW).is_ok()
        || verify_receipt(&sealed(Kind::DecisionReceipt, HOLDER_KEY), TOKEN.holder()).is_ok()
    {
        assert_eq!(assize_json::canonical(&assize_json::parse(payload).unwrap()), payload);
    }
});
