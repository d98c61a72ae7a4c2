//! The credential that lets an agent register. The mint signs it blind, so it cannot tell later
//! which fee bought which agent. All randomness is handed in.

mod blind_rsa;
pub mod ceremony;
mod credential;
pub mod registration;
mod secret;
pub mod submission;

pub use assize_protocol::mint::{Fee, MintInfo, validate_fees};
pub use blind_rsa::{BlindError, KEY_BITS, MintKey, Residue};
pub use credential::{Blinding, Credential, CredentialError, Payload};
pub use secret::MintSecret;
