//! Ed25519 over a body's domain hash, and the envelopes that keep the signed bytes verbatim.

use std::sync::{LazyLock, Mutex};

use curve25519_dalek::constants::EIGHT_TORSION;
use ed25519_dalek::{Signer, SigningKey, Verifier, VerifyingKey};

use crate::{DecodeError, Hash, Reader, Tag, Wire, Writer};

crate::byte_array!(
    /// An Ed25519 public key. Nothing verifies under bytes that are not a sound key.
    PublicKey, 32
);
crate::byte_array!(
    /// An Ed25519 signature.
    Signature, 64
);

/// Sound keys that have been decompressed, each in the place that its first bytes pick. Decompressing is a
/// tenth of a check, and the same few keys sign nearly everything. No result depends on what is here.
static DECOMPRESSED: [Mutex<Option<VerifyingKey>>; 1 << 14] = [const { Mutex::new(None) }; _];

/// The canonical encoding of each point of small order.
static SMALL_ORDER: LazyLock<[[u8; 32]; 8]> = LazyLock::new(|| EIGHT_TORSION.map(|point| point.compress().0));

impl PublicKey {
    fn decompressed(&self) -> Option<VerifyingKey> {
        let place = usize::from(u16::from_le_bytes([self.0[0], self.0[1]])) % DECOMPRESSED.len();
        let mut held = DECOMPRESSED[place].lock().expect("no holder of this lock panics");
        if held.is_none_or(|key| *key.as_bytes() != self.0) {
            *held = VerifyingKey::from_bytes(&self.0).ok().filter(|key| !key.is_weak());
        }
        *held
    }

    /// Always strict: lax verifiers disagree about small-order keys, and replicas must not.
    ///
    /// This accepts exactly what `verify_strict` does, without decompressing `R`. `verify` holds only if
    /// `R` is the canonical encoding of a point, so its bytes tell whether that point has small order.
    pub fn verifies(&self, digest: &Hash, signature: &Signature) -> bool {
        let signature = ed25519_dalek::Signature::from_bytes(&signature.0);
        !SMALL_ORDER.contains(signature.r_bytes())
            && self.decompressed().is_some_and(|key| key.verify(&digest.0, &signature).is_ok())
    }
}

/// A signing key, zeroised when dropped.
#[derive(Clone)]
pub struct Keypair(SigningKey);

impl Keypair {
    pub fn from_secret(secret: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(secret))
    }

    pub fn secret(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub fn endorse(&self, digest: &Hash) -> Endorsement {
        Endorsement { signer: self.public(), signature: Signature(self.0.sign(&digest.0).to_bytes()) }
    }

    pub fn sign<T: Signable>(&self, body: T) -> Signed<T> {
        let body = Verbatim::new(body);
        Signed { endorsement: self.endorse(&body.digest), body }
    }
}

/// A body that is signed under a tag of its own.
pub trait Signable: Wire {
    const TAG: Tag;
}

/// One key's signature over some digest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Endorsement {
    pub signer: PublicKey,
    pub signature: Signature,
}

impl Endorsement {
    pub fn covers(&self, digest: &Hash) -> bool {
        self.signer.verifies(digest, &self.signature)
    }
}

/// A body beside the very bytes that it was read from.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Verbatim<T> {
    value: T,
    bytes: Vec<u8>,
    digest: Hash,
}

impl<T: Signable> Verbatim<T> {
    fn new(value: T) -> Self {
        let bytes = value.encode();
        Self { digest: T::TAG.hash(&bytes), value, bytes }
    }
}

impl<T: Signable> Wire for Verbatim<T> {
    fn write(&self, out: &mut Writer) {
        out.bytes(&self.bytes);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let bytes = input.bytes()?;
        Ok(Self { value: T::decode(bytes)?, bytes: bytes.to_vec(), digest: T::TAG.hash(bytes) })
    }
}

/// A body and one signature. Holding one proves nothing until [`Signed::is_valid`] says so.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Signed<T> {
    body: Verbatim<T>,
    pub endorsement: Endorsement,
}

impl<T: Signable> Signed<T> {
    pub fn from_parts(body: T, endorsement: Endorsement) -> Self {
        Self { body: Verbatim::new(body), endorsement }
    }

    pub fn body(&self) -> &T {
        &self.body.value
    }

    pub fn digest(&self) -> Hash {
        self.body.digest
    }

    pub fn signer(&self) -> PublicKey {
        self.endorsement.signer
    }

    pub fn is_valid(&self) -> bool {
        self.endorsement.covers(&self.body.digest)
    }

    pub fn is_by(&self, key: &PublicKey) -> bool {
        self.signer() == *key && self.is_valid()
    }
}

impl<T: Signable> Wire for Signed<T> {
    fn write(&self, out: &mut Writer) {
        out.object(3);
        out.string("body");
        self.body.write(out);
        out.string("signer");
        self.endorsement.signer.write(out);
        out.string("signature");
        self.endorsement.signature.write(out);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        input.object_of(3)?;
        let body = input.field("body")?;
        let endorsement =
            Endorsement { signer: input.field("signer")?, signature: input.field("signature")? };
        Ok(Self { body, endorsement })
    }
}

/// A body and the signatures of several keys.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cosigned<T> {
    body: Verbatim<T>,
    pub signatures: Vec<Endorsement>,
}

impl<T: Signable> Cosigned<T> {
    pub fn unsigned(body: T) -> Self {
        Self { body: Verbatim::new(body), signatures: Vec::new() }
    }

    pub fn by<'k>(body: T, keys: impl IntoIterator<Item = &'k Keypair>) -> Self {
        let body = Verbatim::new(body);
        Self { signatures: keys.into_iter().map(|key| key.endorse(&body.digest)).collect(), body }
    }

    pub fn body(&self) -> &T {
        &self.body.value
    }

    pub fn digest(&self) -> Hash {
        self.body.digest
    }

    /// How many of `keys`, which must be distinct, have signed. Only a key's first signature is
    /// checked, so repeats neither count twice nor cost time.
    pub fn count_signers(&self, keys: impl IntoIterator<Item = PublicKey>) -> usize {
        keys.into_iter()
            .filter_map(|key| self.signatures.iter().find(|endorsement| endorsement.signer == key))
            .filter(|endorsement| endorsement.covers(&self.body.digest))
            .count()
    }
}

impl<T: Signable> Wire for Cosigned<T> {
    fn write(&self, out: &mut Writer) {
        out.object(2);
        out.string("body");
        self.body.write(out);
        out.string("signatures");
        self.signatures.write(out);
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        input.object_of(2)?;
        Ok(Self { body: input.field("body")?, signatures: input.field("signatures")? })
    }
}
