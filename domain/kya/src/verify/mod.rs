//! Runs the policy's checks on a pack or a bare chain. A failure stops no check that can still run.

mod actions;
mod stamps;

use jiff::Timestamp;
use serde_json::Value;

use self::{actions::Judged, stamps::Stamps};
use crate::{
    Anchor, Decision, Disclosed, Finding, Jwk, Jws, Mandate, Report, SdJwt, aliases, chain::Entries,
    jws::Signer, pack::Document, time::Window,
};

pub const MAX_INPUT_BYTES: usize = 128 << 20;

/// What the verifier brings. Only this gives trust: nothing inside a pack does.
#[derive(Debug, Clone)]
pub struct Options {
    pub at: Timestamp,
    /// Each is good for any role.
    pub trusted_keys: Vec<Jwk>,
    pub status_lists: Vec<String>,
    pub tsa_anchors: Vec<Anchor>,
}

impl Options {
    /// Options that trust nobody.
    pub fn at(at: Timestamp) -> Self {
        Self { at, trusted_keys: Vec::new(), status_lists: Vec::new(), tsa_anchors: Vec::new() }
    }
}

/// Verifies the bytes of a pack or a bare chain. The same input and options give the same report.
pub fn verify(input: &[u8], options: &Options) -> Report {
    let mut report = Report::new(input, options);
    if let Err(finding) = parse(input).and_then(|json| check_document(&json, options, &mut report)) {
        report.record("parse_schema", finding);
    }
    report
}

fn parse(input: &[u8]) -> Result<Value, Finding> {
    if input.len() > MAX_INPUT_BYTES {
        return Err(Finding::indeterminate("the input is larger than 128 MiB"));
    }
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(input);
    if had_errors {
        return Err(Finding::invalid("the input is not UTF-8 text"));
    }
    assize_json::parse(text.as_bytes()).map_err(Finding::invalid)
}

fn check_document(json: &Value, options: &Options, report: &mut Report) -> Result<(), Finding> {
    let document = Document::read(json)?;
    let stamps = Stamps::check(&document, options);
    report.format = document.kind;
    report.is_covered = stamps.covered_since.is_some();
    report.record("parse_schema", document.check_shape());
    let integrity = document.entries.as_ref().map(Entries::check_integrity);
    report.record("chain_integrity", integrity.unwrap_or_else(|_| unreadable("chain")));
    report.record("timestamp_binding", stamps.binding);
    report.record("timestamp_trust", stamps.trust);
    if document.is_pack() {
        let enclosed_keys = document.keys();
        PackChecks { document: &document, options, enclosed_keys, covered_since: stamps.covered_since }
            .run(report);
    }
    Ok(())
}

fn unreadable(part: &str) -> Finding {
    Finding::indeterminate(format_args!("the {part} cannot be read"))
}

struct PackChecks<'a> {
    document: &'a Document<'a>,
    options: &'a Options,
    enclosed_keys: Vec<Jwk>,
    covered_since: Option<Timestamp>,
}

/// A token's contents, if it parses, and who signed it.
struct Signed<T> {
    contents: Option<T>,
    signer: Result<Signer, Finding>,
}

impl<T> Signed<T> {
    fn unparsed(finding: Finding) -> Self {
        Self { contents: None, signer: Err(finding) }
    }

    fn check_trust(&self, part: &str) -> Finding {
        match &self.signer {
            Ok(signer) if signer.is_trusted => Finding::VALID,
            _ => Finding::indeterminate(format_args!("no trusted key verified the {part}")),
        }
    }
}

impl Signed<Disclosed> {
    fn check_disclosures(&self) -> Finding {
        let check = |disclosed: &Disclosed| disclosed.fault.as_ref().map_or(Finding::VALID, Finding::invalid);
        self.contents.as_ref().map_or_else(|| unreadable("token"), check)
    }
}

