//! The court's own secret: it encrypts evidence at rest, and marks payments without revealing them.

use assize_client::random;
use assize_protocol::keys::{Secret, derive};
use assize_protocol::payment::PaymentCommitment;
use assize_wire::Hash;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use hmac::{Hmac, Mac};
use sha2::Sha256;

pub(crate) struct Sealer {
    cipher: XChaCha20Poly1305,
    marker: Hmac<Sha256>,
}

/// A document ready to store.
#[derive(Clone)]
pub(crate) struct Sealed {
    pub digest: Hash,
    pub bytes: Vec<u8>,
}

impl Sealer {
    pub fn new(secret: &Secret) -> Self {
        Self {
            cipher: XChaCha20Poly1305::new((&*derive(secret, "evidence-key", &[])).into()),
            marker: Hmac::new_from_slice(&*derive(secret, "payment-mark-key", &[]))
                .expect("HMAC takes a key of any length"),
        }
    }

    /// A plain hash would let anyone test which public transfers have been reported.
    pub fn mark(&self, payment: &PaymentCommitment) -> Hash {
        Hash(self.marker.clone().chain_update(payment.identity()).finalize().into_bytes().into())
    }

    pub fn seal(&self, digest: Hash, document: &[u8]) -> Sealed {
        let nonce: [u8; 24] = random();
        let ciphertext = self.cipher.encrypt(&nonce.into(), Payload { msg: document, aad: &digest.0 });
        Sealed {
            digest,
            bytes: [&nonce[..], &ciphertext.expect("a document is within the cipher's limit")].concat(),
        }
    }

    pub fn open(&self, digest: Hash, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, ciphertext) = sealed.split_first_chunk::<24>()?;
        self.cipher.decrypt(nonce.into(), Payload { msg: ciphertext, aad: &digest.0 }).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_document_opens_only_under_its_own_secret_and_digest() {
        let (sealer, digest) = (Sealer::new(&[1; 32].into()), Hash([2; 32]));
        let sealed = sealer.seal(digest, b"the promise").bytes;
        assert_eq!(sealer.open(digest, &sealed).unwrap(), b"the promise");
        assert_eq!(sealer.open(Hash::ZERO, &sealed), None);
        assert_eq!(Sealer::new(&[3; 32].into()).open(digest, &sealed), None);
    }
}
