//! A credential: how an operator blinds it, and how anyone redeems it.

use assize_protocol::keys::derive;
use assize_wire::{Bytes, Hash, PublicKey, Wire};
use sha2::{Digest, Sha256};
use zeroize::Zeroize;

use crate::{BlindError, MintKey, Residue};

const RANDOMIZER_BYTES: usize = 32;
const PREPARED_BYTES: usize = 64;

/// What the mint signs without seeing it. So the operator, and not the mint, chooses the epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Payload {
    pub agent_vk: PublicKey,
    pub epoch: u64,
    pub nonce: Hash,
}

impl Payload {
    /// Plain SHA-256 with no tag, as the Khorr protocol has it.
    pub fn digest(&self) -> [u8; 32] {
        Sha256::digest(self.encode()).into()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Credential {
    pub payload: Payload,
    pub prepared_message: Bytes,
    pub signature: Residue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum CredentialError {
    #[error("the credential's prepared message is not 64 bytes")]
    PreparedLength,
    #[error("the credential's prepared message does not end in its payload's digest")]
    OtherPayload,
    #[error("the credential is not signed by this mint")]
    BadSignature,
}

impl Credential {
    /// Both redemption checks. The signature alone would let one fee cover any payload, and the
    /// prepared message alone needs no fee.
    pub fn verify(&self, mint: &MintKey) -> Result<&Payload, CredentialError> {
        if self.prepared_message.len() != PREPARED_BYTES {
            return Err(CredentialError::PreparedLength);
        }
        if self.prepared_message[RANDOMIZER_BYTES..] != self.payload.digest() {
            return Err(CredentialError::OtherPayload);
        }
        let is_signed = mint.verifies(&self.prepared_message, &self.signature);
        is_signed.then_some(&self.payload).ok_or(CredentialError::BadSignature)
    }
}

/// A payload on its way to the mint. Whoever holds it can link the fee to the agent.
pub struct Blinding {
    mint: MintKey,
    payload: Payload,
    prepared_message: Bytes,
    inverse: Residue,
    blinded_message: Residue,
}

impl Blinding {
    /// `entropy` must be fresh and secret. The same arguments give the same blinding again.
    pub fn new(mint: &MintKey, payload: Payload, entropy: &[u8; 32]) -> Result<Self, BlindError> {
        let randomizer: [u8; RANDOMIZER_BYTES] = expand(entropy, "mint-randomizer", 0);
        let prepared_message = Bytes([randomizer, payload.digest()].concat());
        // Drawing again keeps the factor uniform, which reducing would not. Over half of all draws fit.
        let inverse = (0..)
            .map(|attempt| Residue(expand(entropy, "mint-blinding", attempt)))
            .find(|candidate| mint.is_in_range(candidate))
            .expect("the draws do not end");
        let blinded_message = mint.blind(&prepared_message, &expand(entropy, "mint-salt", 0), &inverse)?;
        Ok(Self { mint: mint.clone(), payload, prepared_message, inverse, blinded_message })
    }

    pub fn blinded_message(&self) -> Residue {
        self.blinded_message
    }

    pub fn finalize(&self, blind_signature: &Residue) -> Result<Credential, BlindError> {
        let signature = self.mint.finalize(&self.prepared_message, blind_signature, &self.inverse)?;
        Ok(Credential { payload: self.payload, prepared_message: self.prepared_message.clone(), signature })
    }
}

impl Drop for Blinding {
    fn drop(&mut self) {
        self.inverse.0.zeroize();
    }
}

fn expand<const N: usize>(entropy: &[u8; 32], purpose: &str, attempt: u32) -> [u8; N] {
    let mut bytes = [0; N];
    for (index, chunk) in (0u32..).zip(bytes.chunks_mut(32)) {
        let block = derive(entropy, purpose, &[attempt.to_be_bytes(), index.to_be_bytes()].concat());
        chunk.copy_from_slice(&block[..chunk.len()]);
    }
    bytes
}
