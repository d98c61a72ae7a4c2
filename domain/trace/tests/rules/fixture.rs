//! A typical token: two required components with one piece of evidence each, and a binding.

use assize_trace::{Context, Digest, Draft, SigningKey, encode_key, issue};
use serde::Deserialize;
use serde_json::{Value, json};

pub const NOW: i64 = 1_800_000_000;
pub const ISSUER_KEY: u8 = 1;
pub const HOLDER_KEY: u8 = 2;
pub const ISSUER: &str = "https://appraisals.example.org";
pub const PROFILE: &str = "urn:example:measured-boot-log:v1";

pub fn key(seed: u8) -> SigningKey {
    SigningKey::from_bytes(&[seed; 32])
}

pub fn public(seed: u8) -> String {
    encode_key(&key(seed).verifying_key())
}

pub struct Scene {
    pub context: Value,
    pub draft: Value,
}

impl Scene {
    pub fn new() -> Self {
        let (host, model) = ("workload.runtime.host", "workload.model.weights");
        let context = json!({
            "audience": "spiffe://example.org/gates/market",
            "subject": "spiffe://example.org/agents/buyer",
            "instance": "replica-7",
            "manifest_b64": "bWFuaWZlc3Q=",
            "manifest_id": "7d0c5b1e-64aa-4c0e-9d53-2f6f0b8a91c4",
            "manifest_valid_until": NOW + 1000,
            "question_digest": Digest::of(b"question"),
            "policy": {"id": format!("{ISSUER}/policy"), "version": "3", "digest": Digest::of(b"policy")},
            "requirements": {
                "components": [requirement(host, "runtime"), requirement(model, "model")],
                "bindings": [
                    {"source": host, "target": model, "relationship": "same-workload", "method": "same-evidence-v1"},
                ],
                "allow_warnings": false,
            },
            "trusted_issuers": [{
                "issuer": ISSUER, "public_b64url": public(ISSUER_KEY),
                "valid_from": NOW - 1000, "valid_until": NOW + 1000,
            }],
            "status": "active",
        });
        let draft = json!({
            "iss": ISSUER,
            "jti": "token-1",
            "holder_b64url": public(HOLDER_KEY),
            "components": [component(host, "runtime"), component(model, "model")],
            "bindings": [{"source": host, "target": model, "method": "same-evidence-v1", "status": "affirming"}],
        });
        Self { context, draft }
    }

    pub fn context(&self) -> Context {
        Context::from_json(&self.context).unwrap()
    }

    pub fn token(&self) -> Vec<u8> {
        issue(Draft::deserialize(&self.draft).unwrap(), &self.context(), &key(ISSUER_KEY), NOW).unwrap()
    }
}

pub fn requirement(id: &str, component_type: &str) -> Value {
    json!({
        "component_id": id, "component_type": component_type, "required": true,
        "accepted_profiles": [PROFILE], "accepted_authorities": [ISSUER], "maximum_age_seconds": 130,
    })
}

pub fn component(id: &str, component_type: &str) -> Value {
    json!({
        "component_id": id, "component_type": component_type, "profile": PROFILE, "authority": ISSUER,
        "instance": "replica-7", "status": "affirming", "appraised_at": NOW - 10, "fresh_until": NOW + 120,
        "observed_digest": Digest::of(id.as_bytes()), "reasons": [],
        "evidence_refs": [{
            "profile": PROFILE, "media_type": "application/example-measured-boot-log+json",
            "digest": Digest::of(b"boot log"), "resolver": null,
        }],
    })
}
