//! A valid pack, put together by hand so that a test can break any part of it.

use assize_kya::{Algorithm, Jwk, Jws, Options, SecretKey, StatusList, Timestamp};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// 2023-11-14T22:13:20Z, when the agent acts.
pub const ACTED: i64 = 1_700_000_000;
/// Far enough ahead that stamps dated by the real clock come before it.
pub const CHECKED: i64 = 4_000_000_000;
pub const STATUS_URI: &str = "https://issuer.example/status/1";

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

pub fn issuer() -> SecretKey {
    SecretKey::from_seed(Algorithm::EdDsa, &[1; 32]).unwrap()
}

pub fn gate() -> SecretKey {
    SecretKey::from_seed(Algorithm::Es256, &[2; 32]).unwrap()
}

pub fn options() -> Options {
    let trusted_keys = [issuer(), gate()].map(|key| Jwk::from_json(&key.public_jwk()).unwrap()).into();
    Options { trusted_keys, ..Options::at(at(CHECKED)) }
}

pub fn sign(claims: &Value, key: &SecretKey) -> String {
    Jws::sign("JWT", claims.as_object().unwrap(), key)
}

pub fn hash(value: &Value) -> Value {
    hex::encode(Sha256::digest(assize_json::canonical(value))).into()
}

pub fn status_list(status: u8, issued: i64) -> String {
    let mut list = StatusList::new(2, 16).unwrap();
    list.set(5, status).unwrap();
    list.sign(STATUS_URI, at(issued), None, &issuer()).unwrap()
}

pub fn pack_of(parts: Value) -> Value {
    let manifest = json!({"alg": "sha-256", "digest": hash(&parts)});
    json!({"kind": "kya-pack/1", "created": at(ACTED).to_string(), "manifest": manifest, "parts": parts})
}

pub struct Scene {
    pub mandate: Value,
    pub decision: Value,
    /// The chain's last entry. Those before it are the same, but record other decisions.
    pub entry: Value,
    pub length: usize,
}

impl Scene {
    pub fn new() -> Self {
        let action =
            json!({"type": "purchase.goods", "amount": 40, "currency": "CHF", "counterparty": "shop"});
        Self {
            mandate: json!({
                "iss": "https://issuer.example", "vct": "https://issuer.example/mandate", "jti": "m1",
                "iat": ACTED - 100, "exp": CHECKED + 1, "sub": "agent", "principal": "firm",
                "scope": ["purchase.*", "book"], "max_amount": 100, "currency": "CHF",
                "counterparties": ["shop", "rail"], "status": {"status_list": {"idx": 5, "uri": STATUS_URI}},
            }),
            decision: json!({
                "jti": "d1", "iat": ACTED, "sub": "agent", "mandate_id": "m1", "decision": "allow",
                "action": action, "receipt_id": "r1",
            }),
            entry: json!({
                "ts": at(ACTED).to_string(), "receipt_id": "r1", "decision_jti": "d1", "mandate_id": "m1",
                "agent": "agent", "action": action, "result": "executed",
            }),
            length: 2,
        }
    }

    pub fn parts(&self) -> Value {
        let mut entries: Vec<Value> = Vec::new();
        for seq in 1..=self.length {
            let mut entry = self.entry.clone();
            if seq < self.length {
                entry["decision_jti"] = format!("earlier-{seq}").into();
            }
            entry.as_object_mut().unwrap().entry("seq").or_insert(seq.into());
            entry["prev_hash"] = entries.last().map(|last| last["entry_hash"].clone()).into();
            entry["entry_hash"] = hash(&entry);
            entries.push(entry);
        }
        json!({
            "mandate": sign(&self.mandate, &issuer()) + "~",
            "decision": sign(&self.decision, &gate()),
            "chain": {"kind": "kya-chain/1", "entries": entries},
            "status_lists": [status_list(0, ACTED)],
            "keys": [issuer().public_jwk(), gate().public_jwk()],
        })
    }

    pub fn pack(&self) -> Value {
        pack_of(self.parts())
    }
}
