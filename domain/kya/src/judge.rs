//! Judges an action before it happens. Whatever a verifier could not show, this refuses.

use jiff::{Timestamp, tz::Offset};

use crate::{
    Action, Amount, Error, Finding, Jwk, Mandate, PublicKey, SdJwt, aliases::PeriodMeasure,
    mandate::PeriodLimit,
};

/// A well-formed mandate that one of the caller's trusted keys signed.
#[derive(Debug, Clone)]
pub struct TrustedMandate {
    mandate: Mandate,
    issuer: PublicKey,
}

/// An action already allowed under the same mandate, whether or not it has completed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spending {
    pub at: Timestamp,
    pub amount: Amount,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct History<'a> {
    pub earlier: &'a [Spending],
    /// When the current period began. The profile gives `limits.amount_per_period` and the frequency
    /// limits no length, so without this they refuse everything. Months are calendar months in UTC.
    pub period_start: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{check}: {detail}")]
pub struct Denial {
    /// The id of the report's check that would not pass, or `period_limit`.
    pub check: &'static str,
    pub detail: String,
}

impl TrustedMandate {
    pub fn verify(token: &str, trusted_keys: &[Jwk]) -> Result<Self, Error> {
        let sd_jwt = SdJwt::parse(token)?;
        let signer = sd_jwt.jws.find_signer(trusted_keys, &[])?;
        if !signer.is_trusted {
            return Err(Error::new("no trusted key signed the mandate"));
        }
        let disclosed = sd_jwt.disclose();
        let mandate = Mandate::read(&disclosed);
        disclosed.fault.map_or(Ok(()), Err)?;
        mandate.check_claims().into_result()?;
        Ok(Self { mandate, issuer: signer.key })
    }

    pub fn mandate(&self) -> &Mandate {
        &self.mandate
    }

    /// Whether the mandate's agent may take this action now. The caller must judge and record under
    /// one lock, or two actions can each fit a period limit that both together pass.
    pub fn judge(
        &self,
        action: &Action,
        now: Timestamp,
        status_lists: &[String],
        history: History<'_>,
    ) -> Result<(), Denial> {
        let mandate = &self.mandate;
        let validity = mandate.window.as_ref().map_or_else(Clone::clone, |window| window.check(now));
        let status = mandate.check_status(status_lists.iter().map(String::as_str), Some(&self.issuer), now);
        let is_payable =
            |amount: &Result<Amount, Error>| amount.as_ref().is_ok_and(|amount| !amount.is_negative());
        let payable =
            Finding::require(action.amount.iter().all(is_payable), "the amount is negative or unreadable");
        let findings = [
            ("mandate_validity", validity),
            ("mandate_status", status),
            ("action_scope", mandate.check_scope(action)),
            ("action_amount", Finding::worst([mandate.check_amount(action), payable])),
            ("action_currency", mandate.check_currency(action)),
            ("action_counterparty", mandate.check_counterparty(action)),
            ("period_limit", self.check_periods(action, now, history)),
        ];
        match findings.into_iter().find(|(_, finding)| !finding.passes()) {
            Some((check, finding)) => Err(Denial { check, detail: finding.detail.unwrap_or_default() }),
            None => Ok(()),
        }
    }

    fn check_periods(&self, action: &Action, now: Timestamp, history: History<'_>) -> Finding {
        // There can be several period limits, so one that shows does not rule out one that is hidden.
        if self.mandate.may_hide_constraints {
            return Finding::indeterminate(
                "a period limit may be withheld; use the mandate with every disclosure",
            );
        }
        Finding::worst(self.mandate.period_limits.iter().map(|limit| {
            check_period(limit, action, now, history)
                .map_or_else(Finding::from, |()| Finding::VALID)
                .within(limit.claim)
        }))
    }
}

fn check_period(
    limit: &PeriodLimit,
    action: &Action,
    now: Timestamp,
    history: History<'_>,
) -> Result<(), Error> {
    let ceiling = Amount::from_json(&limit.value)?;
    let start = match limit.measure {
        PeriodMeasure::AmountPerMonth => {
            let first_day = Offset::UTC.to_datetime(now).date().first_of_month();
            Offset::UTC.to_timestamp(first_day.into()).map_err(Error::new)?
        }
        PeriodMeasure::AmountPerPeriod | PeriodMeasure::ActionsPerPeriod => history
            .period_start
            .filter(|start| *start <= now)
            .ok_or_else(|| Error::new("the mandate names no period, and no current one is configured"))?,
    };
    // Spending dated after `now` counts too, so that a clock set back frees nothing.
    let mut amounts: Vec<_> =
        history.earlier.iter().filter(|spent| spent.at >= start).map(|spent| &spent.amount).collect();
    let total = if limit.measure == PeriodMeasure::ActionsPerPeriod {
        Amount::from(amounts.len() as u128 + 1)
    } else {
        let Some(Ok(amount)) = &action.amount else { return Err(Error::new("the action has no amount")) };
        amounts.push(amount);
        Amount::sum(&amounts).ok_or_else(|| Error::new("an amount in the period is negative"))?
    };
    if total > ceiling {
        return Err(Error::new(format_args!(
            "this would make {total} since {start}, and the limit is {ceiling}"
        )));
    }
    Ok(())
}
