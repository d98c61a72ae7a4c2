//! A case as someone who must judge or answer it needs it: what was signed, what was checked, and
//! apart from both, what people wrote.

use anyhow::{Context, Result};
use assize_client::{CaseFile, Evidence};
use assize_court::ballot::unseal_reasons;
use assize_court::case::{Category, Forum, Phase, Vote};
use assize_court::evidence::{Document, Report};
use assize_court::findings::{Accusation, Finding, examine_messages, examine_times};
use assize_court::parameters::RUBRIC;
use assize_court::tally::Verdict;
use assize_exhibits::Currency;
use assize_protocol::purchase::Purchase;
use assize_protocol::{Amount, CaseId, Timestamp};
use assize_rails::Outcome;
use assize_wire::{Bytes, Hash, PublicKey, Tag, Text};
use serde::Serialize;

use super::Desk;
use crate::words::name_of;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    /// What is not UTF-8.
    Hex(Bytes),
}

impl Content {
    fn of(bytes: &Bytes) -> Self {
        str::from_utf8(bytes).map_or_else(|_| Self::Hex(bytes.clone()), |text| Self::Text(text.into()))
    }
}

/// What the two sides signed.
#[derive(Serialize)]
pub struct Promise {
    pub agent: PublicKey,
    pub capability: Text,
    pub terms: Text,
    pub price: String,
    pub requested_at: Timestamp,
    pub deliver_within: u64,
    pub request: Content,
    pub acknowledged: bool,
    pub delivery: Option<Content>,
}

impl Promise {
    pub fn of(purchase: &Purchase) -> Self {
        let (offer, quote) = (&purchase.offer, purchase.offer.quote.body());
        let currency = Currency::of(&quote.rail);
        Self {
            agent: offer.handshake.agent(),
            capability: offer.handshake.challenge.body().capability.clone(),
            terms: quote.terms.clone(),
            price: format!("{} {}", currency.tokens(quote.price), currency.ticker()),
            requested_at: purchase.request.body().time,
            deliver_within: quote.deliver_within,
            request: Content::of(&purchase.request.body().content),
            acknowledged: purchase.acknowledgement.is_some(),
            delivery: purchase.delivered.as_ref().map(|delivered| Content::of(&delivered.content)),
        }
    }
}

#[derive(Serialize)]
pub struct Attachment {
    pub name: Text,
    pub media_type: Text,
    pub content: Content,
    /// Made on this machine, for the kinds of exhibit that can be checked.
    pub findings: Vec<Finding>,
}

/// What a party or a seat wrote. Nobody has checked it.
#[derive(Serialize)]
pub struct Paper {
    pub digest: Hash,
    pub author: String,
    pub round: u8,
    /// `None` if the court did not supply the document, or it holds no text.
    pub text: Option<Text>,
    pub exhibits: Vec<Attachment>,
}

/// What a juror earns or loses, in atomic units. Either choice has the same stakes.
#[derive(Serialize)]
pub struct Stakes {
    pub fee: Amount,
    pub minority_slash: Amount,
    pub absence_slash: Amount,
}

#[derive(Serialize)]
pub struct Brief {
    pub case: CaseId,
    pub round: u8,
    pub phase: Phase,
    pub deadline: Timestamp,
    pub category: Category,
    pub verdict: Option<Verdict>,
    pub signed: Promise,
    pub court_findings: Vec<Finding>,
    /// The same checks, made again on this machine.
    pub local_findings: Vec<Finding>,
    pub written: Vec<Paper>,
    /// The digest of the paper on whose terms one side has offered to settle.
    pub offered_terms: Option<Hash>,
    /// `None` if the case pins another rubric than the standard one.
    pub rubric: Option<&'static str>,
    /// `None` before arbiters.
    pub stakes: Option<Stakes>,
}

