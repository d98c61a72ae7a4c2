//! The mint's private key, and its one operation.

use rand_chacha::{ChaCha20Rng, rand_core::SeedableRng};
use rsa::pkcs8::{DecodePrivateKey, EncodePrivateKey, LineEnding};
use rsa::{BoxedUint, PrivateKey, hazmat::rsa_decrypt_and_check, traits::PublicKeyParts};
use zeroize::Zeroizing;

use crate::blind_rsa::EXPONENT;
use crate::{BlindError, MintKey, Residue};

/// Zeroised when dropped. It signs any number that it is handed, so it must serve no other purpose.
#[derive(Clone)]
pub struct MintSecret {
    private: PrivateKey,
    public: MintKey,
}

impl MintSecret {
    pub fn from_pkcs8_der(der: &[u8]) -> Result<Self, BlindError> {
        Self::new(PrivateKey::from_pkcs8_der(der).map_err(|_| BlindError::NotAPrivateKey)?)
    }

    pub fn from_pem(pem: &str) -> Result<Self, BlindError> {
        Self::new(PrivateKey::from_pkcs8_pem(pem.trim()).map_err(|_| BlindError::NotAPrivateKey)?)
    }

    fn new(private: PrivateKey) -> Result<Self, BlindError> {
        let modulus = private.n_bytes().as_ref().try_into().map_err(|_| BlindError::UnsoundKey)?;
        if *private.e() != BoxedUint::from(EXPONENT) {
            return Err(BlindError::UnsoundKey);
        }
        Ok(Self { public: MintKey::from_modulus(&Residue(modulus))?, private })
    }

    pub fn to_pem(&self) -> Zeroizing<String> {
        self.private.to_pkcs8_pem(LineEnding::LF).expect("a key that was read from PKCS #8 fits in it")
    }

    pub fn public(&self) -> &MintKey {
        &self.public
    }

    /// BlindSign (RFC 9474, section 4.3). The result is checked before it is returned, since one faulty
    /// signature would give the key away. Fresh `entropy` masks the timing, and leaves the result the same.
    pub fn sign(&self, blinded_message: &Residue, entropy: [u8; 32]) -> Result<Residue, BlindError> {
        let message = self.public.reduced(blinded_message)?;
        let signature =
            rsa_decrypt_and_check(&self.private, Some(&mut ChaCha20Rng::from_seed(entropy)), &message);
        Ok(Residue::of(&signature.map_err(|_| BlindError::BadSignature)?))
    }
}
