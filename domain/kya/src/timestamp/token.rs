//! Reads a TimeStampToken: CMS SignedData around a TSTInfo.

use der::{
    Decode, Encode, Tag, Tagged,
    asn1::{AnyRef, ObjectIdentifier as Oid},
};
use jiff::{Timestamp, civil::DateTime, tz::Offset};

use super::asn1::{self, FIRST_OPTION, SHA256, TST_INFO, children, contents, misshapen, sequence};
use crate::Error;

pub const MAX_TOKEN_BYTES: usize = 64 << 10;
const SIGNED_DATA: Oid = Oid::new_unwrap("1.2.840.113549.1.7.2");

/// A well-formed token whose signature has not been checked.
#[derive(Debug)]
pub struct TimestampToken<'a> {
    imprint_algorithm: Oid,
    imprint: &'a [u8],
    time: Timestamp,
    pub(super) nonce: Option<AnyRef<'a>>,
    /// The TSTInfo as signed.
    pub(super) info: &'a [u8],
    pub(super) certificates: Vec<Vec<u8>>,
    pub(super) signer_infos: Vec<AnyRef<'a>>,
}

impl<'a> TimestampToken<'a> {
    pub fn parse(der: &'a [u8]) -> Result<Self, Error> {
        if der.len() > MAX_TOKEN_BYTES {
            return Err(Error::new("the timestamp token is larger than 64 KiB"));
        }
        let signed_data = sequence(asn1::typed_content(AnyRef::from_der(der)?, SIGNED_DATA)?)?;
        let [_version, _digest_algorithms, content, ref options @ .., signer_infos] = signed_data[..] else {
            return Err(misshapen("SignedData"));
        };
        let enclosed = options.iter().find(|option| option.tag() == FIRST_OPTION);
        let certificates = enclosed.map(|set| children(*set, FIRST_OPTION)).transpose()?.unwrap_or_default();

        let info = contents(asn1::typed_content(content, TST_INFO)?, Tag::OctetString)?;
        let fields = sequence(AnyRef::from_der(info)?)?;
        let [version, _policy, imprint, _serial, time, ref options @ ..] = fields[..] else {
            return Err(misshapen("TSTInfo"));
        };
        let [imprint_algorithm, imprint] = sequence(imprint)?[..] else {
            return Err(misshapen("MessageImprint"));
        };
        if version.decode_as() != Ok(1_u8) {
            return Err(Error::new("the TSTInfo is not of version 1"));
        }
        Ok(Self {
            imprint_algorithm: asn1::algorithm(imprint_algorithm)?,
            imprint: contents(imprint, Tag::OctetString)?,
            time: generalized_time(contents(time, Tag::GeneralizedTime)?)
                .ok_or_else(|| misshapen("genTime"))?,
            nonce: options.iter().copied().find(|option| option.tag() == Tag::Integer),
            info,
            certificates: certificates.iter().map(Encode::to_der).collect::<Result<_, _>>()?,
            signer_infos: children(signer_infos, Tag::Set)?,
        })
    }

    pub fn time(&self) -> Timestamp {
        self.time
    }

    /// The imprint must be the target's hash itself, not a hash of that.
    pub fn check_imprint(&self, expected: &[u8; 32]) -> Result<(), Error> {
        if self.imprint_algorithm != SHA256 {
            return Err(Error::new("the imprint is not SHA-256"));
        }
        if self.imprint != expected {
            return Err(Error::new("the imprint is not the target's hash"));
        }
        Ok(())
    }
}

/// `YYYYMMDDhhmmss[.s...]Z`. Digits beyond nanoseconds are dropped.
fn generalized_time(bytes: &[u8]) -> Option<Timestamp> {
    let text = str::from_utf8(bytes).ok()?.strip_suffix('Z')?;
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    if seconds.len() != 14 || !is_digits(seconds) || !is_digits(fraction) {
        return None;
    }
    let civil: DateTime = format!("{}T{}.{fraction:.9}", &seconds[..8], &seconds[8..]).parse().ok()?;
    Offset::UTC.to_timestamp(civil).ok()
}
