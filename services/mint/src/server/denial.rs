//! Why a submission gets no signature. A code never changes its meaning.

use std::fmt::Display;

use actix_web::http::StatusCode;
use assize_credential::submission::{MAX_BODY_BYTES, Reply};
use assize_limits::Limited;
use assize_rails::{Pending, Rejection};
use assize_wire::DecodeError;

#[derive(Debug, thiserror::Error)]
pub(super) enum Denial {
    #[error("the body is larger than {MAX_BODY_BYTES} bytes")]
    TooLarge,
    #[error("the body did not arrive in time")]
    Incomplete,
    #[error("the body is not a signed submission: {0}")]
    Malformed(DecodeError),
    #[error("this mint serves another network")]
    WrongNetwork,
    #[error("the message is blinded for another key")]
    WrongKey,
    #[error("the submission is not signed by its pseudonym")]
    BadSignature,
    #[error("the blinded message is not below the key's modulus")]
    OutOfRange,
    #[error("the payment's rail, amount or recipient is not that of a fee")]
    WrongFee,
    #[error(transparent)]
    Rejected(Rejection),
    #[error("this fee has already bought a signature")]
    FeeSpent,
    #[error("this token was used for another submission")]
    TokenReused,
    #[error(transparent)]
    Pending(Pending),
    #[error("the mint's node cannot check the fee now")]
    NodeUnavailable,
    #[error("the mint is busy")]
    Busy,
    #[error(transparent)]
    Limited(Limited),
    #[error("the mint has a fault, which its log names")]
    Internal,
}

impl Denial {
    /// The cause goes to the log, and not to the caller.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(cause = ?cause.to_string(), "cannot answer a submission");
        Self::Internal
    }

    pub fn reply(&self) -> (StatusCode, Reply) {
        let (status, code) = match self {
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Self::Incomplete => (StatusCode::REQUEST_TIMEOUT, "incomplete"),
            Self::Malformed(_) => (StatusCode::BAD_REQUEST, "malformed"),
            Self::WrongNetwork => (StatusCode::BAD_REQUEST, "wrong_network"),
            Self::WrongKey => (StatusCode::BAD_REQUEST, "wrong_key"),
            Self::BadSignature => (StatusCode::BAD_REQUEST, "bad_signature"),
            Self::OutOfRange => (StatusCode::BAD_REQUEST, "out_of_range"),
            Self::WrongFee => (StatusCode::PAYMENT_REQUIRED, "wrong_fee"),
            Self::Rejected(reason) => (StatusCode::PAYMENT_REQUIRED, reason.code()),
            Self::FeeSpent => (StatusCode::CONFLICT, "fee_spent"),
            Self::TokenReused => (StatusCode::CONFLICT, "token_reused"),
            Self::Pending(reason) => (StatusCode::ACCEPTED, reason.code()),
            Self::NodeUnavailable => (StatusCode::SERVICE_UNAVAILABLE, "node_unavailable"),
            Self::Busy => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            Self::Limited(_) => (StatusCode::TOO_MANY_REQUESTS, Limited::CODE),
            Self::Internal => (StatusCode::SERVICE_UNAVAILABLE, "internal"),
        };
        let (code, message) = (code.into(), self.to_string().as_str().into());
        let is_final = status.is_client_error() && !matches!(self, Self::Incomplete | Self::Limited(_));
        (status, if is_final { Reply::Refused { code, message } } else { Reply::Retry { code, message } })
    }
}
