//! The scalar types of the schemas, each checked when it is made.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use sha2::{Digest as _, Sha256};

/// The integers that every JSON reader keeps exact.
pub const SECONDS: RangeInclusive<i64> = 0..=(1 << 53) - 1;

macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $rule:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                if $is_valid(&text) { Ok(Self(text)) } else { Err(format!("{:?} is not {}", opening(&text), $rule)) }
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

checked_text!(
    /// Up to 255 ASCII letters, digits and `._:/-`, starting with a letter or digit.
    Identifier,
    is_identifier,
    "an identifier (1 to 255 of A-Z a-z 0-9 . _ : / -, starting with a letter or digit)"
);

checked_text!(
    /// Any text of 1 to 255 characters.
    Label,
    |text: &str| (1..=255).contains(&text.chars().count()),
    "1 to 255 characters long"
);

fn is_identifier(text: &str) -> bool {
    text.len() <= 255
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._:/-".contains(&byte))
}

fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
}

pub fn is_base64url(text: &str, length: RangeInclusive<usize>) -> bool {
    length.contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// A SHA-256 digest, written `sha256:` and 64 lower-case hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut bytes = [0; 32];
        text.strip_prefix("sha256:")
            .filter(|digits| !digits.bytes().any(|digit| digit.is_ascii_uppercase()))
            .and_then(|digits| hex::decode_to_slice(digits, &mut bytes).ok())
            .ok_or_else(|| format!("{:?} is not `sha256:` and 64 lower-case hex digits", opening(text)))?;
        Ok(Self(bytes))
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).expect("32 bytes make 64 digits");
        f.write_str("sha256:")?;
        f.write_str(str::from_utf8(&digits).expect("hex is ASCII"))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        writer.collect_str(self)
    }
}

/// An optional member. Absent and null hash differently, so the difference is kept.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Nullable<T> {
    #[default]
    Absent,
    Null,
    Set(T),
}

impl<T> Nullable<T> {
    pub fn get(&self) -> Option<&T> {
        match self {
            Self::Set(value) => Some(value),
            Self::Absent | Self::Null => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }
}

impl<T> From<Option<T>> for Nullable<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Self::Set)
    }
}

impl<T: Serialize> Serialize for Nullable<T> {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(writer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Nullable<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        Option::deserialize(reader).map(Self::from)
    }
}

pub fn seconds<'de, D: Deserializer<'de>>(reader: D) -> Result<i64, D::Error> {
    Some(i64::deserialize(reader)?)
        .filter(|time| SECONDS.contains(time))
        .ok_or_else(|| D::Error::custom("a time must be between 0 and 2^53 - 1"))
}

/// A key or nonce: 43 base64url characters.
pub fn base64url_of_32_bytes<'de, D: Deserializer<'de>>(reader: D) -> Result<String, D::Error> {
    Some(String::deserialize(reader)?)
        .filter(|text| is_base64url(text, 43..=43))
        .ok_or_else(|| D::Error::custom("a key or nonce must be 43 base64url characters"))
}

pub fn at_most<'de, const MAX: usize, D: Deserializer<'de>, T: Deserialize<'de>>(
    reader: D,
) -> Result<Vec<T>, D::Error> {
    Some(Vec::deserialize(reader)?)
        .filter(|items| items.len() <= MAX)
        .ok_or_else(|| D::Error::custom(format_args!("a list has more than {MAX} items")))
}
