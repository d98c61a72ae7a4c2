//! The profile's rules, on tokens of our own making.

mod components;
mod configuration;
mod envelopes;
mod fixture;
mod proofs;
mod properties;
mod receipts;
mod tokens;

use assize_trace::{Digest, Envelope, Kind, Reason, Status, TokenStatus, VerifiedToken, verify_token};
use fixture::{ISSUER_KEY, NOW, Scene, key};
use serde_json::Value;

fn payload_of(envelope: &[u8]) -> Value {
    assize_json::parse(Envelope::open_any(envelope).unwrap().payload).unwrap()
}

/// Sets the member at a JSON pointer, adding it if need be.
fn set(document: &mut Value, pointer: &str, value: Value) {
    let (parent, name) = pointer.rsplit_once('/').unwrap();
    match document.pointer_mut(parent).unwrap() {
        Value::Array(items) => items[name.parse::<usize>().unwrap()] = value,
        object => object[name] = value,
    }
}

fn other_digest() -> Value {
    Digest::of(b"other").to_string().into()
}

impl Scene {
    fn verify(&self, token: &[u8]) -> Result<Status, Reason> {
        let outcome = verify_token(token, &self.context(), NOW, TokenStatus::Active);
        outcome.map(|token| token.composite_status()).map_err(|refusal| refusal.reason)
    }

    fn verified(&self) -> VerifiedToken {
        verify_token(&self.token(), &self.context(), NOW, TokenStatus::Active).unwrap()
    }

    /// The outcome when the trusted issuer itself signs edited claims.
    fn verify_edited(&self, edit: impl FnOnce(&mut Value)) -> Result<Status, Reason> {
        let mut claims = payload_of(&self.token());
        edit(&mut claims);
        self.verify(&Envelope::seal(Kind::VerifierToken, &assize_json::canonical(&claims), &key(ISSUER_KEY)))
    }

    #[track_caller]
    fn assert_edits_refused(&self, edits: impl IntoIterator<Item = (&'static str, Value, Reason)>) {
        for (pointer, value, reason) in edits {
            let outcome = self.verify_edited(|claims| set(claims, pointer, value.clone()));
            assert_eq!(outcome, Err(reason), "{pointer} = {value}");
        }
    }
}
