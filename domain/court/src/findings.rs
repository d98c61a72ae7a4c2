//! The checks on a report's evidence. The court runs them to admit it, and a juror's client can run
//! them again. A check that fails stops no other, so a dry run lists every fault at once.

use std::fmt::Display;

use assize_protocol::payment::Rail;
use assize_protocol::snapshot::SnapshotBody;
use assize_protocol::{NetworkId, Seconds, Timestamp};
use assize_wire::{PublicKey, Text, Wire};
use serde::Serialize;

use crate::case::Category;
use crate::evidence::Report;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    /// The check could not be made. Silence never proves a fault.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire, Serialize)]
pub struct Finding {
    pub check: Text,
    pub status: Status,
    /// Unless it passed, a stable name for what is wrong.
    pub code: Option<Text>,
    /// A sentence about it.
    pub detail: Option<Text>,
}

impl Finding {
    pub fn passed(check: &str) -> Self {
        Self { check: check.into(), status: Status::Passed, code: None, detail: None }
    }

    /// A check that passed, and what it showed.
    pub fn noted(check: &str, detail: impl Display) -> Self {
        Self { detail: Some(detail.to_string().as_str().into()), ..Self::passed(check) }
    }

    pub fn failed(check: &str, code: &str, detail: impl Display) -> Self {
        Self {
            check: check.into(),
            status: Status::Failed,
            code: Some(code.into()),
            detail: Some(detail.to_string().as_str().into()),
        }
    }

    pub fn unknown(check: &str, code: &str, detail: impl Display) -> Self {
        Self { status: Status::Unknown, ..Self::failed(check, code, detail) }
    }

    pub fn of(check: &str, code: &str, result: Result<(), impl Display>) -> Self {
        result.map_or_else(|error| Self::failed(check, code, error), |()| Self::passed(check))
    }

    fn that(holds: bool, check: &str, code: &str, otherwise: impl Display) -> Self {
        Self::of(check, code, holds.then_some(()).ok_or(otherwise))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Findings {
    /// The report's salt, since the payment's time could otherwise be guessed from the digest.
    pub salt: [u8; 32],
    pub paid_at: Option<Timestamp>,
    pub checks: Vec<Finding>,
}

/// Who reports whom, and for what.
#[derive(Debug, Clone, Copy)]
pub struct Accusation {
    pub reporter: PublicKey,
    pub agent: PublicKey,
    pub category: Category,
}

/// The checks that need only signed messages. `snapshot` is the one of the handshake's epoch.
pub fn examine_messages(
    report: &Report,
    accusation: Accusation,
    network: NetworkId,
    snapshot: Option<&SnapshotBody>,
    rails: &[Rail],
) -> Vec<Finding> {
    let purchase = &report.purchase;
    let handshake = &purchase.offer.handshake;
    let verified = match snapshot {
        Some(snapshot) => handshake.verify_as_evidence(snapshot).map_err(|error| error.to_string()),
        None => Err("the network has no snapshot for the handshake's epoch".to_owned()),
    };
    let category_fits = match accusation.category {
        Category::NonDelivery => purchase.delivered.is_none(),
        Category::Misdelivery => purchase.delivered.is_some(),
        Category::Other => true,
    };
    vec![
        Finding::that(
            purchase.offer.network() == network,
            "network",
            "wrong_network",
            "the purchase was made on another network",
        ),
        Finding::of("handshake", "bad_handshake", verified),
        Finding::that(
            handshake.agent() == accusation.agent,
            "agent",
            "wrong_agent",
            "the handshake is with another agent",
        ),
        Finding::that(
            handshake.counterparty() == accusation.reporter,
            "reporter",
            "not_the_buyer",
            "the reporter is not the handshake's counterparty",
        ),
        Finding::of("quote", "bad_quote", purchase.offer.check_quote()),
        Finding::that(
            rails.contains(&purchase.offer.quote.body().rail),
            "rail",
            "unknown_rail",
            "this network takes no payments on the quote's rail",
        ),
        Finding::of("request", "bad_request", purchase.check_request()),
        Finding::of("acknowledgement", "bad_acknowledgement", purchase.check_acknowledgement()),
        Finding::of("delivery", "bad_delivery", purchase.check_delivery()),
        Finding::that(
            category_fits,
            "category",
            "wrong_category",
            "a misdelivery comes with the signed delivery, and a non-delivery without one",
        ),
    ]
}

/// The checks that need the payment's time, which is `None` while the payment is unconfirmed.
pub fn examine_times(
    report: &Report,
    category: Category,
    paid_at: Option<Timestamp>,
    now: Timestamp,
    filing_limit: Seconds,
) -> Vec<Finding> {
    let Some(paid_at) = paid_at else {
        return vec![Finding::unknown(
            "filing_limit",
            "payment_time_unknown",
            "the payment's time is not known yet",
        )];
    };
    let in_time = now <= paid_at.saturating_add(filing_limit);
    let mut checks = vec![Finding::that(
        in_time,
        "filing_limit",
        "filed_too_late",
        "the payment is older than the filing limit",
    )];
    if category == Category::NonDelivery {
        let deadline = report.purchase.deadline(paid_at);
        let early = format_args!("the agent has until Unix time {deadline} to deliver");
        checks.push(Finding::that(now >= deadline, "deadline", "deadline_not_reached", early));
    }
    checks
}
