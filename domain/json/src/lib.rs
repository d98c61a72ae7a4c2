//! JSON that every reader understands the same way: a parser that refuses ambiguous documents,
//! and the canonical form of RFC 8785 (JCS) for hashing and signing.

mod canonical;
mod strict;

pub use canonical::{canonical, canonical_members, canonical_number};
pub use strict::{JsonError, MAX_DEPTH, parse};
