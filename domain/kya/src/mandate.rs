//! A mandate's claims under their aliases, and its four constraints on an action.

use std::{collections::BTreeSet, ops::Bound};

use serde_json::Value;

use crate::{
    Action, Amount, Disclosed, Finding, PublicKey, Timestamp,
    aliases::{self, Claim, PeriodMeasure, present, resolve},
    member, quote,
    status_list::StatusReference,
    time::Window,
};

/// What a mandate says. Nothing here shows who said it.
#[derive(Debug, Clone)]
pub struct Mandate {
    id: Claim<String>,
    agent: Claim<String>,
    principal: Claim<String>,
    scope: Claim<Scope>,
    limit: Claim<Amount>,
    currency: Claim<String>,
    counterparties: Claim<BTreeSet<String>>,
    pub(crate) period_limits: Vec<PeriodLimit>,
    pub(crate) window: Result<Window, Finding>,
    pub(crate) status: Claim<StatusReference>,
    pub(crate) may_hide_constraints: bool,
    may_hide_scope_items: bool,
    may_hide_counterparties: bool,
}

#[derive(Debug, Clone)]
pub struct PeriodLimit {
    pub claim: &'static str,
    pub measure: PeriodMeasure,
    pub value: Value,
}

impl Mandate {
    pub fn read(disclosed: &Disclosed) -> Self {
        let claims = &disclosed.claims;
        let is_partly_hidden =
            |names: &[&str]| names.iter().any(|name| disclosed.partly_hidden.contains(*name));
        let period_limits = aliases::PERIOD_LIMITS.iter().filter_map(|&(claim, measure)| {
            Some(PeriodLimit { claim, measure, value: aliases::lookup(claims, claim)?.clone() })
        });
        // A null constraint is unreadable, not absent: JavaScript writes NaN as null.
        Self {
            id: member(claims, "jti").or(claims.get("id")).map_or(Ok(None), aliases::optional_text),
            agent: resolve(claims, aliases::AGENT, aliases::optional_text),
            principal: resolve(claims, aliases::PRINCIPAL, aliases::opaque),
            scope: resolve(claims, aliases::SCOPE, |value| Scope::read(value).map(Some)),
            limit: resolve(claims, aliases::LIMIT, |value| Ok(Some(Amount::from_json(value)?))),
            currency: resolve(claims, aliases::CURRENCY, |value| aliases::text(value).map(Some)),
            counterparties: resolve(claims, aliases::COUNTERPARTIES, |value| text_set(value).map(Some)),
            period_limits: period_limits.collect(),
            window: Window::read(claims),
            status: member(claims, "status").map(StatusReference::read).transpose(),
            may_hide_constraints: disclosed.hides_claims || is_partly_hidden(&["limits"]),
            may_hide_scope_items: is_partly_hidden(aliases::SCOPE),
            may_hide_counterparties: is_partly_hidden(aliases::COUNTERPARTIES),
        }
    }

    pub fn id(&self) -> Option<&str> {
        present(&self.id).map(String::as_str)
    }

    pub fn agent(&self) -> Option<&str> {
        present(&self.agent).map(String::as_str)
    }

    pub fn principal(&self) -> Option<&str> {
        present(&self.principal).map(String::as_str)
    }

    pub(crate) fn check_claims(&self) -> Finding {
        fn needed<T>(claim: &Claim<T>, name: &str) -> Finding {
            match claim {
                Ok(None) => Finding::indeterminate(format_args!("the mandate has no {name}")),
                other => Finding::of(other),
            }
        }
        Finding::worst([
            needed(&self.agent, "agent (sub)"),
            needed(&self.scope, "scope"),
            needed(&self.id, "id (jti)"),
            Finding::of(&self.principal),
            Finding::of(&self.limit),
            Finding::of(&self.currency),
            Finding::of(&self.counterparties),
        ])
    }

    pub(crate) fn check_agent(&self, named: &str) -> Finding {
        match self.agent() {
            Some(agent) if agent == named => Finding::VALID,
            Some(_) => Finding::invalid(format_args!("{} is not the mandate's agent", quote(named))),
            None => Finding::indeterminate("the mandate's agent is unknown"),
        }
    }

