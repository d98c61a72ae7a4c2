//! A gate's signed decision on one action.

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    Action, Error, Finding, Jws, Mandate, Object, SecretKey,
    aliases::{self, Claim, present, resolve},
    jws,
    time::numeric_date,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    Allow,
    Deny,
}

/// What a decision says. Nothing here shows who said it.
#[derive(Debug, Clone)]
pub struct Decision {
    id: Option<String>,
    mandate_id: Claim<String>,
    agent: Claim<String>,
    ruling: Claim<String>,
    action: Claim<Action>,
    receipt_id: Claim<String>,
    pub(crate) issued_at: Claim<Timestamp>,
}

impl Decision {
    pub fn read(claims: &Object) -> Self {
        Self {
            id: claims.get("jti").and_then(Value::as_str).map(Into::into),
            mandate_id: resolve(claims, aliases::MANDATE, aliases::optional_text),
            agent: resolve(claims, aliases::AGENT, aliases::optional_text),
            ruling: resolve(claims, aliases::RULING, aliases::opaque),
            action: resolve(claims, aliases::ACTION, |value| {
                Ok((!value.is_null()).then(|| Action::from_json(value)))
            }),
            receipt_id: resolve(claims, aliases::RECEIPT, aliases::optional_text),
            issued_at: numeric_date(claims, "iat"),
        }
    }

    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    pub fn mandate_id(&self) -> Option<&str> {
        present(&self.mandate_id).map(String::as_str)
    }

    pub fn agent(&self) -> Option<&str> {
        present(&self.agent).map(String::as_str)
    }

    pub fn action(&self) -> Option<&Action> {
        present(&self.action)
    }

    pub fn receipt_id(&self) -> Option<&str> {
        present(&self.receipt_id).map(String::as_str)
    }

    pub fn ruling(&self) -> Option<Ruling> {
        match present(&self.ruling)?.as_str() {
            "allow" | "permit" => Some(Ruling::Allow),
            "deny" => Some(Ruling::Deny),
            _ => None,
        }
    }

    fn check_claims(&self) -> Finding {
        let unknown_ruling = || Finding::indeterminate("the decision is not allow, permit or deny");
        Finding::worst([
            Finding::of(&self.mandate_id),
            Finding::of(&self.agent),
            Finding::of(&self.ruling),
            Finding::of(&self.action),
            Finding::of(&self.receipt_id),
            Finding::require(self.mandate_id != Ok(None), "the decision names no mandate"),
            self.ruling().map_or_else(unknown_ruling, |_| Finding::VALID),
        ])
    }

    pub(crate) fn check_binding(&self, mandate: Option<&Mandate>) -> Finding {
        let same_mandate = match (self.mandate_id(), mandate.and_then(Mandate::id)) {
            (Some(named), Some(id)) => Finding::require(named == id, "the decision names another mandate"),
            _ => Finding::indeterminate("the mandate's id is unknown"),
        };
        let same_agent = mandate.zip(self.agent()).map(|(mandate, agent)| mandate.check_agent(agent));
        Finding::worst([self.check_claims(), same_mandate].into_iter().chain(same_agent))
    }

    /// Whether it says all that a chain entry records.
    pub(crate) fn check_complete(&self) -> Result<(), Error> {
        Finding::worst([self.check_claims(), Finding::of(&self.issued_at)]).into_result()?;
        let lacks = [
            ("jti", self.id.is_none()),
            ("iat", present(&self.issued_at).is_none()),
            ("agent (sub)", self.agent().is_none()),
            ("action with a type", self.action().is_none_or(|action| action.kind.is_none())),
        ];
        if let Some((name, _)) = lacks.into_iter().find(|(_, is_lacking)| *is_lacking) {
            return Err(Error::new(format_args!("the decision has no {name}")));
        }
        self.action().and_then(|action| action.amount.clone()).transpose().map(drop)
    }
}

/// Signs claims that hold `jti`, `iat`, an agent, a mandate, a decision and an action, under any alias.
pub fn sign_decision(claims: &Value, key: &SecretKey) -> Result<String, Error> {
    let members = claims.as_object().ok_or_else(|| Error::new("a decision's claims must be an object"))?;
    jws::check_exact(claims)?;
    Decision::read(members).check_complete()?;
    let token = Jws::sign("JWT", members, key);
    jws::check_size(&token)?;
    Ok(token)
}
