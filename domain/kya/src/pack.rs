//! `kya-pack/1`: to read one, to build one, and to find what its timestamps are over.

use std::{collections::HashMap, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Chain, Error, Finding, Hash, Jwk, Options, Status, TimestampToken,
    chain::{self, Entries, check_kind},
    hash_from_hex, quote, sha256, verify,
};

pub const KIND: &str = "kya-pack/1";
/// Every enclosed key and list costs a signature check, and a list up to 16 MiB of inflating.
const MAX_ENCLOSED: usize = 64;

/// What a timestamp is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Manifest,
    Decision,
    ChainHead,
    /// The entry with this `seq`, or in a chain without `seq` the one in this place from 1.
    Entry(u64),
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.strip_prefix("entry:").filter(|digits| !digits.starts_with('+'));
        match (text, digits.map(str::parse)) {
            ("manifest", _) => Ok(Self::Manifest),
            ("decision", _) => Ok(Self::Decision),
            ("chain-head", _) => Ok(Self::ChainHead),
            (_, Some(Ok(number))) => Ok(Self::Entry(number)),
            _ => Err(Error::new(format_args!(
                "{} is not manifest, decision, chain-head or entry:N",
                quote(text)
            ))),
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Manifest => f.write_str("manifest"),
            Self::Decision => f.write_str("decision"),
            Self::ChainHead => f.write_str("chain-head"),
            Self::Entry(number) => write!(f, "entry:{number}"),
        }
    }
}

/// A pack or a bare chain, as far as it can be read.
pub struct Document<'a> {
    pub kind: &'static str,
    /// Null for a bare chain.
    pack: &'a Value,
    pub entries: Result<Entries<'a>, Finding>,
    places: HashMap<u64, usize>,
    decision_hash: Option<Hash>,
}

impl<'a> Document<'a> {
    pub fn read(document: &'a Value) -> Result<Self, Finding> {
        let kind = check_kind(document, &[KIND, chain::KIND])?;
        let (pack, chain) =
            if kind == KIND { (document, &document["parts"]["chain"]) } else { (&Value::Null, document) };
        let entries = Entries::read(chain).map_err(|finding| finding.within("the chain"));
        let numbered = entries.iter().flat_map(|entries| entries.0.iter().enumerate());
        let places = numbered.map(|(index, entry)| (entry.seq.unwrap_or(index as u64 + 1), index)).collect();
        let decision_hash = pack["parts"]["decision"].as_str().map(|token| sha256(token.as_bytes()));
        Ok(Self { kind, pack, entries, places, decision_hash })
    }

    pub fn is_pack(&self) -> bool {
        self.kind == KIND
    }

