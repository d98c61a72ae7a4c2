//! Any canonical value, for tools that know no schema.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::codec::{ARRAY, BOOL, BYTES, INT, NULL, OBJECT, STRING};
use crate::{Bytes, DecodeError, MAX_DEPTH, Reader, Text, Wire, Writer};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i128),
    Bytes(Bytes),
    String(Text),
    Array(Vec<Value>),
    Object(BTreeMap<Text, Value>),
}

impl Value {
    fn read_within(input: &mut Reader<'_>, containers: usize) -> Result<Self, DecodeError> {
        Ok(match input.peek()? {
            NULL => <()>::read(input).map(|()| Self::Null)?,
            BOOL => Self::Bool(input.bool()?),
            INT => Self::Int(input.int()?),
            BYTES => Self::Bytes(Bytes::read(input)?),
            STRING => Self::String(Text::read(input)?),
            ARRAY | OBJECT if containers == MAX_DEPTH => return Err(DecodeError::TooDeep),
            ARRAY => {
                let items = (0..input.array()?).map(|_| Self::read_within(input, containers + 1));
                Self::Array(items.collect::<Result<_, _>>()?)
            }
            OBJECT => Self::Object(Self::read_fields(input, containers + 1)?),
            reserved => return Err(DecodeError::ReservedTag(reserved)),
        })
    }

    fn read_fields(input: &mut Reader<'_>, containers: usize) -> Result<BTreeMap<Text, Self>, DecodeError> {
        let mut fields = BTreeMap::new();
        let mut previous: &[u8] = &[];
        for _ in 0..input.object()? {
            if input.peek()? != STRING {
                return Err(DecodeError::KeyNotString);
            }
            let before = input.rest;
            let key = Text::read(input)?;
            let encoded = &before[..before.len() - input.rest.len()];
            match previous.cmp(encoded) {
                Ordering::Less => previous = encoded,
                Ordering::Equal => return Err(DecodeError::DuplicateKey),
                Ordering::Greater => return Err(DecodeError::UnsortedKeys),
            }
            fields.insert(key, Self::read_within(input, containers)?);
        }
        Ok(fields)
    }
}

impl Wire for Value {
    fn write(&self, out: &mut Writer) {
        match self {
            Self::Null => out.null(),
            Self::Bool(value) => out.bool(*value),
            Self::Int(value) => out.int(*value),
            Self::Bytes(value) => value.write(out),
            Self::String(value) => value.write(out),
            Self::Array(items) => items.write(out),
            Self::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_cached_key(|(key, _)| key.encode());
                out.object(fields.len());
                for (key, value) in fields {
                    key.write(out);
                    value.write(out);
                }
            }
        }
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Self::read_within(input, 0)
    }
}

/// Bytes show as `{"$bytes": "<hex>"}`, and integers keep every digit.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => out.serialize_unit(),
            Self::Bool(value) => out.serialize_bool(*value),
            Self::Int(value) => out.serialize_i128(*value),
            Self::Bytes(value) => out.collect_map([("$bytes", value)]),
            Self::String(value) => value.serialize(out),
            Self::Array(items) => out.collect_seq(items),
            Self::Object(fields) => out.collect_map(fields),
        }
    }
}
