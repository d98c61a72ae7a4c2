//! Which actions a pack is judged on, and how its chain ties to its mandate and decision.

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Action, Decision, Finding, Mandate, Ruling, Status,
    chain::{DENIED, Entries, Entry},
};

type Constraint = fn(&Mandate, &Action) -> Finding;

pub const CONSTRAINTS: [(&str, Constraint); 4] = [
    ("action_scope", Mandate::check_scope),
    ("action_amount", Mandate::check_amount),
    ("action_currency", Mandate::check_currency),
    ("action_counterparty", Mandate::check_counterparty),
];

pub struct Judged {
    /// The entry's place from 1, or none for the decision.
    place: Option<usize>,
    pub action: Action,
    pub time: Result<Timestamp, Finding>,
}

/// The decision's action and those of this mandate's entries, less whatever was denied.
pub fn judged(
    mandate: Option<&Mandate>,
    decision: Option<&Decision>,
    entries: Option<&Entries<'_>>,
) -> Vec<Judged> {
    let undated = || Finding::indeterminate("the action has no time");
    let decided =
        decision.filter(|decision| decision.ruling() != Some(Ruling::Deny)).map(|decision| Judged {
            place: None,
            action: decision.action().cloned().unwrap_or_else(|| Action::from_json(&Value::Null)),
            time: decision.issued_at.clone().and_then(|time| time.ok_or_else(undated)),
        });
    let recorded = entries
        .into_iter()
        .flat_map(|entries| entries.0.iter().zip(1..))
        .filter(|(entry, _)| mandate.is_some_and(|mandate| is_under(mandate, entry)))
        .filter(|(entry, _)| entry.text("result") != Some(DENIED))
        .map(|(entry, place)| Judged {
            place: Some(place),
            action: entry.action(),
            time: entry.time.ok_or_else(undated),
        });
    decided.into_iter().chain(recorded).collect()
}

pub fn check_each(judged: &[Judged], check: impl Fn(&Judged) -> Finding) -> Finding {
    Finding::worst(judged.iter().map(|one| match one.place {
        Some(place) => check(one).within(format_args!("entry {place}")),
        None => check(one).within("the decision"),
    }))
}

fn is_under(mandate: &Mandate, entry: &Entry<'_>) -> bool {
    mandate.id().is_some_and(|id| entry.text("mandate_id") == Some(id))
}

pub fn check_chain_binding(
    mandate: Option<&Mandate>,
    decision: Option<&Decision>,
    entries: &Entries<'_>,
) -> Finding {
    let agents = match mandate.filter(|mandate| mandate.id().is_some()) {
        Some(mandate) => entries.check_each(|entry| match entry.text("agent") {
            Some(agent) if is_under(mandate, entry) => mandate.check_agent(agent),
            _ => Finding::SKIPPED,
        }),
        None => Finding::indeterminate("the mandate's id is unknown"),
    };
    let records = entries.check_each(|entry| match decision {
        Some(decision) if decision.id().is_some_and(|id| entry.text("decision_jti") == Some(id)) => {
            check_record(decision, entry)
        }
        _ => Finding::SKIPPED,
    });
    if records.status == Status::Skipped {
        return Finding::worst([agents, Finding::indeterminate("no entry records the decision")]);
    }
    Finding::worst([agents, records])
}

fn check_record(decision: &Decision, entry: &Entry<'_>) -> Finding {
    let same = |name: &str, is_same: Option<bool>| match is_same {
        Some(true) => Finding::VALID,
        Some(false) => Finding::invalid(format_args!("its {name} is not the decision's")),
        None => Finding::indeterminate(format_args!("the decision's {name} is unknown")),
    };
    let obeys = decision.ruling() != Some(Ruling::Deny) || entry.text("result") == Some(DENIED);
    Finding::worst([
        same("mandate", decision.mandate_id().map(|id| entry.text("mandate_id") == Some(id))),
        same("action", decision.action().map(|action| entry.action() == *action)),
        same("receipt", Some(decision.receipt_id().is_none_or(|id| entry.text("receipt_id") == Some(id)))),
        Finding::require(obeys, "the decision is deny, but the result is not denied"),
    ])
}
