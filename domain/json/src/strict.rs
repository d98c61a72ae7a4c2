//! Parses JSON, refusing repeated members and deep nesting.

use std::{cell::OnceCell, fmt};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, map::Entry};

/// How many arrays and objects may enclose one another.
pub const MAX_DEPTH: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    #[error("the text is not UTF-8 at byte {0}; save it as UTF-8")]
    NotUtf8(usize),
    #[error("not JSON: {0}")]
    Syntax(String),
    #[error("the JSON member {0:?} appears twice in one object")]
    DuplicateMember(String),
}

/// Parses one JSON document. A syntax error anywhere outranks a repeated member.
pub fn parse(bytes: &[u8]) -> Result<Value, JsonError> {
    let text = str::from_utf8(bytes).map_err(|error| JsonError::NotUtf8(error.valid_up_to()))?;
    let duplicate = OnceCell::new();
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = Node { depth: 0, duplicate: &duplicate }
        .deserialize(&mut reader)
        .and_then(|value| reader.end().map(|()| value))
        .map_err(|error| JsonError::Syntax(error.to_string()))?;
    duplicate.into_inner().map_or(Ok(value), |name| Err(JsonError::DuplicateMember(name)))
}

#[derive(Clone, Copy)]
struct Node<'a> {
    depth: usize,
    duplicate: &'a OnceCell<String>,
}

impl Node<'_> {
    fn child<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("nested deeper than {MAX_DEPTH} levels")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let child = self.child()?;
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(child)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let child = self.child()?;
        let mut members = Map::new();
        while let Some(name) = source.next_key::<String>()? {
            let value = source.next_value_seed(child)?;
            match members.entry(name) {
                Entry::Vacant(slot) => _ = slot.insert(value),
                Entry::Occupied(taken) => _ = self.duplicate.get_or_init(|| taken.key().clone()),
            }
        }
        Ok(Value::Object(members))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_repeated_under_another_spelling_is_refused() {
        assert_eq!(parse(br#"[{"a":1,"\u0061":1}]"#), Err(JsonError::DuplicateMember("a".into())));
    }

    #[test]
    fn broken_syntax_outranks_a_repeated_member() {
        for text in [r#"{"a":1,"a":2"#, "{} x", r#""\ud800""#, "1e999", "NaN", ""] {
            assert!(matches!(parse(text.as_bytes()), Err(JsonError::Syntax(_))), "{text}");
        }
        assert_eq!(parse(b"\"\xff\""), Err(JsonError::NotUtf8(1)));
    }

    #[test]
    fn nesting_stops_at_the_limit() {
        let nested = |depth| ["[".repeat(depth), "]".repeat(depth)].concat();
        assert!(parse(nested(MAX_DEPTH).as_bytes()).is_ok());
        let error = parse(nested(MAX_DEPTH + 1).as_bytes()).unwrap_err();
        assert!(error.to_string().contains("deeper than 100"));
    }
}
