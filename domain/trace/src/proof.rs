//! The holder's proof that it has the token's `cnf` key, made for one challenge.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::SigningKey;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Claims, Digest, Envelope, Identifier, Kind, Reason, Refusal, VerifiedToken, encode_key,
    fields::{base64url_of_32_bytes, seconds},
    payload::{self, Payload},
};

const CHALLENGE_SECONDS: i64 = 30;

/// What a relying party asks the holder to sign. Using it only once is the relying party's job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Challenge {
    pub nonce: String,
    pub audience: Identifier,
    pub session_id: Identifier,
    pub action_digest: Digest,
    #[serde(rename = "challenge_issued_at")]
    pub issued_at: i64,
    #[serde(rename = "challenge_expires_at")]
    pub expires_at: i64,
}

impl Challenge {
    /// A challenge that ends after 30 seconds, or with the token.
    pub fn new(
        token: &VerifiedToken,
        session_id: Identifier,
        action_digest: Digest,
        random: [u8; 32],
        now: i64,
    ) -> Self {
        Self {
            nonce: BASE64_URL_SAFE_NO_PAD.encode(random),
            audience: token.claims().aud.clone(),
            session_id,
            action_digest,
            issued_at: now,
            expires_at: now.saturating_add(CHALLENGE_SECONDS).min(token.claims().exp),
        }
    }
}

/// The digest of an action's RFC 8785 form. That form rounds numbers to doubles, so an amount that
/// may pass 2^53 belongs in a string.
pub fn action_digest(action: &Value) -> Digest {
    Digest::of(&assize_json::canonical(action))
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Proof {
    action_digest: Digest,
    audience: Identifier,
    #[serde(deserialize_with = "seconds")]
    expires_at: i64,
    #[serde(deserialize_with = "seconds")]
    issued_at: i64,
    #[serde(deserialize_with = "base64url_of_32_bytes")]
    nonce: String,
    profile: String,
    session_id: Identifier,
    token_digest: Digest,
    token_id: Identifier,
}

impl Payload for Proof {
    const KIND: Kind = Kind::HolderProof;

    fn profile(&self) -> &str {
        &self.profile
    }
}

/// Answers a challenge. The holder must first satisfy itself that the action digest is its own action's.
pub fn prove(token: &[u8], challenge: &Challenge, key: &SigningKey) -> Result<Vec<u8>, Refusal> {
    let claims: Claims = payload::read(Envelope::open(token, Kind::VerifierToken)?.payload)?;
    if claims.cnf.x != encode_key(&key.verifying_key()) {
        return Err(Reason::KeyIdMismatch.because("this key is not the token's holder key"));
    }
    Reason::AudienceMismatch.unless(challenge.audience == claims.aud)?;
    Reason::HolderProofExpired
        .unless(challenge.issued_at < challenge.expires_at && challenge.expires_at <= claims.exp)?;
    let proof = Proof {
        action_digest: challenge.action_digest,
        audience: challenge.audience.clone(),
        expires_at: challenge.expires_at,
        issued_at: challenge.issued_at,
        nonce: challenge.nonce.clone(),
        profile: Proof::KIND.profile().into(),
        session_id: challenge.session_id.clone(),
        token_digest: Digest::of(token),
        token_id: claims.jti,
    };
    payload::sign(&proof, key)
}

pub fn verify_proof(
    bytes: &[u8],
    token: &VerifiedToken,
    challenge: &Challenge,
    now: i64,
) -> Result<(), Refusal> {
    let envelope = Envelope::open(bytes, Proof::KIND)?;
    envelope.check_signature(token.holder())?;
    let proof: Proof = payload::read(envelope.payload)?;
    Reason::HolderProofBinding.unless(
        proof.nonce == challenge.nonce
            && proof.audience == challenge.audience
            && proof.session_id == challenge.session_id
            && proof.action_digest == challenge.action_digest
            && proof.token_digest == token.digest()
            && proof.token_id == token.claims().jti,
    )?;
    let window = challenge.issued_at..challenge.expires_at;
    Reason::HolderProofExpired.unless(
        window.contains(&now)
            && window == (proof.issued_at..proof.expires_at)
            && proof.expires_at <= token.claims().exp,
    )
}
