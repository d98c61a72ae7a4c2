//! The public steps of RFC 9474 RSABSSA-SHA384-PSS, for a 4096-bit key.

use std::{fmt, str::FromStr};

use assize_protocol::mint::Modulus;
use assize_wire::{DecodeError, Hash, Reader, Wire, Writer};
use rsa::{BoxedUint, Pss, PublicKey, hazmat::rsa_encrypt, traits::PublicKeyParts};
use sha2::{Digest, Sha384};
use zeroize::Zeroizing;

pub const KEY_BITS: u32 = 4096;
pub(crate) const KEY_BYTES: usize = 512;
pub(crate) const EXPONENT: u32 = 65_537;
/// The length of a SHA-384 digest, and of the salt.
pub(crate) const DIGEST_BYTES: usize = 48;

assize_wire::byte_array!(
    /// A big-endian number as wide as the modulus: a blinded message or a signature.
    Residue, 512
);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum BlindError {
    #[error("a mint's key is an odd modulus of exactly 4096 bits, with the exponent 65537")]
    UnsoundKey,
    #[error("this is not an RSA private key in PKCS #8")]
    NotAPrivateKey,
    #[error("the number is not below the key's modulus")]
    OutOfRange,
    #[error("the message or the blinding factor shares a factor with the key's modulus")]
    NotInvertible,
    #[error("the signature does not verify under the mint's key")]
    BadSignature,
}

/// The mint's public key. Its bytes are the modulus alone, since the exponent is always 65537.
#[derive(Clone, PartialEq, Eq)]
pub struct MintKey(PublicKey);

impl MintKey {
    pub fn from_modulus(modulus: &Residue) -> Result<Self, BlindError> {
        let key = PublicKey::new(modulus.number(), EXPONENT.into()).ok();
        key.filter(|_| Modulus(modulus.0).is_sound()).map(Self).ok_or(BlindError::UnsoundKey)
    }

    pub fn modulus(&self) -> Residue {
        Residue::of(self.0.n())
    }

    pub fn bits(&self) -> u32 {
        self.0.n().bit_width()
    }

    pub fn fingerprint(&self) -> Hash {
        Modulus::from(self).fingerprint()
    }

    pub fn is_in_range(&self, residue: &Residue) -> bool {
        self.reduced(residue).is_ok()
    }

    /// Blind (section 4.2). The secret is the factor's `inverse`, which is as uniform as the factor.
    pub fn blind(
        &self,
        prepared_message: &[u8],
        salt: &[u8; DIGEST_BYTES],
        inverse: &Residue,
    ) -> Result<Residue, BlindError> {
        let message = encode_pss(prepared_message, salt).number();
        // Blinding would not hide a factor that the message shares with the modulus.
        self.invert(&message)?;
        let factor = self.invert(&Zeroizing::new(self.reduced(inverse)?))?;
        let mask = Zeroizing::new(rsa_encrypt(&self.0, &factor).map_err(|_| BlindError::OutOfRange)?);
        Ok(Residue::of(&message.mul_mod(&mask, self.0.n())))
    }

    /// Finalize (section 4.4).
    pub fn finalize(
        &self,
        prepared_message: &[u8],
        blind_signature: &Residue,
        inverse: &Residue,
    ) -> Result<Residue, BlindError> {
        let inverse = Zeroizing::new(self.reduced(inverse)?);
        let signature = Residue::of(&self.reduced(blind_signature)?.mul_mod(&inverse, self.0.n()));
        self.verifies(prepared_message, &signature).then_some(signature).ok_or(BlindError::BadSignature)
    }

    /// RSASSA-PSS with SHA-384 and a salt of exactly 48 bytes (section 4.5).
    pub fn verifies(&self, prepared_message: &[u8], signature: &Residue) -> bool {
        let scheme = Pss::<Sha384>::new_with_salt(DIGEST_BYTES);
        self.0.verify(scheme, &Sha384::digest(prepared_message), &signature.0).is_ok()
    }

    pub(crate) fn reduced(&self, residue: &Residue) -> Result<BoxedUint, BlindError> {
        Some(residue.number()).filter(|number| number < self.0.n().as_ref()).ok_or(BlindError::OutOfRange)
    }

    fn invert(&self, number: &BoxedUint) -> Result<Zeroizing<BoxedUint>, BlindError> {
        let inverse = number.invert_odd_mod(self.0.n_params().modulus()).into_option();
        inverse.map(Zeroizing::new).ok_or(BlindError::NotInvertible)
    }
}

/// EMSA-PSS-ENCODE of RFC 8017, section 9.1.1, which the library does not expose.
fn encode_pss(message: &[u8], salt: &[u8; DIGEST_BYTES]) -> Residue {
    let digest = Sha384::new()
        .chain_update([0; 8])
        .chain_update(Sha384::digest(message))
        .chain_update(salt)
        .finalize();
    let padding = [0; KEY_BYTES - 2 * DIGEST_BYTES - 2];
    let mut encoded = [&padding[..], &[1], salt, &digest, &[0xbc]].concat();

    let mask =
        (0u32..).flat_map(|n| Sha384::new().chain_update(digest).chain_update(n.to_be_bytes()).finalize());
    encoded[..KEY_BYTES - DIGEST_BYTES - 1].iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
    // One bit shorter than the modulus, so always below it.
    encoded[0] &= 0x7f;
    Residue(encoded.try_into().expect("the parts add up to the key's length"))
}

impl Residue {
    fn number(&self) -> BoxedUint {
        BoxedUint::from_be_slice(&self.0, KEY_BITS).expect("512 bytes are 4096 bits")
    }

    pub(crate) fn of(number: &BoxedUint) -> Self {
        Self(number.to_be_bytes().as_ref().try_into().expect("every number here is as wide as the key"))
    }
}

impl From<&MintKey> for Modulus {
    fn from(key: &MintKey) -> Self {
        Self(key.modulus().0)
    }
}

impl TryFrom<&Modulus> for MintKey {
    type Error = BlindError;

    fn try_from(modulus: &Modulus) -> Result<Self, BlindError> {
        Self::from_modulus(&Residue(modulus.0))
    }
}

impl Wire for MintKey {
    fn write(&self, out: &mut Writer) {
        self.modulus().write(out);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Self::from_modulus(&Residue::read(input)?)
            .map_err(|_| DecodeError::Expected("a 4096-bit RSA modulus"))
    }
}

impl fmt::Display for MintKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.modulus().fmt(out)
    }
}

impl fmt::Debug for MintKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "MintKey({})", self.fingerprint())
    }
}

impl FromStr for MintKey {
    type Err = BlindError;

    fn from_str(modulus: &str) -> Result<Self, BlindError> {
        Self::from_modulus(&modulus.parse().map_err(|_| BlindError::UnsoundKey)?)
    }
}

assize_wire::serde_as_string!(MintKey);
