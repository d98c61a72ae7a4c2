//! IETF Token Status Lists: to publish one, and to look a mandate up in those handed in.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jiff::Timestamp;
use miniz_oxide::{
    deflate::compress_to_vec_zlib,
    inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit},
};
use serde_json::{Value, json};

use crate::{
    Error, Finding, Jws, Object, PublicKey, SecretKey, jws, quote, time::numeric_date, whole_number,
};

/// The most that a list may inflate to: 134 million statuses of one bit.
pub const MAX_STATUS_LIST_BYTES: usize = 16 << 20;
const MEDIA_TYPE: &str = "statuslist+jwt";

/// Statuses of 1, 2, 4 or 8 bits: 0 is valid, 1 revoked and 2 suspended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StatusList {
    bits: u8,
    bytes: Vec<u8>,
}

impl StatusList {
    /// A list of at least `size` statuses, all valid.
    pub fn new(bits: u8, size: usize) -> Result<Self, Error> {
        let length = size.div_ceil(usize::from(8 / checked_bits(Some(bits.into()))?));
        if length > MAX_STATUS_LIST_BYTES {
            return Err(Error::new("the status list would be larger than 16 MiB"));
        }
        Ok(Self { bits, bytes: vec![0; length] })
    }

    /// Reads a `status_list` claim, `{bits, lst}`.
    pub fn from_json(claim: &Value) -> Result<Self, Error> {
        let bits = checked_bits(whole_number(&claim["bits"]))?;
        let encoded = claim["lst"].as_str().ok_or_else(|| Error::new("the status list has no lst"))?;
        let deflated = jws::decode(encoded).map_err(|error| error.within("lst"))?;
        let bytes = decompress_to_vec_zlib_with_limit(&deflated, MAX_STATUS_LIST_BYTES).map_err(|error| {
            let is_too_large = error.status == TINFLStatus::HasMoreOutput;
            Error::new(if is_too_large {
                "the status list inflates past 16 MiB"
            } else {
                "lst is not zlib data"
            })
        })?;
        Ok(Self { bits, bytes })
    }

    pub fn to_json(&self) -> Value {
        json!({"bits": self.bits, "lst": BASE64_URL_SAFE_NO_PAD.encode(compress_to_vec_zlib(&self.bytes, 9))})
    }

    pub fn get(&self, index: u64) -> Option<u8> {
        let (byte, shift) = self.locate(index)?;
        Some(self.bytes[byte] >> shift & self.mask())
    }

    pub fn set(&mut self, index: u64, status: u8) -> Result<(), Error> {
        let (byte, shift) = self
            .locate(index)
            .ok_or_else(|| Error::new(format_args!("index {index} is past the list's end")))?;
        if status > self.mask() {
            return Err(Error::new(format_args!("status {status} needs more than {} bits", self.bits)));
        }
        self.bytes[byte] = self.bytes[byte] & !(self.mask() << shift) | status << shift;
        Ok(())
    }

    /// The list as a JWT. Only the key that signed a mandate can speak for its status.
    pub fn sign(
        &self,
        uri: &str,
        now: Timestamp,
        expires: Option<Timestamp>,
        key: &SecretKey,
    ) -> Result<String, Error> {
        let mut claims = Object::new();
        claims.insert("sub".into(), uri.into());
        claims.insert("iat".into(), now.as_second().into());
        claims.insert("status_list".into(), self.to_json());
        if let Some(expires) = expires {
            if expires.as_second() <= now.as_second() {
                return Err(Error::new("the status list would expire before it is issued"));
            }
            claims.insert("exp".into(), expires.as_second().into());
        }
        let token = Jws::sign(MEDIA_TYPE, &claims, key);
        jws::check_size(&token)?;
        Ok(token)
    }

    fn locate(&self, index: u64) -> Option<(usize, u8)> {
        let per_byte = u64::from(8 / self.bits);
        let byte = usize::try_from(index / per_byte).ok().filter(|byte| *byte < self.bytes.len())?;
        Some((byte, (index % per_byte) as u8 * self.bits))
    }

    fn mask(&self) -> u8 {
        u8::MAX >> (8 - self.bits)
    }
}

fn checked_bits(bits: Option<u64>) -> Result<u8, Error> {
    match bits {
        Some(bits @ (1 | 2 | 4 | 8)) => Ok(bits as u8),
        _ => Err(Error::new("a status list's bits must be 1, 2, 4 or 8")),
    }
}

/// Where a mandate's status is kept.
#[derive(Debug, Clone)]
pub struct StatusReference {
    index: u64,
    uri: String,
}

impl StatusReference {
    pub fn read(status: &Value) -> Result<Self, Finding> {
        let reference = &status["status_list"];
        match (whole_number(&reference["idx"]), reference["uri"].as_str()) {
            (Some(index), Some(uri)) => Ok(Self { index, uri: uri.into() }),
            _ => Err(Finding::indeterminate("status has no status_list with idx and uri")),
        }
    }

    /// The status in the latest usable list, or on a tie the worst. If the latest cannot be read,
    /// an older one is no substitute: it may predate a revocation.
    pub fn check<'a>(
        &self,
        tokens: impl Iterator<Item = &'a str>,
        issuer: &PublicKey,
        at: Timestamp,
    ) -> Finding {
        let mut usable = Vec::new();
        let mut objection = String::new();
        for token in tokens {
            match self.admit(token, issuer, at) {
                Ok(list) => usable.push(list),
                Err(error) => objection = format!(" (last tried: {error})"),
            }
        }
        let Some(latest) = usable.iter().map(|(issued_at, _)| *issued_at).max() else {
            return Finding::indeterminate(format_args!(
                "no usable status list for {}{objection}",
                quote(&self.uri)
            ));
        };
        let newest = usable.iter().filter(|(issued_at, _)| *issued_at == latest);
        Finding::worst(newest.map(|(_, claim)| {
            match StatusList::from_json(claim).map(|list| list.get(self.index)) {
                Ok(Some(0)) => Finding::VALID,
                Ok(Some(1)) => Finding::invalid("the mandate is revoked"),
                Ok(Some(2)) => Finding::invalid("the mandate is suspended"),
                Ok(Some(other)) => {
                    Finding::indeterminate(format_args!("status {other} has no meaning in the profile"))
                }
                Ok(None) => {
                    Finding::indeterminate(format_args!("index {} is past the list's end", self.index))
                }
                Err(error) => Finding::indeterminate(error),
            }
        }))
    }

    /// The time of issue and the `status_list` claim of a list that may speak for this mandate.
    fn admit(&self, token: &str, issuer: &PublicKey, at: Timestamp) -> Result<(Timestamp, Value), Error> {
        let mut list = Jws::parse(token)?;
        let issued_at = numeric_date(&list.claims, "iat")?.ok_or_else(|| Error::new("it has no iat"))?;
        Finding::worst([
            Finding::require(list.header.get("typ").is_some_and(|typ| typ == MEDIA_TYPE), "its typ is wrong"),
            Finding::require(
                list.claims.get("sub").is_some_and(|sub| *sub == *self.uri),
                "it is for another uri",
            ),
            Finding::require(issued_at <= at, "it was issued after the time of the check"),
            Finding::require(numeric_date(&list.claims, "exp")?.is_none_or(|exp| at < exp), "it has expired"),
            Finding::require(list.is_signed_by(issuer), "the mandate's key did not sign it"),
        ])
        .into_result()?;
        Ok((issued_at, list.claims.remove("status_list").unwrap_or_default()))
    }
}
