//! RFC 3161 timestamps: the request, the reply, the token and the trust in its signer.

mod asn1;
mod exchange;
mod token;
mod trust;

pub use exchange::TimestampRequest;
pub use token::TimestampToken;
pub use trust::Anchor;