    /// `issuer` is the key that verified this mandate, if one did.
    pub(crate) fn check_status<'a>(
        &self,
        lists: impl Iterator<Item = &'a str>,
        issuer: Option<&PublicKey>,
        at: Timestamp,
    ) -> Finding {
        match (&self.status, issuer) {
            (Ok(None), _) => Finding::SKIPPED,
            (Ok(Some(reference)), Some(issuer)) => reference.check(lists, issuer, at),
            (Ok(Some(_)), None) => {
                Finding::indeterminate("no key verified the mandate, so none can verify a list")
            }
            (Err(finding), _) => finding.clone(),
        }
    }

    pub(crate) fn check_scope(&self, action: &Action) -> Finding {
        self.constrain(&self.scope, action.kind.as_ref(), "type", |scope, kind| {
            listed(scope.covers(kind), self.may_hide_scope_items, kind, "in the scope")
        })
    }

    pub(crate) fn check_amount(&self, action: &Action) -> Finding {
        self.constrain(&self.limit, action.amount.as_ref(), "amount", |limit, amount| match amount {
            Err(error) => Finding::invalid(error),
            Ok(amount) if amount.is_negative() || amount > limit => {
                let [amount, limit] = [amount, limit].map(|value| quote(&value.to_string()));
                Finding::invalid(format_args!("the amount {amount} is not between 0 and {limit}"))
            }
            Ok(_) => Finding::VALID,
        })
    }

    pub(crate) fn check_currency(&self, action: &Action) -> Finding {
        self.constrain(&self.currency, action.currency.as_ref(), "currency", |allowed, currency| {
            listed(allowed == currency, false, currency, "the mandate's currency")
        })
    }

    pub(crate) fn check_counterparty(&self, action: &Action) -> Finding {
        self.constrain(
            &self.counterparties,
            action.counterparty.as_ref(),
            "counterparty",
            |allowed, party| {
                listed(allowed.contains(party), self.may_hide_counterparties, party, "a listed counterparty")
            },
        )
    }

    fn constrain<C, F>(
        &self,
        constraint: &Claim<C>,
        field: Option<&F>,
        name: &str,
        check: impl FnOnce(&C, &F) -> Finding,
    ) -> Finding {
        match (constraint, field) {
            (Ok(Some(constraint)), Some(field)) => check(constraint, field),
            (Ok(Some(_)), None) => Finding::indeterminate(format_args!("the action has no {name}")),
            (Ok(None), _) if self.may_hide_constraints => {
                Finding::indeterminate(format_args!("a constraint on the {name} may be withheld"))
            }
            (Ok(None), _) => Finding::SKIPPED,
            (Err(_), _) => {
                Finding::indeterminate(format_args!("the constraint on the {name} cannot be read"))
            }
        }
    }
}

fn listed(is_listed: bool, may_be_withheld: bool, item: &str, place: &str) -> Finding {
    match (is_listed, may_be_withheld) {
        (true, _) => Finding::VALID,
        (false, true) => {
            Finding::indeterminate(format_args!("{} is not {place}, unless withheld", quote(item)))
        }
        (false, false) => Finding::invalid(format_args!("{} is not {place}", quote(item))),
    }
}

fn text_set(value: &Value) -> Result<BTreeSet<String>, Finding> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(aliases::text).collect()
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Scope {
    items: BTreeSet<String>,
    /// Each `p.*` as `p.`, less those that a shorter one covers. Only an action type's nearest
    /// predecessor can then be a prefix of it, which saves a scan of the scope for every action.
    prefixes: BTreeSet<String>,
}

impl Scope {
    fn read(value: &Value) -> Result<Self, Finding> {
        let items: BTreeSet<String> = match value {
            Value::String(text) => text.split(' ').filter(|item| !item.is_empty()).map(Into::into).collect(),
            list => text_set(list)?,
        };
        let wildcards =
            items.iter().filter_map(|item| item.strip_suffix('*')).filter(|stem| stem.ends_with('.'));
        let mut prefixes: Vec<_> = wildcards.map(String::from).collect();
        prefixes.sort();
        prefixes.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
        Ok(Self { items, prefixes: prefixes.into_iter().collect() })
    }

    fn covers(&self, kind: &str) -> bool {
        let predecessor =
            self.prefixes.range::<str, _>((Bound::Unbounded, Bound::Excluded(kind))).next_back();
        self.items.contains(kind) || predecessor.is_some_and(|prefix| kind.starts_with(prefix))
    }
}
