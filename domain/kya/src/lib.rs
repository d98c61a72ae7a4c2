//! The KYA profile 1.0: a principal's mandate to an agent, a gate's decision on one action, the chain
//! that records such decisions, and the pack that carries all three as evidence.
//!
//! [`verify`] judges a pack or chain under the policy [`POLICY`]. [`TrustedMandate::judge`] judges an
//! action before it happens. Nothing is fetched, and the caller hands in time and randomness.

mod action;
mod aliases;
mod amount;
mod chain;
mod decision;
mod finding;
mod issue;
mod judge;
mod jws;
mod keys;
mod mandate;
mod pack;
mod report;
mod sd_jwt;
mod status_list;
mod time;
mod timestamp;
mod verify;

pub use action::Action;
pub use amount::Amount;
pub use chain::{Chain, next_entry};
pub use decision::{Decision, Ruling, sign_decision};
pub use finding::{Finding, Status};
pub use issue::issue_mandate;
pub use jiff::Timestamp;
pub use judge::{Denial, History, Spending, TrustedMandate};
pub use jws::Jws;
pub use keys::{Algorithm, Jwk, PublicKey, SecretKey};
pub use mandate::Mandate;
pub use pack::{Parts, Target, attach_stamp, build_pack, imprint_of};
pub use report::{Assurance, Check, POLICY, Report};
pub use sd_jwt::{Disclosed, SdJwt, withhold};
pub use status_list::{MAX_STATUS_LIST_BYTES, StatusList};
pub use timestamp::{Anchor, TimestampRequest, TimestampToken};
pub use verify::{MAX_INPUT_BYTES, Options, verify};

/// Why an input cannot be read or made. The message may quote untrusted text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(cause: impl ToString) -> Self {
        Self(cause.to_string())
    }

    fn within(self, part: impl std::fmt::Display) -> Self {
        Self(format!("{part}: {self}"))
    }
}

type Object = serde_json::Map<String, serde_json::Value>;
type Hash = [u8; 32];

fn sha256(bytes: &[u8]) -> Hash {
    <sha2::Sha256 as sha2::Digest>::digest(bytes).into()
}

fn hash_from_hex(value: &serde_json::Value) -> Option<Hash> {
    hex::FromHex::from_hex(value.as_str()?).ok()
}

/// Untrusted text, cut short so that a message stays small.
fn quote(text: &str) -> String {
    let opening = &text[..text.floor_char_boundary(120)];
    format!("\"{opening}{}\"", if opening.len() < text.len() { "..." } else { "" })
}

/// A member, unless it is absent or null.
fn member<'a>(object: &'a Object, name: &str) -> Option<&'a serde_json::Value> {
    object.get(name).filter(|value| !value.is_null())
}

/// A whole number, however a JSON library has chosen to spell it.
fn whole_number(value: &serde_json::Value) -> Option<u64> {
    let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..EXACT_INTEGERS_END).contains(number);
    value.as_f64().filter(is_exact).map(|number| number as u64)
}

const EXACT_INTEGERS_END: f64 = (1_u64 << 53) as f64;
