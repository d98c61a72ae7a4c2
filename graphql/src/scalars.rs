//! The API's scalars. Hex is written in lower case, and read in either case, with or without `0x`.

use assize_wire::Wire;
use async_graphql::{InputValueError, InputValueResult, Json, Scalar, ScalarType, Value};
use serde::Deserialize;

macro_rules! text_scalars {
    ($($(#[$doc:meta])* $name:ident($inner:ty);)*) => {$(
        #[derive(Deserialize)]
        pub struct $name(pub $inner);

        $(#[$doc])*
        #[Scalar]
        impl ScalarType for $name {
            fn parse(value: Value) -> InputValueResult<Self> {
                match value {
                    Value::String(text) => Ok(Self(text.parse()?)),
                    _ => Err(InputValueError::custom("expected a string")),
                }
            }

            fn to_value(&self) -> Value {
                Value::String(self.0.to_string())
            }
        }
    )*};
}

text_scalars! {
    /// Bytes in hex.
    Bytes(assize_wire::Bytes);
    /// 32 bytes in hex.
    Hash(assize_wire::Hash);
    /// An Ed25519 public key: 32 bytes in hex.
    PublicKey(assize_wire::PublicKey);
    /// An Ed25519 signature: 64 bytes in hex.
    Signature(assize_wire::Signature);
    /// 16 random bytes in hex.
    Nonce(assize_court::command::Nonce);
    /// A ballot's salt: 32 bytes in hex.
    Salt(assize_court::ballot::Salt);
    /// A share of a ballot's salt, encrypted to one replica: 80 bytes in hex.
    SealedShare(assize_court::ballot::SealedShare);
    /// An address on an EVM chain: 20 bytes in hex.
    EvmAddress(assize_protocol::payment::EvmAddress);
    /// Whole atomic units, as a decimal string.
    Amount(assize_protocol::Amount);
}

impl Bytes {
    pub fn of(value: &impl Wire) -> Self {
        Self(assize_wire::Bytes::of(value))
    }
}

#[derive(Clone, Copy, Deserialize)]
pub struct Long(pub u64);

/// A whole number from 0 that may not fit in 32 bits: an index, a count, seconds, or a Unix time.
#[Scalar]
impl ScalarType for Long {
    fn parse(value: Value) -> InputValueResult<Self> {
        match value {
            Value::Number(number) => number
                .as_u64()
                .map(Self)
                .ok_or_else(|| InputValueError::custom("expected a whole number from 0")),
            Value::String(digits) => Ok(Self(digits.parse()?)),
            _ => Err(InputValueError::custom("expected a number")),
        }
    }

    fn to_value(&self) -> Value {
        Value::Number(self.0.into())
    }
}

/// A canonical value as JSON. Bytes become hex, and an integer too large for a double a decimal string.
pub fn json_of(value: &impl Wire) -> Json<serde_json::Value> {
    use assize_wire::Value as Canonical;
    fn convert(value: Canonical) -> serde_json::Value {
        match value {
            Canonical::Null => serde_json::Value::Null,
            Canonical::Bool(value) => value.into(),
            Canonical::Int(value) if value.unsigned_abs() < 1 << 53 => (value as i64).into(),
            Canonical::Int(value) => value.to_string().into(),
            Canonical::Bytes(value) => value.to_string().into(),
            Canonical::String(value) => value.to_string().into(),
            Canonical::Array(items) => items.into_iter().map(convert).collect(),
            Canonical::Object(fields) => fields
                .into_iter()
                .map(|(name, value)| match value {
                    // An amount is a string at every size, as it is everywhere else in the API.
                    Canonical::Int(units) if &*name == "amount" => {
                        (name.to_string(), units.to_string().into())
                    }
                    value => (name.to_string(), convert(value)),
                })
                .collect(),
        }
    }
    Json(Canonical::decode(&value.encode()).map(convert).unwrap_or_default())
}