impl PackChecks<'_> {
    fn run(&self, report: &mut Report) {
        let credential = self.credential("mandate");
        let passport = self.document.token("passport").map(|_| self.credential("passport"));
        let signed_decision = self.decision();
        let mandate = credential.contents.as_ref().map(Mandate::read);
        let (decision, entries) = (signed_decision.contents.as_ref(), self.document.entries.as_ref().ok());
        let judged = actions::judged(mandate.as_ref(), decision, entries);
        let with_mandate = |check: &dyn Fn(&Mandate) -> Finding| {
            mandate.as_ref().map_or_else(|| unreadable("mandate"), check)
        };

        report.record("manifest_digest", self.document.check_manifest());
        report.record("mandate_signature", Finding::of(&credential.signer));
        report.record("mandate_disclosures", credential.check_disclosures());
        report.record("mandate_claims", with_mandate(&Mandate::check_claims));
        report.record(
            "mandate_validity",
            with_mandate(&|mandate| self.check_validity(&mandate.window, &judged)),
        );
        report.record("mandate_status", with_mandate(&|mandate| self.check_status(mandate, &credential)));
        if let Some(passport) = &passport {
            report.record("passport", self.check_passport(passport, mandate.as_ref(), &judged));
        }
        report.record("decision_signature", Finding::of(&signed_decision.signer));
        let binding = decision.map(|decision| decision.check_binding(mandate.as_ref()));
        report.record("decision_binding", binding.unwrap_or_else(|| unreadable("decision")));
        let trust = [credential.check_trust("mandate"), signed_decision.check_trust("decision")];
        let passport_trust = passport.map(|passport| passport.check_trust("passport"));
        report.record("issuer_trust", Finding::worst(trust.into_iter().chain(passport_trust)));
        let binding =
            entries.map(|entries| actions::check_chain_binding(mandate.as_ref(), decision, entries));
        report.record("chain_binding", binding.unwrap_or_else(|| unreadable("chain")));
        for (id, constraint) in actions::CONSTRAINTS {
            let check =
                |mandate: &Mandate| actions::check_each(&judged, |one| constraint(mandate, &one.action));
            report.record(id, with_mandate(&check));
        }
        (report.mandate, report.decision) = (mandate, signed_decision.contents);
    }

    fn credential(&self, part: &str) -> Signed<Disclosed> {
        match self.document.token(part).map(SdJwt::parse) {
            Some(Ok(sd_jwt)) => {
                Signed { contents: Some(sd_jwt.disclose()), signer: self.signer(&sd_jwt.jws) }
            }
            Some(Err(error)) => Signed::unparsed(error.into()),
            None => Signed::unparsed(unreadable(part)),
        }
    }

    fn decision(&self) -> Signed<Decision> {
        match self.document.token("decision").map(Jws::parse) {
            Some(Ok(jws)) => {
                Signed { contents: Some(Decision::read(&jws.claims)), signer: self.signer(&jws) }
            }
            Some(Err(error)) => Signed::unparsed(error.into()),
            None => Signed::unparsed(unreadable("decision")),
        }
    }

    fn signer(&self, jws: &Jws<'_>) -> Result<Signer, Finding> {
        jws.find_signer(&self.options.trusted_keys, &self.enclosed_keys)
    }

    fn check_status(&self, mandate: &Mandate, credential: &Signed<Disclosed>) -> Finding {
        let lists = self.document.status_lists().chain(self.options.status_lists.iter().map(String::as_str));
        mandate.check_status(
            lists,
            credential.signer.as_ref().ok().map(|signer| &signer.key),
            self.options.at,
        )
    }

    /// Expiry is judged when the agent acted. Those times are only claimed, so once the credential
    /// has expired a timestamp must show that they were not written afterwards.
    fn check_validity(&self, window: &Result<Window, Finding>, judged: &[Judged]) -> Finding {
        let Ok(window) = window else { return Finding::of(window) };
        let in_time = actions::check_each(judged, |one| {
            one.time.as_ref().map_or_else(Clone::clone, |&t| window.check(t))
        });
        let not_backdated = match window.end {
            Some(end) if self.options.at >= end && self.covered_since.is_none_or(|since| since >= end) => {
                Finding::indeterminate(format_args!(
                    "it expired at {end}, and no earlier trusted timestamp covers the pack"
                ))
            }
            _ => Finding::VALID,
        };
        Finding::worst([in_time, not_backdated])
    }

    fn check_passport(
        &self,
        passport: &Signed<Disclosed>,
        mandate: Option<&Mandate>,
        judged: &[Judged],
    ) -> Finding {
        let Some(Disclosed { claims, .. }) = &passport.contents else { return Finding::of(&passport.signer) };
        let same_agent = match (aliases::resolve(claims, aliases::AGENT, aliases::optional_text), mandate) {
            (Err(finding), _) => finding,
            (Ok(None), _) => Finding::indeterminate("the passport names no agent"),
            (Ok(Some(agent)), Some(mandate)) => mandate.check_agent(&agent),
            (Ok(Some(_)), None) => unreadable("mandate"),
        };
        let validity = self.check_validity(&Window::read(claims), judged);
        Finding::worst([Finding::of(&passport.signer), passport.check_disclosures(), validity, same_agent])
    }
}
