//! The names that the profile accepts for each claim. A new alias needs a test vector.

use serde_json::Value;

use crate::{Finding, Object};

pub const AGENT: &[&str] = &["sub", "agent", "agent_id", "agentId"];
pub const PRINCIPAL: &[&str] = &["principal", "principal_id", "mandant", "on_behalf_of"];
pub const SCOPE: &[&str] = &["scope", "actions", "allowed_actions", "action_types", "actionTypes"];
pub const LIMIT: &[&str] =
    &["max_amount", "amount_max", "limits.amount_max", "limits.max_amount", "amount_limit", "maxAmount"];
pub const CURRENCY: &[&str] = &["currency", "limits.currency"];
pub const COUNTERPARTIES: &[&str] =
    &["counterparties", "allowed_counterparties", "merchants", "counterparty"];
pub const MANDATE: &[&str] = &["mandate_id", "mandateId", "mid", "mandate"];
pub const RULING: &[&str] = &["decision", "dec", "result"];
pub const ACTION: &[&str] = &["action", "act"];
pub const RECEIPT: &[&str] = &["receipt_id", "receiptId"];
pub const PERIOD_LIMITS: &[(&str, PeriodMeasure)] = &[
    ("amountLimitPerMonth", PeriodMeasure::AmountPerMonth),
    ("limits.amount_per_period", PeriodMeasure::AmountPerPeriod),
    ("limits.per_month", PeriodMeasure::AmountPerMonth),
    ("frequency_limit", PeriodMeasure::ActionsPerPeriod),
    ("frequencyLimit", PeriodMeasure::ActionsPerPeriod),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PeriodMeasure {
    AmountPerMonth,
    AmountPerPeriod,
    ActionsPerPeriod,
}

/// A claim under all its aliases: its one value, none, or why it has no one value.
pub type Claim<T> = Result<Option<T>, Finding>;

pub fn lookup<'a>(claims: &'a Object, alias: &str) -> Option<&'a Value> {
    match alias.split_once('.') {
        Some((parent, name)) => claims.get(parent)?.get(name),
        None => claims.get(alias),
    }
}

/// Reads every alias that is present. None takes precedence, so they must agree.
pub fn resolve<T: PartialEq>(
    claims: &Object,
    aliases: &[&str],
    read: impl Fn(&Value) -> Claim<T>,
) -> Claim<T> {
    let mut first: Option<(&str, T)> = None;
    let mut unreadable = Vec::new();
    for &alias in aliases {
        match (lookup(claims, alias).map_or(Ok(None), &read), &first) {
            (Err(finding), _) => unreadable.push(finding.within(alias)),
            (Ok(Some(value)), None) => first = Some((alias, value)),
            (Ok(Some(value)), Some((other, agreed))) if value != *agreed => {
                return Err(Finding::invalid(format_args!("{other} and {alias} differ")));
            }
            _ => {}
        }
    }
    if unreadable.is_empty() { Ok(first.map(|(_, value)| value)) } else { Err(Finding::worst(unreadable)) }
}

/// Reads a name, which null leaves unsaid.
pub fn optional_text(value: &Value) -> Claim<String> {
    if value.is_null() { Ok(None) } else { text(value).map(Some) }
}

pub fn text(value: &Value) -> Result<String, Finding> {
    value.as_str().map(Into::into).ok_or_else(|| Finding::indeterminate("expected a string"))
}

/// Reads a claim that is only compared and shown, so that any JSON will do.
pub fn opaque(value: &Value) -> Claim<String> {
    Ok(optional_text(value).unwrap_or_else(|_| Some(canonical_text(value))))
}

pub fn canonical_text(value: &Value) -> String {
    String::from_utf8(assize_json::canonical(value)).expect("canonical JSON is UTF-8")
}

pub fn present<T>(claim: &Claim<T>) -> Option<&T> {
    claim.as_ref().ok()?.as_ref()
}
