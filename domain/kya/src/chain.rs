//! `kya-chain/1`: receipts linked by hash.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    Action, Decision, Error, Finding, Hash, Jws, Object, Ruling, aliases, hash_from_hex, member, sha256,
    whole_number,
};

pub const KIND: &str = "kya-chain/1";
pub const DENIED: &str = "denied";

/// One entry. A member of the wrong shape reads as absent, so that the other checks can still run.
pub struct Entry<'a> {
    members: &'a Object,
    pub seq: Option<u64>,
    pub time: Option<Timestamp>,
    pub hash: Option<Hash>,
}

impl<'a> Entry<'a> {
    fn read(members: &'a Object) -> Self {
        Self {
            members,
            seq: members.get("seq").and_then(whole_number),
            time: members.get("ts").and_then(|ts| ts.as_str()?.parse().ok()),
            hash: members.get("entry_hash").and_then(hash_from_hex),
        }
    }

    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.members.get(name)?.as_str()
    }

    pub fn action(&self) -> Action {
        Action::from_json(self.members.get("action").unwrap_or(&Value::Null))
    }

    fn check_shape(&self) -> Finding {
        let is_absent = |name| member(self.members, name).is_none();
        let needed = ["decision_jti", "mandate_id", "agent", "result", "entry_hash"];
        let misshapen = needed
            .into_iter()
            .chain(["receipt_id", "prev_hash", "timestamp"].into_iter().filter(|name| !is_absent(name)))
            .find(|name| self.text(name).is_none());
        Finding::worst([
            misshapen
                .map_or(Finding::VALID, |name| Finding::invalid(format_args!("{name} must be a string"))),
            Finding::require(self.time.is_some(), "ts must be an RFC 3339 time with an offset"),
            Finding::require(self.seq.is_some() || is_absent("seq"), "seq must be a whole number"),
            Finding::require(
                self.members.get("action").is_some_and(Value::is_object),
                "action must be an object",
            ),
        ])
    }

    fn check_hash(&self) -> Finding {
        Finding::require(self.hash == Some(entry_hash(self.members)), "entry_hash is not the entry's hash")
    }

    fn check_link(&self, previous: Option<&Self>) -> Finding {
        let link = self.members.get("prev_hash");
        let Some(previous) = previous else {
            let is_start = link.is_some_and(|link| link.is_null() || hash_from_hex(link) == Some([0; 32]));
            return Finding::require(is_start, "the first prev_hash must be null or 64 zeros");
        };
        Finding::worst([
            Finding::require(
                link.and_then(hash_from_hex) == previous.hash,
                "prev_hash is not the entry before",
            ),
            Finding::require(
                self.seq == previous.seq.map(|seq| seq + 1),
                "seq must rise by 1, or be on no entry",
            ),
        ])
    }
}

/// The entries of a chain, in order.
pub struct Entries<'a>(pub Vec<Entry<'a>>);

impl<'a> Entries<'a> {
    pub fn read(chain: &'a Value) -> Result<Self, Finding> {
        check_kind(chain, &[KIND])?;
        let list = chain["entries"].as_array().filter(|list| !list.is_empty());
        let entries =
            list.and_then(|list| list.iter().map(|entry| entry.as_object().map(Entry::read)).collect());
        entries.map(Self).ok_or_else(|| Finding::invalid("entries must be a list of one or more objects"))
    }

    /// The worst finding about any entry, which it names by its place from 1.
    pub fn check_each(&self, mut check: impl FnMut(&Entry<'a>) -> Finding) -> Finding {
        Finding::worst(
            self.0.iter().zip(1..).map(|(entry, place)| check(entry).within(format_args!("entry {place}"))),
        )
    }

    pub fn check_shape(&self) -> Finding {
        self.check_each(Entry::check_shape)
    }

    pub fn check_integrity(&self) -> Finding {
        let mut predecessors = std::iter::once(None).chain(self.0.iter().map(Some));
        self.check_each(|entry| {
            Finding::worst([entry.check_hash(), entry.check_link(predecessors.next().flatten())])
        })
    }
}

/// The document's `kind`, if it is one of those known.
pub fn check_kind(document: &Value, known: &[&'static str]) -> Result<&'static str, Finding> {
    let kind = document["kind"].as_str().ok_or_else(|| Finding::invalid("expected an object with a kind"))?;
    let found = known.iter().copied().find(|known| *known == kind);
    found.ok_or_else(|| Finding::indeterminate(format_args!("the kind {} is unknown", crate::quote(kind))))
}

fn entry_hash(members: &Object) -> Hash {
    let hashed = members.iter().filter(|(name, _)| *name != "entry_hash" && *name != "timestamp");
    sha256(&assize_json::canonical_members(hashed))
}

/// The entry that records a signed decision after `previous`. It reads no other entry, so a store
/// can append in constant time.
pub fn next_entry(
    previous: Option<&Value>,
    decision: &str,
    result: &str,
    time: Timestamp,
) -> Result<Value, Error> {
    let claims = Jws::parse(decision)?.claims;
    let decision = Decision::read(&claims);
    decision.check_complete()?;
    if decision.ruling() == Some(Ruling::Deny) && result != DENIED {
        return Err(Error::new("the result of a deny must be \"denied\""));
    }
    let mut entry = json!({
        "ts": time.to_string(),
        "receipt_id": decision.receipt_id().or(decision.id()),
        "decision_jti": decision.id(),
        "mandate_id": decision.mandate_id(),
        "agent": decision.agent(),
        "action": aliases::ACTION.iter().find_map(|alias| member(&claims, alias)),
        "result": result,
        "prev_hash": null,
    });
    match previous.map(Value::as_object) {
        None => entry["seq"] = 1.into(),
        Some(members) => {
            let previous =
                Entry::read(members.ok_or_else(|| Error::new("the previous entry is not an object"))?);
            previous.check_hash().within("the previous entry").into_result()?;
            entry["prev_hash"] = previous.hash.map(hex::encode).into();
            if let Some(seq) = previous.seq {
                entry["seq"] = (seq + 1).into();
            }
        }
    }
    entry["entry_hash"] = entry.as_object().map(|members| hex::encode(entry_hash(members))).into();
    Ok(entry)
}

/// A chain whose hashes and links hold.
#[derive(Debug, Clone, Default)]
pub struct Chain {
    entries: Vec<Value>,
}

impl Chain {
    pub fn from_json(mut chain: Value) -> Result<Self, Error> {
        let entries = Entries::read(&chain)?;
        Finding::worst([entries.check_shape(), entries.check_integrity()]).into_result()?;
        Ok(Self { entries: chain["entries"].as_array_mut().map(std::mem::take).unwrap_or_default() })
    }

    /// Records a signed decision and what came of it, such as `executed` or `denied`.
    pub fn append(&mut self, decision: &str, result: &str, time: Timestamp) -> Result<&Value, Error> {
        let entry = next_entry(self.entries.last(), decision, result, time)?;
        Ok(self.entries.push_mut(entry))
    }

    pub fn entries(&self) -> &[Value] {
        &self.entries
    }

    pub fn into_json(self) -> Value {
        Value::from_iter([("kind", Value::from(KIND)), ("entries", Value::Array(self.entries))])
    }
}
