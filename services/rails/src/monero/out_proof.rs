//! Makes the payer's `OutProofV2` from a transaction's secret key.
//!
//! The wallet server's `get_tx_proof` works only after relaying, and only if the server lived to save
//! the key. Made here, the proof exists before any money moves. The layout is that of
//! `generate_tx_proof` in Monero's `crypto.cpp`, and the wallet server does all the checking.

use assize_protocol::payment::PayerProof;
use assize_wire::Hash;
use curve25519_dalek::Scalar;
use monero::cryptonote::hash::{self, keccak_256};
use monero::{Address, AddressType, PrivateKey, PublicKey};

use crate::RailError;

/// The secret key of a transaction that has just one, as any with a single recipient does.
pub struct MoneroTxKey(PrivateKey);

impl MoneroTxKey {
    pub fn new(bytes: &[u8]) -> Result<Self, RailError> {
        let key = PrivateKey::from_slice(bytes);
        key.map(Self).map_err(|_| RailError::Invalid("this is not a single Monero transaction key".into()))
    }

    /// The public key that a transaction to `recipient` carries.
    pub(super) fn public_key(&self, recipient: &Address) -> PublicKey {
        times_base(self.0, recipient)
    }

    /// A Schnorr proof that one secret is behind both that public key and the secret shared with `recipient`.
    pub fn prove(&self, tx: Hash, recipient: &Address, purchase: &Hash) -> Result<PayerProof, RailError> {
        let mut random = [0; 64];
        getrandom::fill(&mut random)
            .map_err(|error| RailError::Invalid(format!("no randomness: {error}")))?;
        let nonce = PrivateKey::from_scalar(Scalar::from_bytes_mod_order_wide(&random));

        let view = recipient.public_view;
        let shared = (self.0 * &view).to_bytes();
        let transcript = [
            keccak_256(&[&tx.0, purchase.to_string().as_bytes()].concat()),
            shared,
            times_base(nonce, recipient).to_bytes(),
            (nonce * &view).to_bytes(),
            keccak_256(b"TXPROOF_V2"),
            self.public_key(recipient).to_bytes(),
            view.to_bytes(),
            subaddress_base(recipient).map_or([0; 32], PublicKey::to_bytes),
        ];
        let challenge = hash::Hash::hash_to_scalar(transcript.concat()).scalar;
        let response = nonce.scalar - challenge * self.0.scalar;

        // Monero's base58 works in blocks of 8 bytes, so encoding the three together changes nothing.
        let encoded = base58_monero::encode(&[shared, challenge.to_bytes(), response.to_bytes()].concat())
            .map_err(|error| RailError::Invalid(format!("cannot encode the proof: {error}")))?;
        Ok(PayerProof::MoneroOutProof(format!("OutProofV2{encoded}").as_str().into()))
    }
}

/// A payment to a subaddress takes its spend key in place of the curve's base point.
fn subaddress_base(recipient: &Address) -> Option<PublicKey> {
    (recipient.addr_type == AddressType::SubAddress).then_some(recipient.public_spend)
}

fn times_base(key: PrivateKey, recipient: &Address) -> PublicKey {
    subaddress_base(recipient).map_or_else(|| PublicKey::from_private_key(&key), |base| key * &base)
}
