//! TRACE experimental-v1: a verifier's signed appraisal of an agent, the agent's proof that it holds
//! the token, and a gateway's receipt for what it then decided.
//!
//! A relying party builds a [`Context`], calls [`verify_token`] and then [`verify_proof`]. An issuer
//! calls [`issue`], a holder [`prove`]. Checks run in a fixed order, and the first failure gives the
//! one [`Reason`]. The caller hands in time, randomness and token status.

mod cbor;
mod claims;
mod composite;
mod context;
mod delegation;
mod envelope;
mod fields;
mod issue;
mod keys;
mod payload;
mod proof;
mod receipt;
mod refusal;
mod request;
mod requirements;
mod token;

pub use claims::{
    Binding, Claims, Component, ComponentType, Composite, EvidenceRef, HolderKey, ManifestRef, Method,
    Policy, Relationship, Status,
};
pub use context::{Context, MAX_MANIFEST_BYTES, Settings, TrustedAppraiser, TrustedIssuer};
pub use delegation::appraise;
pub use ed25519_dalek::{SigningKey, VerifyingKey};
pub use envelope::{Envelope, Kind, MAX_ENVELOPE_BYTES};
pub use fields::{Digest, Identifier, Label, Nullable};
pub use issue::{BindingDraft, Draft, issue};
pub use keys::{decode_key, encode_key, key_id};
pub use proof::{Challenge, action_digest, prove, verify_proof};
pub use receipt::{Call, Decision, Receipt, ReceiptChain, ReceiptError, verify_receipt};
pub use refusal::{Reason, Refusal};
pub use request::{Outcome, verify_request};
pub use requirements::{BindingRequirement, ComponentRequirement, Requirements};
pub use token::{AuthenticToken, TokenStatus, VerifiedToken, authenticate_token, verify_token};
