//! What an agent did, or proposes to do.

use serde_json::Value;

use crate::{Amount, Error, Object, member, sha256};

/// An action as a decision or a chain entry states it: `{type, amount, currency, counterparty}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Action {
    pub kind: Option<String>,
    pub amount: Option<Result<Amount, Error>>,
    pub currency: Option<String>,
    pub counterparty: Option<String>,
    /// A hash of whatever else it says, so that two actions are equal only if all of it is.
    remainder: crate::Hash,
}

impl Action {
    /// A text field that is no string counts as missing, as does every field of a non-object.
    pub fn from_json(action: &Value) -> Self {
        let none = Object::new();
        let members = action.as_object().unwrap_or(&none);
        let text = |name| action[name].as_str().map(String::from);
        let amount = member(members, "amount").map(Amount::from_json);
        let is_read = |name: &str, value: &Value| match name {
            "type" | "currency" | "counterparty" => value.is_string() || value.is_null(),
            "amount" => !matches!(amount, Some(Err(_))),
            _ => false,
        };
        let remainder = match action {
            Value::Object(_) => {
                assize_json::canonical_members(members.iter().filter(|(name, value)| !is_read(name, value)))
            }
            other => assize_json::canonical(other),
        };
        Self {
            kind: text("type"),
            amount,
            currency: text("currency"),
            counterparty: text("counterparty"),
            remainder: sha256(&remainder),
        }
    }

    pub fn new(kind: &str, amount: &Amount, currency: &str, counterparty: &str) -> Self {
        Self::from_json(&Self::json(kind, amount, currency, counterparty))
    }

    /// The same action as the `action` claim of a decision. A string keeps the amount exact.
    pub fn json(kind: &str, amount: &Amount, currency: &str, counterparty: &str) -> Value {
        serde_json::json!({
            "type": kind, "amount": amount.to_string(), "currency": currency, "counterparty": counterparty,
        })
    }
}
