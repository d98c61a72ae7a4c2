//! The credential that lets an agent register. The mint signs it blind, so it cannot tell later
//! which fee bought which agent. All randomness is handed in.

mod blind_rsa;
pub mod ceremony;
mod credential;
mod info;
mod secret;
pub mod submission;

pub use blind_rsa::{BlindError, KEY_BITS, MintKey, Residue};
pub use credential::{Blinding, Credential, CredentialError, Payload};
pub use info::{Fee, MintInfo, validate_fees};
pub use secret::MintSecret;
