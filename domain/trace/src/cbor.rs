//! As much CBOR as an envelope needs. General decoders hide how an item was encoded, and the reason
//! codes depend on exactly that.

use crate::{Reason, Refusal};

pub const BYTES: u8 = 2;
pub const TEXT: u8 = 3;
pub const ARRAY: u8 = 4;
pub const MAP: u8 = 5;
pub const TAG: u8 = 6;
const SIMPLE: u8 = 7;
const BREAK: u8 = 0xff;
const MAX_DEPTH: usize = 64;

/// Checks that the bytes are one well-formed item, deterministically encoded (RFC 8949, 4.2.1).
pub fn check_deterministic(bytes: &[u8]) -> Result<(), Refusal> {
    let mut reader = Reader::new(bytes);
    reader.skip_item(0).ok_or(Reason::MalformedEnvelope)?;
    Reason::NoncanonicalCbor.unless(reader.deterministic && reader.rest.is_empty())
}

/// Appends a byte or text string.
pub fn write_string(major: u8, content: &[u8], out: &mut Vec<u8>) {
    let length = content.len() as u64;
    let (info, width) = shortest_form(length);
    out.push(major << 5 | info);
    out.extend(&length.to_be_bytes()[8 - width..]);
    out.extend(content);
}

/// The additional information and the count of following bytes that encode an argument.
fn shortest_form(argument: u64) -> (u8, usize) {
    match argument {
        0..24 => (argument as u8, 0),
        24..0x100 => (24, 1),
        0x100..0x1_0000 => (25, 2),
        0x1_0000..0x1_0000_0000 => (26, 4),
        _ => (27, 8),
    }
}

pub struct Reader<'a> {
    rest: &'a [u8],
    deterministic: bool,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, deterministic: true }
    }

    /// The major type and the argument, which an indefinite length lacks.
    pub fn head(&mut self) -> Option<(u8, Option<u64>)> {
        let first = *self.rest.split_off_first()?;
        let (major, info) = (first >> 5, first & 0x1f);
        let argument = match info {
            0..24 => u64::from(info),
            24..28 => self.take(1 << (info - 24))?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)),
            31 if (BYTES..=MAP).contains(&major) => {
                self.deterministic = false;
                return Some((major, None));
            }
            _ => return None,
        };
        self.deterministic &= match (major, info) {
            (SIMPLE, 24) if argument < 32 => return None,
            (SIMPLE, 26) => !fits_half(f32::from_bits(argument as u32)),
            (SIMPLE, 27) => !fits_single(f64::from_bits(argument)),
            (SIMPLE, _) => true,
            _ => shortest_form(argument).0 == info,
        };
        Some((major, Some(argument)))
    }

    pub fn byte_string(&mut self) -> Option<&'a [u8]> {
        let (BYTES, Some(length)) = self.head()? else { return None };
        self.take(length)
    }

    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(length).ok()?)
    }

    fn skip_item(&mut self, depth: usize) -> Option<()> {
        if depth > MAX_DEPTH {
            return None;
        }
        match self.head()? {
            (major @ (BYTES | TEXT), Some(length)) => self.skip_string(major, length)?,
            (major @ (BYTES | TEXT), None) => {
                while self.has_more(&mut None) {
                    let (_, length) = self.head().filter(|(chunk_major, _)| *chunk_major == major)?;
                    self.skip_string(major, length?)?;
                }
            }
            (ARRAY, mut remaining) => {
                while self.has_more(&mut remaining) {
                    self.skip_item(depth + 1)?;
                }
            }
            (MAP, mut remaining) => {
                let mut previous_key: &[u8] = &[];
                while self.has_more(&mut remaining) {
                    let start = self.rest;
                    self.skip_item(depth + 1)?;
                    let key = &start[..start.len() - self.rest.len()];
                    self.deterministic &= previous_key < key;
                    previous_key = key;
                    self.skip_item(depth + 1)?;
                }
            }
            (TAG, _) => self.skip_item(depth + 1)?,
            _ => {}
        }
        Some(())
    }

    fn skip_string(&mut self, major: u8, length: u64) -> Option<()> {
        let content = self.take(length)?;
        (major == BYTES || str::from_utf8(content).is_ok()).then_some(())
    }

    /// Counts down a definite length, or consumes the break that ends an indefinite one.
    fn has_more(&mut self, remaining: &mut Option<u64>) -> bool {
        match (remaining, self.rest) {
            (Some(0), _) => return false,
            (Some(count), _) => *count -= 1,
            (None, [BREAK, rest @ ..]) => {
                self.rest = rest;
                return false;
            }
            (None, _) => {}
        }
        true
    }
}

fn fits_single(value: f64) -> bool {
    if value.is_nan() { value.to_bits().trailing_zeros() >= 29 } else { f64::from(value as f32) == value }
}

/// A half has 11 significant bits, and is a multiple of 2^-24 no larger than 65,504.
fn fits_half(value: f32) -> bool {
    let in_range = value.abs() <= 65_504.0 && (value * 16_777_216.0).fract() == 0.0;
    value.to_bits().trailing_zeros() >= 13 && (in_range || !value.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(items: &str, expected: Option<Reason>) {
        for item in items.split(' ') {
            let outcome = check_deterministic(&hex::decode(item).unwrap());
            assert_eq!(outcome.err().map(|refusal| refusal.reason), expected, "{item}");
        }
    }

    #[test]
    fn shortest_forms_in_key_order_pass() {
        assert_all("17 1818 f93c00 fa47c35000 fb3ff199999999999a f820 a21818002000 d280", None);
    }

    #[test]
    fn long_forms_indefinite_lengths_and_disordered_keys_are_not_deterministic() {
        let items = "1817 1900ff 5f4100ff 9fff a202000100 a201000100 fa3f800000 fb7ff8000000000000 0000";
        assert_all(items, Some(Reason::NoncanonicalCbor));
    }

    #[test]
    fn truncated_reserved_and_overdeep_items_are_malformed() {
        let items = "18 1c ff 1f f800 61ff 5f6100ff 9f bf00ff 9bffffffffffffffff 821817";
        assert_all(items, Some(Reason::MalformedEnvelope));
        assert_all(&("81".repeat(MAX_DEPTH + 1) + "00"), Some(Reason::MalformedEnvelope));
    }
}
