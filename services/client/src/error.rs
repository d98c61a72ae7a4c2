//! What can go wrong for a client.

use assize_court::split::SplitViewProof;
use assize_protocol::handshake::HandshakeError;
use assize_wire::{Text, Wire};

/// A server's refusal.
#[derive(Debug, Clone, PartialEq, Eq, Wire, thiserror::Error)]
#[error("{message} ({code})")]
pub struct Failure {
    /// Never changes its meaning.
    pub code: Text,
    pub message: Text,
}

impl Failure {
    /// The code of a server that cannot answer now. A command may or may not have been applied.
    pub const UNAVAILABLE: &str = "unavailable";
    /// The code of a server that has too much to do. Nothing was applied.
    pub const BUSY: &str = "busy";
    /// The code for a client that has asked too much. Nothing was applied.
    pub const RATE_LIMITED: &str = "rate_limited";

    pub fn new(code: &str, message: impl ToString) -> Self {
        Self { code: code.into(), message: message.to_string().as_str().into() }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(transparent)]
    Refused(#[from] Failure),
    #[error("no answer: {0}")]
    Unreachable(String),
    #[error("a reply failed verification: {0}")]
    Untrustworthy(String),
    #[error(
        "the court gave no cosigned receipt ({0}), but a quorum of replicas holds the command and will carry it"
    )]
    OnlyRelayed(Box<ClientError>),
    #[error("the handshake is refused: {0}")]
    Handshake(#[from] HandshakeError),
    #[error("quorums of replicas signed two snapshots for epoch {}, so neither is trusted", .0.split.one.epoch())]
    SplitView(Box<SplitViewProof>),
    #[error("the replay cache failed: {0}")]
    ReplayCache(#[from] std::io::Error),
    #[error("{0} is not an http or https URL")]
    BadUrl(String),
}

pub type Result<T, E = ClientError> = std::result::Result<T, E>;

impl ClientError {
    pub fn code(&self) -> &str {
        match self {
            Self::Refused(failure) => &failure.code,
            Self::Unreachable(_) => "unreachable",
            Self::Untrustworthy(_) => "untrustworthy",
            Self::OnlyRelayed(_) => "only_relayed",
            Self::Handshake(error) => error.code(),
            Self::SplitView(_) => "split_view",
            Self::ReplayCache(_) => "replay_cache",
            Self::BadUrl(_) => "bad_url",
        }
    }

    /// Whether the same request may well succeed in a moment.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Handshake(HandshakeError::EpochOver))
            || [Failure::UNAVAILABLE, Failure::BUSY, Failure::RATE_LIMITED].contains(&self.code())
    }

    /// Keeps the innermost cause, which is the one that says what happened.
    pub(crate) fn unreachable(error: impl std::error::Error) -> Self {
        let cause = std::iter::successors(error.source(), |cause| cause.source()).last();
        Self::Unreachable(cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")))
    }

    pub(crate) fn untrustworthy(what: impl ToString) -> Self {
        Self::Untrustworthy(what.to_string())
    }
}

impl From<assize_court::Refusal> for Failure {
    fn from(refusal: assize_court::Refusal) -> Self {
        Self::new(refusal.code(), refusal)
    }
}

impl From<assize_court::Refusal> for ClientError {
    fn from(refusal: assize_court::Refusal) -> Self {
        Self::Refused(refusal.into())
    }
}
