//! Canonical bytes, and the hashes, signatures and Merkle trees over them.

extern crate self as assize_wire;

mod bytes;
mod codec;
mod hash;
pub mod merkle;
mod signed;
mod text;
mod typed;
mod value;

pub use assize_wire_derive::Wire;
pub use bytes::{Bytes, HexError, parse_hex};
pub use codec::{DecodeError, MAX_DEPTH, Reader, Writer};
pub use hash::{Hash, Tag};
pub use signed::{Cosigned, Endorsement, Keypair, PublicKey, Signable, Signature, Signed};
pub use text::Text;
pub use typed::Wire;
pub use value::Value;

#[doc(hidden)]
pub use bytes::Parse as __Parse;
#[doc(hidden)]
pub use serde as __serde;
