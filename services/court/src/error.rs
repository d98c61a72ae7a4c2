//! Why a node gives no receipt or no answer.

use assize_client::Failure;
use assize_court::Refusal;
use assize_court::command::ReadToken;
use assize_court::findings::{Finding, Status};
use assize_protocol::overlay::OverlayError;
use assize_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum CourtError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Every check that did not pass.
    #[error("the evidence is not admitted: {}", details(.0))]
    Inadmissible(Vec<Finding>),
    #[error("the document is missing, of the wrong kind, or not the one whose digest is signed")]
    WrongDocument,
    #[error("this case's evidence has been erased")]
    Erased,
    #[error(
        "send a read token for this network, signed by your key and good for at most {} s",
        ReadToken::MAX_LIFETIME
    )]
    Unauthenticated,
    #[error("only a case's parties, jurors and arbiters may read its evidence")]
    Forbidden,
    #[error("the log has no such entry or size")]
    OutOfRange,
    #[error(transparent)]
    BadOverlay(#[from] OverlayError),
    #[error("too many commands are waiting; nothing was applied, so try again shortly")]
    Busy,
    #[error("the court is recovering its log from the replicas; send the same request again")]
    Recovering,
    #[error("the write may or may not have happened; send the same command again to learn which")]
    Unconfirmed,
    /// Its text is for the node's log alone.
    #[error(transparent)]
    Store(StoreError),
    #[error("{0}")]
    Setup(String),
}

pub type Result<T, E = CourtError> = std::result::Result<T, E>;

fn details(findings: &[Finding]) -> String {
    findings.iter().filter_map(|finding| finding.detail.as_deref()).collect::<Vec<_>>().join("; ")
}

impl From<StoreError> for CourtError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Refused(refusal) => Self::Refused(refusal),
            StoreError::OutOfRange => Self::OutOfRange,
            other => Self::Store(other),
        }
    }
}

impl CourtError {
    /// Never changes its meaning.
    pub fn code(&self) -> &str {
        match self {
            Self::Refused(refusal) => refusal.code(),
            Self::Inadmissible(findings) => {
                let worst = findings.iter().min_by_key(|finding| finding.status != Status::Failed);
                worst.and_then(|finding| finding.code.as_deref()).unwrap_or("inadmissible")
            }
            Self::WrongDocument => "wrong_document",
            Self::Erased => "erased",
            Self::Unauthenticated => "unauthenticated",
            Self::Forbidden => "forbidden",
            Self::OutOfRange => "out_of_range",
            Self::BadOverlay(_) => "bad_overlay",
            Self::Busy => Failure::BUSY,
            Self::Recovering | Self::Unconfirmed | Self::Store(_) | Self::Setup(_) => Failure::UNAVAILABLE,
        }
    }
}