    pub fn token(&self, part: &str) -> Option<&'a str> {
        self.pack["parts"][part].as_str()
    }

    pub fn status_lists(&self) -> impl Iterator<Item = &'a str> {
        items(&self.pack["parts"]["status_lists"]).iter().take(MAX_ENCLOSED).filter_map(Value::as_str)
    }

    pub fn keys(&self) -> Vec<Jwk> {
        items(&self.pack["parts"]["keys"])
            .iter()
            .take(MAX_ENCLOSED)
            .filter_map(|jwk| Jwk::from_json(jwk).ok())
            .collect()
    }

    /// The pack's own timestamps, as target and token.
    pub fn stamps(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let stamps = items(&self.pack["timestamps"]).iter();
        stamps.filter_map(|stamp| stamp["target"].as_str().zip(stamp["token"].as_str()))
    }

    pub fn check_shape(&self) -> Finding {
        let chain = self.entries.as_ref().map_or_else(Clone::clone, Entries::check_shape);
        if !self.is_pack() {
            return chain;
        }
        let (pack, parts) = (self.pack, &self.pack["parts"]);
        let is_list_of = |list: &Value, fits: fn(&Value) -> bool| {
            list.is_null() || list.as_array().is_some_and(|items| items.iter().all(fits))
        };
        let is_stamp = |stamp: &Value| stamp["target"].is_string() && stamp["token"].is_string();
        let is_time = pack["created"].as_str().is_some_and(|text| text.parse::<Timestamp>().is_ok());
        let is_crowded = ["keys", "status_lists"].iter().any(|name| items(&parts[name]).len() > MAX_ENCLOSED);
        Finding::worst([
            Finding::require(is_time, "created must be an RFC 3339 time with an offset"),
            Finding::require(parts["mandate"].is_string(), "parts.mandate must be a string"),
            Finding::require(parts["decision"].is_string(), "parts.decision must be a string"),
            Finding::require(
                parts["passport"].is_string() || parts["passport"].is_null(),
                "parts.passport must be a string",
            ),
            Finding::require(
                is_list_of(&parts["status_lists"], Value::is_string),
                "parts.status_lists must list strings",
            ),
            Finding::require(is_list_of(&parts["keys"], Value::is_object), "parts.keys must list objects"),
            Finding::require(pack["manifest"]["alg"] == "sha-256", "manifest.alg must be sha-256"),
            Finding::require(pack["manifest"]["digest"].is_string(), "manifest.digest must be a string"),
            Finding::require(
                is_list_of(&pack["timestamps"], is_stamp),
                "timestamps must list {target, token}",
            ),
            if is_crowded {
                Finding::indeterminate("more than 64 keys or status lists")
            } else {
                Finding::VALID
            },
            chain,
        ])
    }

    pub fn check_manifest(&self) -> Finding {
        let holds = self.imprint(Target::Manifest) == Some(manifest_digest(&self.pack["parts"]));
        Finding::require(holds, "manifest.digest is not the hash of parts")
    }

    /// The index of the entry that a target names.
    pub fn entry_index(&self, target: Target) -> Option<usize> {
        match target {
            Target::ChainHead => self.entries.as_ref().ok()?.0.len().checked_sub(1),
            Target::Entry(number) => self.places.get(&number).copied(),
            Target::Manifest | Target::Decision => None,
        }
    }

    pub fn imprint(&self, target: Target) -> Option<Hash> {
        match target {
            Target::Manifest => hash_from_hex(&self.pack["manifest"]["digest"]),
            Target::Decision => self.decision_hash,
            Target::ChainHead | Target::Entry(_) => {
                self.entries.as_ref().ok()?.0[self.entry_index(target)?].hash
            }
        }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn manifest_digest(parts: &Value) -> Hash {
    sha256(&assize_json::canonical(parts))
}

/// What goes into a pack.
#[derive(Debug, Clone, Default)]
pub struct Parts {
    pub mandate: String,
    pub passport: Option<String>,
    pub decision: String,
    pub chain: Chain,
    pub status_lists: Vec<String>,
    /// Public JWKs, which let a stranger check integrity.
    pub keys: Vec<Value>,
}

/// Builds a pack without timestamps. Its parts must belong together, but they may well show a breach
/// of the mandate: that is evidence too.
pub fn build_pack(parts: Parts, created: Timestamp) -> Result<Value, Error> {
    for jwk in &parts.keys {
        Jwk::from_json(jwk)?;
        if jwk.get("d").is_some() {
            return Err(Error::new("a secret key must not go into a pack"));
        }
    }
    let mut members = json!({
        "mandate": parts.mandate, "decision": parts.decision, "status_lists": parts.status_lists, "keys": parts.keys,
    });
    members["chain"] = parts.chain.into_json();
    if let Some(passport) = parts.passport {
        members["passport"] = passport.into();
    }
    let mut pack = json!({
        "kind": KIND,
        "created": created.to_string(),
        "manifest": {"alg": "sha-256", "digest": hex::encode(manifest_digest(&members))},
        "timestamps": [],
    });
    pack["parts"] = members;

    let report = verify(&assize_json::canonical(&pack), &Options::at(created));
    for check in report.checks {
        let is_unfit = match check.id {
            "parse_schema" | "chain_binding" | "decision_binding" => !check.finding.passes(),
            "mandate_signature" | "mandate_disclosures" | "decision_signature" => {
                check.finding.status == Status::Invalid
            }
            _ => false,
        };
        if is_unfit {
            return Err(Error::from(check.finding).within(check.id));
        }
    }
    Ok(pack)
}

/// The 32 bytes that a timestamp over this part of a pack or bare chain must hold.
pub fn imprint_of(document: &Value, target: Target) -> Result<[u8; 32], Error> {
    let document = Document::read(document)?;
    document.check_shape().into_result()?;
    document.imprint(target).ok_or_else(|| Error::new(format_args!("this {} has no {target}", document.kind)))
}

/// Adds a DER timestamp token to a pack's list, or to an entry of a bare chain.
pub fn attach_stamp(document: &mut Value, target: Target, token: &[u8]) -> Result<(), Error> {
    TimestampToken::parse(token)?.check_imprint(&imprint_of(document, target)?)?;
    let encoded = BASE64_STANDARD.encode(token);
    let view = Document::read(document)?;
    if let Some(index) = view.entry_index(target).filter(|_| !view.is_pack()) {
        let slot = &mut document["entries"][index]["timestamp"];
        if !slot.is_null() {
            return Err(Error::new("the entry already has a timestamp, and an earlier one proves more"));
        }
        *slot = encoded.into();
    } else {
        let stamp = json!({"target": target.to_string(), "token": encoded});
        document["timestamps"] = [items(&document["timestamps"]), &[stamp]].concat().into();
    }
    Ok(())
}
