//! A `kya-pack/1`, and the action by which a mandate knows a purchase.

use assize_court::findings::Finding;
use assize_kya::{Action, Jws, Options, PublicKey, Report, Ruling, Status, Timestamp};
use assize_protocol::purchase::{Offer, Purchase};
use serde_json::{Value, json};

use crate::{Currency, quoted, signed_seconds};

pub const MEDIA_TYPE: &str = "application/vnd.assize.kya-pack+json";

/// The `action` claim of a decision on this offer.
pub fn action(offer: &Offer) -> Value {
    let (quote, handshake) = (offer.quote.body(), &offer.handshake);
    let currency = Currency::of(&quote.rail);
    json!({
        "type": format!("purchase.{}", handshake.challenge.body().capability),
        "amount": currency.tokens(quote.price),
        "currency": currency.ticker(),
        "counterparty": handshake.agent(),
        "purchase": offer.purchase_digest(),
    })
}

/// The pack is verified as of the request, trusting nobody: a court has no list of principals.
pub(crate) fn examine(content: &[u8], reported: &Purchase) -> Vec<Finding> {
    let at = Timestamp::from_second(signed_seconds(reported.request.body().time)).unwrap_or(Timestamp::MAX);
    let report = assize_kya::verify(content, &Options::at(at));
    let summary = format!("{} at {}, as of {at}, with no key trusted", report.verdict(), report.assurance());
    let mut findings = vec![
        finding("kya_verdict", report.verdict(), summary),
        describes(&report, reported),
        signer(content, reported),
    ];
    let checks = report.checks.iter().filter(|check| check.finding.status != Status::Skipped);
    findings.extend(checks.map(|check| {
        let name = format!("kya_{}", check.id);
        match &check.finding.detail {
            None if check.finding.passes() => Finding::passed(&name),
            detail => finding(&name, check.finding.status, quoted(detail.as_deref().unwrap_or_default())),
        }
    }));
    findings.extend(report.facts().into_iter().map(|(name, value)| {
        Finding::unknown(
            &format!("kya_{name}"),
            "claimed",
            format_args!("the mandate says {}", quoted(value)),
        )
    }));
    findings
}

fn finding(check: &str, status: Status, detail: String) -> Finding {
    match status {
        Status::Valid | Status::Skipped => Finding::noted(check, detail),
        Status::Indeterminate => Finding::unknown(check, "indeterminate", detail),
        Status::Invalid => Finding::failed(check, "invalid", detail),
    }
}

fn describes(report: &Report, reported: &Purchase) -> Finding {
    let buyer = reported.offer.handshake.counterparty().to_string();
    let Some((mandate, decision)) = report.mandate.as_ref().zip(report.decision.as_ref()) else {
        return Finding::failed("kya_purchase", "no_decision", "it holds no readable mandate and decision");
    };
    if decision.action() != Some(&Action::from_json(&action(&reported.offer))) {
        return Finding::failed("kya_purchase", "other_purchase", "the decision is not about this purchase");
    }
    if mandate.agent() != Some(&buyer) {
        return Finding::failed("kya_purchase", "other_agent", "the mandate is not for this buyer");
    }
    match decision.ruling() {
        Some(Ruling::Allow) => Finding::noted("kya_purchase", "the decision allows this purchase"),
        _ => Finding::failed(
            "kya_purchase",
            "not_allowed",
            "the decision is about this purchase, and does not allow it",
        ),
    }
}

fn signer(content: &[u8], reported: &Purchase) -> Finding {
    let is_buyers = || {
        let pack = assize_json::parse(content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content)).ok()?;
        let buyer =
            assize_trace::VerifyingKey::from_bytes(&reported.offer.handshake.counterparty().0).ok()?;
        Some(Jws::parse(pack["parts"]["decision"].as_str()?).ok()?.is_signed_by(&PublicKey::Ed25519(buyer)))
    };
    match is_buyers() {
        Some(true) => Finding::noted("kya_decider", "the buyer's own key signed the decision"),
        _ => Finding::unknown("kya_decider", "unvouched", "no key known to the court signed the decision"),
    }
}