impl Desk {
    pub async fn brief(&self, file: &CaseFile) -> Result<Brief> {
        let (case, parameters) = (&file.case, &file.parameters);
        let evidence = self.client.evidence(&self.key, case.id).await?;
        let report = case.documents.first().and_then(|filed| evidence.get(&filed.digest));
        let Some(Document::Report(report)) = report else {
            anyhow::bail!("the court did not supply the report whose digest the case names")
        };
        let court_findings = match evidence.get(&case.findings) {
            Some(Document::Findings(found)) => found.checks.clone(),
            _ => vec![Finding::unknown(
                "findings",
                "findings_missing",
                "the court did not supply its findings",
            )],
        };
        Ok(Brief {
            case: case.id,
            round: case.round,
            phase: case.phase,
            deadline: file.deadline,
            category: case.category,
            verdict: case.verdict,
            signed: Promise::of(&report.purchase),
            court_findings,
            local_findings: self.check_again(file, report).await?,
            written: papers(file, &evidence, &report.purchase),
            offered_terms: case.offer.map(|offer| offer.terms),
            rubric: (Tag::Rubric.hash(RUBRIC.as_bytes()) == parameters.rubric).then_some(RUBRIC),
            stakes: (file.current_round().forum() == Forum::Jury).then_some(Stakes {
                fee: parameters.ballot_fee,
                minority_slash: parameters.minority_slash,
                absence_slash: parameters.absence_slash,
            }),
        })
    }

    /// A court could admit a false report, so nothing here rests on its word.
    async fn check_again(&self, file: &CaseFile, report: &Report) -> Result<Vec<Finding>> {
        let (case, purchase, request) = (&file.case, &report.purchase, report.purchase.request.body());
        let snapshot = self
            .client
            .snapshot(purchase.offer.handshake.challenge.body().epoch)
            .await
            .context("cannot check the evidence")?;
        let accusation = Accusation { reporter: case.reporter, agent: case.agent, category: case.category };
        let mut checks = examine_messages(
            report,
            accusation,
            self.client.network(),
            Some(&snapshot),
            &self.client.genesis().charter.rails,
        );

        let Some(rails) = self.rails.as_ref().filter(|rails| rails.supports(&request.payment.rail)) else {
            checks.push(Finding::unknown(
                "payment",
                "no_node",
                "give a node of this rail with --rails to check the payment yourself",
            ));
            return Ok(checks);
        };
        match rails.verify(&request.payment, &request.payer_proof, &purchase.offer.purchase_digest()).await {
            Outcome::Confirmed(paid) => {
                checks.push(Finding::passed("payment"));
                checks.extend(examine_times(
                    report,
                    case.category,
                    Some(paid.time),
                    case.filed_at,
                    file.parameters.filing_limit,
                ));
            }
            Outcome::Rejected(reason) => checks.push(Finding::failed("payment", reason.code(), reason)),
            Outcome::Pending(reason) => checks.push(Finding::unknown("payment", reason.code(), reason)),
            Outcome::Unavailable(reason) => checks.push(Finding::unknown("payment", reason.code(), reason)),
        }
        Ok(checks)
    }
}

fn papers(file: &CaseFile, evidence: &Evidence, purchase: &Purchase) -> Vec<Paper> {
    let paper = |digest, author, round| {
        let statement = evidence.get(&digest).and_then(Document::statement);
        let exhibits =
            statement.into_iter().flat_map(|statement| &statement.exhibits).map(|exhibit| Attachment {
                name: exhibit.name.clone(),
                media_type: exhibit.media_type.clone(),
                content: Content::of(&exhibit.content),
                findings: assize_exhibits::examine(exhibit, purchase, None),
            });
        Paper {
            digest,
            author,
            round,
            text: statement.map(|statement| statement.text.clone()),
            exhibits: exhibits.collect(),
        }
    };
    let mut papers: Vec<_> = file
        .case
        .documents
        .iter()
        .map(|filed| paper(filed.digest, name_of(filed.side), filed.round))
        .collect();
    for (round, seat) in
        (0..).zip(&file.rounds).flat_map(|(number, round)| round.seats.iter().map(move |seat| (number, seat)))
    {
        let Some((digest, document)) = seat.reasons.and_then(|digest| Some((digest, evidence.get(&digest)?)))
        else {
            continue;
        };
        let mut reasons = paper(digest, format!("seat {}", seat.key), round);
        if let Some(Vote::Opened { salt, .. }) = seat.vote {
            reasons.text = unseal_reasons(&salt, document);
        }
        papers.push(reasons);
    }
    papers
}
