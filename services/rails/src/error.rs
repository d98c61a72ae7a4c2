//! Why a node could not tell, and why a transaction could not be made.

use std::error::Error;
use std::iter::successors;

use crate::NodeUrl;

/// The node could not answer the question. This says nothing about the payment: ask again.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    #[error("no node is configured for this rail")]
    NotConfigured,
    #[error("the node cannot be reached: {0}")]
    Unreachable(String),
    #[error("the node did not answer in time")]
    Timeout,
    #[error("the node is limiting our requests")]
    RateLimited,
    #[error("the node answered with HTTP status {0}")]
    HttpStatus(u16),
    #[error("the node's answer makes no sense")]
    Junk,
    #[error("the node answered with error {code}: {message}")]
    Rpc { code: i64, message: String },
    #[error("the node is on chain {found}, not on {expected}")]
    WrongChain { expected: String, found: String },
    #[error("the node does not know which block is {0}")]
    NoFinalityTag(&'static str),
    #[error("the node no longer keeps history that old")]
    Pruned,
    #[error("the node is behind the chain")]
    Behind,
    #[error("the wallet has not seen this transaction: it is behind, or was restored from a later block")]
    WalletBehind,
}

impl Unavailable {
    /// Stable: a code never changes its meaning.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotConfigured => "not_configured",
            Self::Unreachable(_) => "unreachable",
            Self::Timeout => "timeout",
            Self::RateLimited => "rate_limited",
            Self::HttpStatus(_) => "http_status",
            Self::Junk => "junk",
            Self::Rpc { .. } => "node_error",
            Self::WrongChain { .. } => "node_on_wrong_chain",
            Self::NoFinalityTag(_) => "no_finality_tag",
            Self::Pruned => "pruned",
            Self::Behind => "node_behind",
            Self::WalletBehind => "wallet_behind",
        }
    }

    /// Keeps the innermost cause alone, since the outer ones quote the URL.
    pub(crate) fn unreachable(url: &NodeUrl, error: &(dyn Error + 'static)) -> Self {
        let innermost = successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        Self::Unreachable(url.scrub(&innermost.to_string()))
    }

    pub(crate) fn from_http_status(status: u16) -> Self {
        if status == 429 { Self::RateLimited } else { Self::HttpStatus(status) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RailError {
    /// If a transaction was being sent, it may have gone out.
    #[error(transparent)]
    Unavailable(#[from] Unavailable),
    /// Our own settings or arguments are wrong, and nothing was sent.
    #[error("{0}")]
    Invalid(String),
    /// Holds the name of the contract's error, such as `StaleSequence`, or its message.
    #[error("the contract refused: {0}")]
    Reverted(String),
    #[error("the wallet cannot pay: {0}")]
    InsufficientFunds(String),
    #[error("transaction {0} was sent, and its outcome is not settled yet")]
    Unsettled(String),
    #[error("transaction {0} succeeded, but the token logged no transfer of exactly that amount")]
    UnexpectedTransfer(String),
    /// Preparing the same transfer afresh cannot pay twice.
    #[error("another transaction took this one's place for good, so it can never be mined")]
    Superseded,
    #[error("the vault needs {needed} signatures by its current signers, and {valid} of those given are")]
    TooFewSignatures { valid: usize, needed: usize },
}
