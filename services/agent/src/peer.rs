//! What a buyer's daemon asks of a seller's: canonical bytes, posted over HTTP.

use std::time::Duration;

use assize_client::Failure;
pub use assize_client::replica::Call;
use assize_protocol::handshake::{CounterpartyChallenge, Response};
use assize_protocol::payment::Rail;
use assize_protocol::purchase::{Acknowledgement, Delivered, Offer, Quote, ServiceRequest};
use assize_rails::Payment;
use assize_wire::{Bytes, Hash, Signed, Text, Wire};

pub use crate::buy::endpoint::Endpoints;
use crate::{Error, Result};

/// These two leave room in a report of 8 MiB for the statement and its exhibits.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;
pub const MAX_DELIVERY_BYTES: usize = 4 << 20;
pub(crate) const MAX_CALL_BYTES: usize = MAX_REQUEST_BYTES + (256 << 10);
/// A delivery, and an admission with the largest manifest.
pub(crate) const MAX_REPLY_BYTES: usize = MAX_DELIVERY_BYTES + (2 << 20);
/// How long a seller holds a reply back in the hope of having the delivery in it.
pub(crate) const HOLD: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Wire)]
pub struct AskQuote {
    pub challenge: Signed<CounterpartyChallenge>,
    pub rail: Rail,
}

#[derive(Debug, Clone, Wire)]
pub struct Quoted {
    pub response: Response,
    pub quote: Signed<Quote>,
    /// The request will need a TRACE token and a holder proof.
    pub is_gated: bool,
}

/// The reply is a TRACE challenge in JSON.
#[derive(Debug, Clone, Wire)]
pub struct AskChallenge {
    pub offer: Offer,
    /// The digest of the request's content.
    pub content: Hash,
    pub token: Bytes,
}

#[derive(Debug, Clone, Wire)]
pub struct Presentation {
    pub token: Bytes,
    pub nonce: Text,
    pub proof: Bytes,
}

/// Has the gate decide before any money moves. It decides again on the request.
#[derive(Debug, Clone, Wire)]
pub struct TryGate {
    pub offer: Offer,
    pub content: Hash,
    pub presentation: Presentation,
}

/// Repeated until the reply has a delivery or a refund.
#[derive(Debug, Clone, Wire)]
pub struct Submit {
    pub offer: Offer,
    pub request: Signed<ServiceRequest>,
    pub presentation: Option<Presentation>,
}

#[derive(Debug, Clone, Wire)]
pub struct Progress {
    pub acknowledgement: Option<Signed<Acknowledgement>>,
    /// The gate's decision, as the content of a TRACE exhibit.
    pub admission: Option<Bytes>,
    pub outcome: Option<Outcome>,
    pub refund: Option<Payment>,
}

#[derive(Debug, Clone, Wire)]
pub enum Outcome {
    Delivered(Box<Delivered>),
    /// The seller will not deliver, and refunds.
    Failed(Failure),
}

impl Call for AskQuote {
    const PATH: &str = "/v1/quote";
    type Reply = Quoted;
}
impl Call for AskChallenge {
    const PATH: &str = "/v1/trace/challenge";
    type Reply = Bytes;
}
impl Call for TryGate {
    const PATH: &str = "/v1/trace/try";
    type Reply = ();
}
impl Call for Submit {
    const PATH: &str = "/v1/request";
    type Reply = Progress;
}

/// No redirect or proxy can take a request anywhere but to its URL.
pub(crate) fn direct_client() -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    builder.connect_timeout(Duration::from_secs(5))
}

/// Stops reading as soon as the body is over `limit`.
pub(crate) async fn read_body(mut response: reqwest::Response, who: &str, limit: usize) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| Error::unreachable(who, &error))? {
        if body.len() + chunk.len() > limit {
            return Err(Error::too_large(&format!("the answer of {who}"), limit));
        }
        body.extend(chunk);
    }
    Ok(body)
}
