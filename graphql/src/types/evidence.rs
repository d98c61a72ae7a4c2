//! Private evidence, with the court's findings kept apart from what the parties wrote.

use std::sync::Arc;

use assize_court::ballot::unseal_reasons;
use assize_court::evidence::{self, Document};
use assize_court::findings;
use assize_node::{Author, Held};
use assize_protocol::purchase;
use async_graphql::{Context, Object, SimpleObject};

use super::{FindingStatus, Side};
use crate::court;
use crate::gate::{BULKY, HEAVY};
use crate::scalars::{Amount, Bytes, Hash, Long, PublicKey};

/// One check that the court made.
#[derive(SimpleObject)]
pub struct Finding {
    /// What was checked.
    check: String,
    /// Its result.
    status: FindingStatus,
    /// Unless it passed, a stable name for what is wrong.
    code: Option<String>,
    /// A sentence about it. Whatever it takes from a party is in quotes.
    detail: Option<String>,
    /// The finding as canonical bytes.
    canonical: Bytes,
}

impl From<&findings::Finding> for Finding {
    fn from(finding: &findings::Finding) -> Self {
        Self {
            check: finding.check.to_string(),
            status: finding.status.into(),
            code: finding.code.as_ref().map(ToString::to_string),
            detail: finding.detail.as_ref().map(ToString::to_string),
            canonical: Bytes::of(finding),
        }
    }
}

/// What filing a report would lead to.
#[derive(SimpleObject)]
pub struct DryRun {
    /// Whether every check passed.
    pub admissible: bool,
    /// Every check, passed or not.
    pub findings: Vec<Finding>,
}

/// The purchase in a case's report, unless the court has lost that.
type Reported = Option<Arc<purchase::Purchase>>;

pub struct Evidence(Held, Reported);

impl Evidence {
    pub fn of_case(documents: Vec<Held>) -> Vec<Self> {
        let reported = documents.iter().find_map(|held| match &held.document {
            Some(Document::Report(report)) => Some(Arc::new(report.purchase.clone())),
            _ => None,
        });
        documents.into_iter().map(|held| Self(held, reported.clone())).collect()
    }
}

/// A document that a case names. Its text is whatever its author wrote: show it as text, never as markup.
#[Object]
impl Evidence {
    /// Its digest in the log.
    async fn digest(&self) -> Hash {
        Hash(self.0.digest)
    }
    /// The round in which it was filed.
    async fn round(&self) -> u8 {
        self.0.round
    }
    /// The party that filed it, if one did.
    async fn side(&self) -> Option<Side> {
        if let Author::Party(side) = self.0.author { Some(side.into()) } else { None }
    }
    /// The juror or arbiter whose reasons it holds, if it does.
    async fn seat(&self) -> Option<PublicKey> {
        if let Author::Seat(key) = self.0.author { Some(PublicKey(key)) } else { None }
    }
    /// The court's findings, if this is the court's own document.
    async fn findings(&self) -> Option<Vec<Finding>> {
        match (self.0.author, &self.0.document) {
            (Author::Court, Some(Document::Findings(found))) => {
                Some(found.checks.iter().map(Into::into).collect())
            }
            _ => None,
        }
    }
    /// The signed purchase, if this is the report.
    async fn purchase(&self) -> Option<Purchase<'_>> {
        if let Some(Document::Report(report)) = &self.0.document {
            Some(Purchase(&report.purchase))
        } else {
            None
        }
    }
    /// A party's statement, or a seat's reasons.
    #[graphql(complexity = "BULKY")]
    async fn text(&self) -> Option<String> {
        let document = self.0.document.as_ref()?;
        let stated = document.statement().map(|statement| statement.text.to_string());
        stated.or_else(|| Some(unseal_reasons(&self.0.salt?, document)?.to_string()))
    }
    /// The files that come with the statement.
    async fn exhibits(&self) -> Vec<Exhibit<'_>> {
        let statement = self.0.document.as_ref().and_then(Document::statement);
        statement
            .into_iter()
            .flat_map(|statement| &statement.exhibits)
            .map(|exhibit| Exhibit(exhibit, &self.1))
            .collect()
    }
    /// The document as canonical bytes; null if the court does not hold it.
    #[graphql(complexity = "BULKY")]
    async fn canonical(&self) -> Option<Bytes> {
        self.0.document.as_ref().map(Bytes::of)
    }
}

pub struct Purchase<'a>(&'a purchase::Purchase);

/// What the two sides signed.
#[Object]
impl Purchase<'_> {
    /// What the buyer asked the agent for in the handshake.
    async fn capability(&self) -> &str {
        &self.0.offer.handshake.challenge.body().capability
    }
    /// What the agent promised.
    async fn terms(&self) -> &str {
        &self.0.offer.quote.body().terms
    }
    /// In atomic units of the rail's currency.
    async fn price(&self) -> Amount {
        Amount(self.0.offer.quote.body().price)
    }
    /// The seconds that the agent had to deliver.
    async fn deliver_within(&self) -> Long {
        Long(self.0.offer.quote.body().deliver_within)
    }
    /// The content of the buyer's request.
    #[graphql(complexity = "BULKY")]
    async fn request(&self) -> Bytes {
        Bytes(self.0.request.body().content.clone())
    }
    /// Whether the agent signed that it had the request and the payment.
    async fn acknowledged(&self) -> bool {
        self.0.acknowledgement.is_some()
    }
    /// The content that the agent signed for; null if the report shows no delivery.
    #[graphql(complexity = "BULKY")]
    async fn delivery(&self) -> Option<Bytes> {
        self.0.delivered.as_ref().map(|delivered| Bytes(delivered.content.clone()))
    }
}

pub struct Exhibit<'a>(&'a evidence::Exhibit, &'a Reported);

/// A file that a party attached.
#[Object]
impl Exhibit<'_> {
    /// As the party named it. Never use it as a path.
    async fn name(&self) -> &str {
        &self.0.name
    }
    /// As the party claims it.
    async fn media_type(&self) -> &str {
        &self.0.media_type
    }
    /// The file's bytes.
    #[graphql(complexity = "BULKY")]
    async fn content(&self) -> Bytes {
        Bytes(self.0.content.clone())
    }
    /// The court's own checks of a TRACE admission, a KYA pack or a seller's record, against the reported
    /// purchase. Empty for any other media type, and null while the court does not hold the report.
    #[graphql(complexity = "HEAVY + child_complexity")]
    async fn findings(&self, context: &Context<'_>) -> Option<Vec<Finding>> {
        let findings = court(context).examine_exhibit(self.0, self.1.clone()?).await;
        Some(findings.iter().map(Into::into).collect())
    }
}
