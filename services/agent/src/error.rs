//! One error for both APIs and for jobs: a stable code, a sentence, and whether to try again.

use std::fmt::Display;

use actix_web::http::StatusCode;
use assize_client::{ClientError, Failure};
use assize_protocol::handshake::HandshakeError;
use assize_protocol::purchase::PurchaseError;
use assize_rails::RailError;
use assize_wire::{DecodeError, Hash};

#[derive(Debug, Clone, thiserror::Error)]
#[error("{failure}")]
pub struct Error {
    pub failure: Failure,
    pub(crate) status: StatusCode,
    /// The purchase whose denial can be exported.
    pub(crate) purchase: Option<Hash>,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(status: StatusCode, code: &str, message: impl Display) -> Self {
        Self { failure: Failure::new(code, message), status, purchase: None }
    }

    pub(crate) fn refused(code: &str, message: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, code, message)
    }

    /// The same request may succeed in a while.
    pub(crate) fn later(code: &str, message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, message)
    }

    pub(crate) fn malformed(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", message)
    }

    pub(crate) fn too_large(what: &str, limit: usize) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", format_args!("{what} is over {limit} bytes"))
    }

    pub(crate) fn unknown(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", format_args!("there is no such {what}"))
    }

    pub(crate) fn settings(message: impl Display) -> Self {
        Self::refused("bad_settings", message)
    }

    /// A file that the settings name. The alternate form gives the whole chain of causes.
    pub(crate) fn unreadable(cause: impl Display) -> Self {
        Self::settings(format_args!("{cause:#}"))
    }

    /// Logs the cause and does not pass it on, since a stranger may be the one who asked.
    pub(crate) fn internal(cause: impl Display) -> Self {
        tracing::warn!(cause = ?cause.to_string(), "the daemon's records failed");
        Self::later(Failure::UNAVAILABLE, "the daemon cannot use its records now; its log says why")
    }

    /// Keeps the innermost cause, which says what happened and quotes no URL.
    pub(crate) fn unreachable(who: &str, error: &(dyn std::error::Error + 'static)) -> Self {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::later("unreachable", format_args!("{who} gave no answer: {cause}"))
    }

    pub fn code(&self) -> &str {
        &self.failure.code
    }

    pub fn is_transient(&self) -> bool {
        self.status == StatusCode::SERVICE_UNAVAILABLE
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::refused(&failure.code, failure.message)
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::internal(error)
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::internal(error)
    }
}

impl From<ClientError> for Error {
    fn from(error: ClientError) -> Self {
        match error {
            error if error.is_transient() => Self::later(error.code(), &error),
            ClientError::Handshake(error) => error.into(),
            ClientError::Refused(failure) => failure.into(),
            error => Self::refused(error.code(), &error),
        }
    }
}

impl From<HandshakeError> for Error {
    fn from(error: HandshakeError) -> Self {
        match error {
            HandshakeError::OverlayStale => Self::later(error.code(), error),
            _ => Self::refused(error.code(), error),
        }
    }
}

impl From<PurchaseError> for Error {
    fn from(error: PurchaseError) -> Self {
        Self::refused("bad_purchase", error)
    }
}

impl From<RailError> for Error {
    fn from(error: RailError) -> Self {
        match error {
            RailError::InsufficientFunds(_) => Self::refused("insufficient_funds", error),
            RailError::Invalid(_) | RailError::Reverted(_) => Self::refused("transfer_refused", error),
            _ => Self::later("chain_unavailable", error),
        }
    }
}
