//! What an operator and the mint say to each other. None of it names an agent.

use assize_protocol::NetworkId;
use assize_protocol::payment::{PayerProof, PaymentCommitment};
use assize_wire::{Hash, PublicKey, Signable, Tag, Text, Wire};

use crate::{Fee, MintKey, Residue};

/// Answers `GET` with [`Terms`].
pub const TERMS_PATH: &str = "/v1/terms";
/// Takes a signed [`Submission`] by `POST`, and answers with a [`Reply`].
pub const SUBMISSIONS_PATH: &str = "/v1/submissions";
/// For a body in either direction. It leaves room for a contract wallet's long signature.
pub const MAX_BODY_BYTES: usize = 16 << 10;

/// What a running mint serves. An operator compares it with the network's own word before paying.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Terms {
    pub network: NetworkId,
    pub key: MintKey,
    pub fees: Vec<Fee>,
}

/// What one fee buys.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Application {
    pub network: NetworkId,
    /// The key's fingerprint.
    pub mint: Hash,
    pub pseudonym: PublicKey,
    /// Chosen by the operator, and the same in every retry.
    pub token: Hash,
    pub blinded_message: Residue,
}

impl Application {
    /// The purchase digest that the payer's proof names, so that nobody else can claim the fee.
    pub fn purchase(&self) -> Hash {
        Tag::MintFee.hash_of(self)
    }
}

/// Signed by the application's pseudonym.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Submission {
    pub application: Application,
    pub payment: PaymentCommitment,
    pub proof: PayerProof,
}

impl Signable for Submission {
    const TAG: Tag = Tag::MintSubmission;
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Reply {
    Signed(Box<Residue>),
    /// Send the same submission again later.
    Retry {
        code: Text,
        message: Text,
    },
    /// This submission buys nothing.
    Refused {
        code: Text,
        message: Text,
    },
}
