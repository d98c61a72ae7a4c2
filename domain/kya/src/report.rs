//! `kya-report/1`, and the verdict and assurance level that follow from the checks.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Decision, Finding, Mandate, Options, Status, aliases::canonical_text, sha256};

/// Names the rules for verdicts and levels. They are ours, not those of the profile's owner.
pub const POLICY: &str = "assize-kya-policy/1.0";

pub const CHECKS: [&str; 19] = [
    "parse_schema",
    "manifest_digest",
    "mandate_signature",
    "mandate_disclosures",
    "mandate_claims",
    "mandate_validity",
    "mandate_status",
    "passport",
    "decision_signature",
    "decision_binding",
    "issuer_trust",
    "chain_integrity",
    "chain_binding",
    "action_scope",
    "action_amount",
    "action_currency",
    "action_counterparty",
    "timestamp_binding",
    "timestamp_trust",
];

const INTEGRITY_CHECKS: [&str; 7] = [
    "parse_schema",
    "manifest_digest",
    "mandate_signature",
    "mandate_disclosures",
    "decision_signature",
    "chain_integrity",
    "timestamp_binding",
];

/// Each level needs the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assurance {
    /// The floor, and every invalid verdict.
    A0,
    /// Hashes and signatures hold.
    A1,
    /// The verifier trusts every signer.
    A2,
    /// The verdict is valid, and so is the mandate's status.
    A3,
    /// Trusted timestamps cover the pack.
    A4,
}

impl fmt::Display for Assurance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "KYA-{self:?}")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Check {
    pub id: &'static str,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Debug, Clone)]
pub struct Report {
    /// Every check of the policy, in its order.
    pub checks: Vec<Check>,
    /// What the pack's mandate and decision say, to be believed only as far as the verdict goes.
    pub mandate: Option<Mandate>,
    pub decision: Option<Decision>,
    pub(crate) format: &'static str,
    pub(crate) is_covered: bool,
    input_sha256: String,
    input_bytes: usize,
    checked_at: Timestamp,
    options: Value,
}

impl Report {
    /// A report in which no check has run yet.
    pub(crate) fn new(input: &[u8], options: &Options) -> Self {
        Self {
            checks: CHECKS.map(|id| Check { id, finding: Finding::SKIPPED }).into(),
            mandate: None,
            decision: None,
            format: "unknown",
            is_covered: false,
            input_sha256: hex::encode(sha256(input)),
            input_bytes: input.len(),
            checked_at: options.at,
            options: summarise(options),
        }
    }

    pub(crate) fn record(&mut self, id: &str, finding: Finding) {
        self.checks.iter_mut().find(|check| check.id == id).expect("the policy lists every check").finding =
            finding;
    }

    pub fn status_of(&self, id: &str) -> Option<Status> {
        self.checks.iter().find(|check| check.id == id).map(|check| check.finding.status)
    }

    /// Never `Skipped`, since `parse_schema` always runs.
    pub fn verdict(&self) -> Status {
        self.checks.iter().map(|check| check.finding.status).fold(Status::Valid, Status::max)
    }

    pub fn assurance(&self) -> Assurance {
        self.level().0
    }

    /// What would raise the assurance level, in a sentence. There is nothing above `KYA-A4`.
    pub fn next_step(&self) -> Option<&'static str> {
        self.level().1
    }

    fn level(&self) -> (Assurance, Option<&'static str>) {
        let is_valid = |id| self.status_of(id) == Some(Status::Valid);
        let is_intact = INTEGRITY_CHECKS.iter().all(|id| self.status_of(id) <= Some(Status::Valid));
        let is_pack = self.format == crate::pack::KIND;
        let ladder = [
            (self.verdict() != Status::Invalid, Assurance::A0, "Nothing, while a check is INVALID."),
            (is_intact, Assurance::A0, "A known format, and a key for every signature."),
            (
                is_pack,
                Assurance::A1,
                "A pack with the mandate and a decision: anyone can write a bare chain.",
            ),
            (
                is_valid("issuer_trust"),
                Assurance::A1,
                "Trusted keys for the mandate, decision and any passport.",
            ),
            (
                is_valid("mandate_status"),
                Assurance::A2,
                "A mandate with a status, and its issuer's current list.",
            ),
            (self.verdict() == Status::Valid, Assurance::A2, "Settling every INDETERMINATE check."),
            (
                self.is_covered,
                Assurance::A3,
                "A trusted timestamp on the manifest, or on the decision and chain head.",
            ),
        ];
        let missed = ladder.into_iter().find(|(is_met, ..)| !is_met);
        missed.map_or((Assurance::A4, None), |(_, level, step)| (level, Some(step)))
    }

    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let Some(mandate) = &self.mandate else { return Vec::new() };
        let names =
            [("agent", mandate.agent()), ("principal", mandate.principal()), ("mandate_id", mandate.id())];
        let periods = mandate.period_limits.iter().map(|limit| {
            ("period_limit", format!("{}={} (not checked)", limit.claim, canonical_text(&limit.value)))
        });
        names.into_iter().filter_map(|(key, value)| Some((key, value?.to_owned()))).chain(periods).collect()
    }

    pub fn to_json(&self) -> Value {
        let facts: Vec<_> =
            self.facts().into_iter().map(|(key, value)| json!({"k": key, "v": value})).collect();
        let mut report = json!({
            "kind": "kya-report/1",
            "verifier": {"name": "assize", "version": env!("CARGO_PKG_VERSION")},
            "policy": POLICY,
            "checkedAt": format!("{:.3}", self.checked_at),
            "input": {"sha256": self.input_sha256, "bytes": self.input_bytes, "format": self.format},
            "verdict": self.verdict(),
            "assurance": self.assurance().to_string(),
            "checks": self.checks,
            "facts": facts,
            "options": self.options,
        });
        report["reportDigest"] = hex_digest(&report).into();
        report
    }
}

fn summarise(options: &Options) -> Value {
    let mut lists: [Vec<String>; 3] = [
        options.trusted_keys.iter().map(|jwk| jwk.thumbprint.clone()).collect(),
        options.status_lists.iter().map(|token| hex::encode(sha256(token.as_bytes()))).collect(),
        options.tsa_anchors.iter().map(|anchor| hex::encode(sha256(anchor.der()))).collect(),
    ];
    lists.iter_mut().for_each(|list| list.sort());
    let [keys, statuses, anchors] = lists;
    json!({
        "trustedKeys": keys.len(),
        "statusLists": statuses.len(),
        "tsaAnchors": anchors.len(),
        "digest": hex_digest(&json!({"trustedKeys": keys, "statusLists": statuses, "tsaAnchors": anchors})),
    })
}

fn hex_digest(value: &Value) -> String {
    hex::encode(sha256(&assize_json::canonical(value)))
}
