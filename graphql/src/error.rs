//! Every error has a stable `extensions.code`.

use assize_court::Refusal;
use assize_limits::Limited;
use assize_node::CourtError;
use assize_store::StoreError;
use assize_wire::DecodeError;
use async_graphql::{Error, ErrorExtensions, Value};

/// It has no `Display`, so that `?` cannot turn it into an error without a code.
#[derive(Clone)]
pub struct ApiError(Error);

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

impl ApiError {
    pub fn new(code: &str, message: impl ToString) -> Self {
        Self(Error::new(message.to_string()).extend_with(|_, extensions| extensions.set("code", code)))
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        error.0
    }
}

impl From<CourtError> for ApiError {
    fn from(error: CourtError) -> Self {
        match &error {
            CourtError::Store(_) | CourtError::Setup(_) => {
                tracing::error!(%error, "cannot answer a request");
                Self::new(error.code(), "the court cannot answer now; send the same request again")
            }
            CourtError::Inadmissible(findings) => {
                let findings = async_graphql::to_value(findings).unwrap_or(Value::Null);
                Self(
                    Self::new(error.code(), &error)
                        .0
                        .extend_with(|_, extensions| extensions.set("findings", findings)),
                )
            }
            _ => Self::new(error.code(), &error),
        }
    }
}

impl From<Limited> for ApiError {
    fn from(limit: Limited) -> Self {
        Self::new(Limited::CODE, limit)
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        CourtError::from(error).into()
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        CourtError::from(refusal).into()
    }
}

impl From<DecodeError> for ApiError {
    fn from(error: DecodeError) -> Self {
        Refusal::Malformed(error).into()
    }
}
