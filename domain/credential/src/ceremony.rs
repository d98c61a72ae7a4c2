//! The record of how a mint's key was made, which witnesses sign.

use std::collections::BTreeMap;

use assize_protocol::Timestamp;
use assize_wire::{Hash, Keypair, PublicKey, Signature, Tag, Text, Wire};
use serde::{Deserialize, Serialize};

use crate::MintKey;

/// It names no network, since the genesis that holds the key is written afterwards.
#[derive(Debug, Clone, PartialEq, Eq, Wire, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ceremony {
    pub key: MintKey,
    pub time: Timestamp,
    /// The program that made the key, with its version.
    pub software: Text,
    /// Where, on what machine and before whom, in the holder's words.
    pub note: Text,
    /// How the key file is protected: `passphrase`, `recipients` or `unencrypted`.
    pub protection: Text,
    /// The plain SHA-256 of the key file, as `sha256sum` prints it.
    pub key_file_sha256: Hash,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub ceremony: Ceremony,
    pub witnesses: BTreeMap<PublicKey, Signature>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    #[error("the signature of witness {0} does not cover this record")]
    BadSignature(PublicKey),
    #[error("witness {0} has not signed")]
    Unsigned(PublicKey),
}

impl Record {
    pub fn witness(&mut self, witness: &Keypair) {
        self.witnesses.insert(witness.public(), witness.endorse(&self.digest()).signature);
    }

    /// Anyone can add a signature, so only the `trusted` witnesses, known from elsewhere, mean anything.
    pub fn check(&self, trusted: &[PublicKey]) -> Result<(), RecordError> {
        let digest = self.digest();
        let forged = self.witnesses.iter().find(|(witness, signature)| !witness.verifies(&digest, signature));
        if let Some((witness, _)) = forged {
            return Err(RecordError::BadSignature(*witness));
        }
        let absent = trusted.iter().find(|witness| !self.witnesses.contains_key(witness));
        absent.map_or(Ok(()), |witness| Err(RecordError::Unsigned(*witness)))
    }

    fn digest(&self) -> Hash {
        Tag::MintCeremony.hash_of(&self.ceremony)
    }
}
