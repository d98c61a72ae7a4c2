//! Ed25519 public keys as TRACE writes and names them.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::VerifyingKey;

use crate::Digest;

pub fn key_id(key: &VerifyingKey) -> [u8; 32] {
    Digest::of(key.as_bytes()).0
}

pub fn encode_key(key: &VerifyingKey) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(key)
}

/// Reads a key in its one canonical spelling. Anyone can sign for a small-order key, so those fail.
pub fn decode_key(text: &str) -> Option<VerifyingKey> {
    let bytes: [u8; 32] = BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok()?;
    // The curve library would reduce a coordinate of 2^255 - 19 or more.
    let unreduced = bytes[0] >= 0xed && bytes[1..31] == [0xff; 30] && bytes[31] & 0x7f == 0x7f;
    VerifyingKey::from_bytes(&bytes).ok().filter(|key| !unreduced && !key.is_weak())
}
