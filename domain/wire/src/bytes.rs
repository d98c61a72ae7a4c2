//! Byte strings, and the hex in which people read and type them.

use std::{fmt, marker::PhantomData, ops::Deref, str::FromStr};

use crate::{DecodeError, Reader, Wire, Writer};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum HexError {
    #[error("not hex: {0}")]
    Digits(#[from] hex::FromHexError),
    #[error("expected {expected} bytes of hex, found {found}")]
    Length { expected: usize, found: usize },
    #[error("it fails its EIP-55 checksum: look for a typing mistake")]
    Checksum,
}

/// Reads hex in either case, with or without `0x`, ignoring white space around it.
pub fn parse_hex(text: &str) -> Result<Vec<u8>, HexError> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    Ok(hex::decode(text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")).unwrap_or(text))?)
}

/// Parses a string where it lies, without a copy.
pub struct Parse<T>(pub PhantomData<T>);

impl<T: FromStr<Err: fmt::Display>> serde::de::Visitor<'_> for Parse<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// Gives a type serde support through its `Display` and `FromStr`.
#[macro_export]
macro_rules! serde_as_string {
    ($name:ident) => {
        impl $crate::__serde::Serialize for $name {
            fn serialize<S: $crate::__serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> $crate::__serde::Deserialize<'de> for $name {
            fn deserialize<D: $crate::__serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_str($crate::__Parse(::std::marker::PhantomData))
            }
        }
    };
}

/// Declares a fixed number of bytes that people see as hex, after an optional prefix. With the prefix
/// comes a function that checks the text that the bytes were read from.
#[macro_export]
macro_rules! byte_array {
    ($(#[$doc:meta])* $name:ident, $length:literal $(, $prefix:literal, $check:path)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, $crate::Wire)]
        pub struct $name(pub [u8; $length]);

        impl ::std::fmt::Display for $name {
            fn fmt(&self, out: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                $(out.write_str($prefix)?;)?
                ::std::fmt::Display::fmt(&$crate::Bytes(self.0.to_vec()), out)
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, out: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(self, out)
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::HexError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let bytes = $crate::parse_hex(text)?;
                let wrong_length = $crate::HexError::Length { expected: $length, found: bytes.len() };
                let bytes = bytes.try_into().map_err(|_| wrong_length)?;
                $($check(bytes, text)?;)?
                Ok(Self(bytes))
            }
        }

        $crate::serde_as_string!($name);
    };
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    /// The canonical encoding of `value`.
    pub fn of(value: &impl Wire) -> Self {
        Self(value.encode())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&hex::encode(&self.0))
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl FromStr for Bytes {
    type Err = HexError;

    fn from_str(text: &str) -> Result<Self, HexError> {
        parse_hex(text).map(Self)
    }
}

impl Wire for Bytes {
    fn write(&self, out: &mut Writer) {
        out.bytes(&self.0);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self(input.bytes()?.to_vec()))
    }
}

serde_as_string!(Bytes);
