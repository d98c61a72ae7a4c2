//! The COSE_Sign1 envelope that all four kinds of message share.

use std::sync::LazyLock;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

use crate::{
    Reason, Refusal,
    cbor::{self, ARRAY, BYTES, MAP, TAG, TEXT},
    key_id,
};

pub const MAX_ENVELOPE_BYTES: usize = 65_536;
const COSE_SIGN1: u64 = 18;
const PROFILE_LABEL: &[u8] = b"trace-profile";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    VerifierToken,
    HolderProof,
    ComponentAppraisal,
    DecisionReceipt,
}

impl Kind {
    const ALL: [Self; 4] =
        [Self::VerifierToken, Self::HolderProof, Self::ComponentAppraisal, Self::DecisionReceipt];

    pub fn name(self) -> &'static str {
        match self {
            Self::VerifierToken => "verifier-token",
            Self::HolderProof => "holder-proof",
            Self::ComponentAppraisal => "component-appraisal",
            Self::DecisionReceipt => "decision-receipt",
        }
    }

    pub fn profile(self) -> &'static str {
        match self {
            Self::VerifierToken => "urn:agentrust:trace:verifier-token:experimental-v1",
            Self::HolderProof => "urn:agentrust:trace:holder-proof:experimental-v1",
            Self::ComponentAppraisal => "urn:agentrust:trace:component-appraisal:experimental-v1",
            Self::DecisionReceipt => "urn:agentrust:trace:decision-receipt:experimental-v1",
        }
    }

    fn header(self) -> &'static Header {
        static HEADERS: LazyLock<[Header; 4]> = LazyLock::new(|| Kind::ALL.map(Header::new));
        &HEADERS[self as usize]
    }
}

/// A deterministic header has one encoding, so all of it but the key id is known in advance.
struct Header {
    before_key_id: Vec<u8>,
    after_key_id: Vec<u8>,
}

impl Header {
    fn new(kind: Kind) -> Self {
        // {1: -19, 2: ["trace-profile"], 3: content type, 4: key id, "trace-profile": profile}
        let mut before_key_id = vec![0xa5, 0x01, 0x32, 0x02, 0x81];
        cbor::write_string(TEXT, PROFILE_LABEL, &mut before_key_id);
        before_key_id.push(0x03);
        let content_type = format!("application/trace-{}+json", kind.name());
        cbor::write_string(TEXT, content_type.as_bytes(), &mut before_key_id);
        before_key_id.extend([0x04, 0x58, 32]);
        let mut after_key_id = Vec::new();
        cbor::write_string(TEXT, PROFILE_LABEL, &mut after_key_id);
        cbor::write_string(TEXT, kind.profile().as_bytes(), &mut after_key_id);
        Self { before_key_id, after_key_id }
    }

    fn key_id_in(&self, protected: &[u8]) -> Option<[u8; 32]> {
        protected.strip_prefix(&*self.before_key_id)?.strip_suffix(&*self.after_key_id)?.try_into().ok()
    }
}

/// A well-formed envelope. Neither its signature nor its payload has been checked.
#[derive(Debug)]
pub struct Envelope<'a> {
    pub kind: Kind,
    pub key_id: [u8; 32],
    pub payload: &'a [u8],
    protected: &'a [u8],
    signature: Signature,
}

impl<'a> Envelope<'a> {
    pub fn open(bytes: &'a [u8], kind: Kind) -> Result<Self, Refusal> {
        let [protected, payload, signature] = split(bytes)?;
        let key_id = kind.header().key_id_in(protected).ok_or(Reason::ProtectedHeaders)?;
        let signature = Signature::from_slice(signature).map_err(|_| Reason::ProtectedHeaders)?;
        Ok(Self { kind, key_id, payload, protected, signature })
    }

    /// Opens whichever kind this is, for display. A verifier must say which kind it expects.
    pub fn open_any(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let [protected, ..] = split(bytes)?;
        let kind = Kind::ALL.into_iter().find(|kind| protected.ends_with(&kind.header().after_key_id));
        Self::open(bytes, kind.ok_or(Reason::ProfileUnsupported)?)
    }

    /// Signs any payload, fit or not.
    pub fn seal(kind: Kind, payload: &[u8], key: &SigningKey) -> Vec<u8> {
        let Header { before_key_id, after_key_id } = kind.header();
        let protected = [before_key_id, &key_id(&key.verifying_key())[..], after_key_id].concat();
        let signature = key.sign(&signed_message(&protected, payload));
        let mut out = vec![TAG << 5 | COSE_SIGN1 as u8, ARRAY << 5 | 4];
        cbor::write_string(BYTES, &protected, &mut out);
        out.push(MAP << 5);
        cbor::write_string(BYTES, payload, &mut out);
        cbor::write_string(BYTES, &signature.to_bytes(), &mut out);
        out
    }

    pub fn check_signature(&self, key: &VerifyingKey) -> Result<(), Refusal> {
        Reason::KeyIdMismatch.unless(self.key_id == key_id(key))?;
        let message = signed_message(self.protected, self.payload);
        Reason::SignatureInvalid.unless(key.verify_strict(&message, &self.signature).is_ok())
    }
}

/// The protected header, the payload and the signature.
fn split(bytes: &[u8]) -> Result<[&[u8]; 3], Refusal> {
    Reason::EnvelopeSize.unless(bytes.len() <= MAX_ENVELOPE_BYTES)?;
    cbor::check_deterministic(bytes)?;
    let mut reader = cbor::Reader::new(bytes);
    Reason::EnvelopeTag.unless(reader.head() == Some((TAG, Some(COSE_SIGN1))))?;
    let parts = read_parts(reader).ok_or(Reason::EnvelopeStructure)?;
    cbor::check_deterministic(parts[0])?;
    Ok(parts)
}

fn read_parts(mut reader: cbor::Reader<'_>) -> Option<[&[u8]; 3]> {
    reader.head().filter(|head| *head == (ARRAY, Some(4)))?;
    let protected = reader.byte_string()?;
    reader.head().filter(|head| *head == (MAP, Some(0)))?;
    Some([protected, reader.byte_string()?, reader.byte_string()?])
}

fn signed_message(protected: &[u8], payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(protected.len() + payload.len() + 32);
    out.push(ARRAY << 5 | 4);
    cbor::write_string(TEXT, b"Signature1", &mut out);
    for part in [protected, &[], payload] {
        cbor::write_string(BYTES, part, &mut out);
    }
    out
}
