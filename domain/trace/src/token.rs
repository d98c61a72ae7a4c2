//! Verifies a token, in two stages so that a caller can ask its status source in between.

use ed25519_dalek::VerifyingKey;
use serde::Deserialize;

use crate::{
    Claims, Context, Digest, Envelope, Kind, Reason, Refusal, Status, composite, decode_key, payload,
};

/// What the relying party's status source said about a token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TokenStatus {
    Active,
    Inactive,
    Unavailable,
}

impl TokenStatus {
    fn check(self) -> Result<(), Refusal> {
        Reason::StatusUnavailable.unless(self != Self::Unavailable)?;
        Reason::StatusNotActive.unless(self == Self::Active)
    }
}

/// A trusted issuer's token for this context, whose status and components are still unchecked.
#[derive(Debug)]
pub struct AuthenticToken<'a> {
    token: VerifiedToken,
    context: &'a Context,
    now: i64,
}

/// A token that passed every check. It may still report a bad appraisal, and its bearer may not be
/// its holder: see [`Self::is_acceptable`] and [`crate::verify_proof`].
#[derive(Debug, Clone)]
pub struct VerifiedToken {
    claims: Claims,
    digest: Digest,
    holder: VerifyingKey,
    issuer_key: VerifyingKey,
}

pub fn verify_token(
    bytes: &[u8],
    context: &Context,
    now: i64,
    status: TokenStatus,
) -> Result<VerifiedToken, Refusal> {
    authenticate_token(bytes, context, now)?.conclude(status)
}

/// Runs every check that precedes the status lookup.
pub fn authenticate_token<'a>(
    bytes: &[u8],
    context: &'a Context,
    now: i64,
) -> Result<AuthenticToken<'a>, Refusal> {
    Reason::VerificationInputsInvalid.unless(now >= 0)?;
    let envelope = Envelope::open(bytes, Kind::VerifierToken)?;
    let claims: Claims = payload::read(envelope.payload)?;
    let issuer = context.issuer(&claims.iss, &envelope.key_id, now)?;
    envelope.check_signature(&issuer.key)?;
    let holder = decode_key(&claims.cnf.x).ok_or(Reason::HolderKeyInvalid)?;
    Reason::IssuerHolderSameKey.unless(holder != issuer.key)?;

    let expected = &context.settings;
    check_window(&claims, now)?;
    Reason::TokenLifetime.unless(claims.exp - claims.iat <= expected.maximum_lifetime)?;
    Reason::ExpiryExceedsCredential
        .unless(claims.exp <= issuer.valid_until.min(expected.manifest_valid_until))?;
    Reason::AudienceMismatch.unless(claims.aud == expected.audience)?;
    Reason::SubjectOrInstanceMismatch
        .unless(claims.sub == expected.subject && claims.instance == expected.instance)?;
    Reason::ManifestMismatch.unless(claims.manifest == context.manifest)?;
    Reason::ContextMismatch.unless(claims.verification_context_hash == expected.question_digest)?;
    Reason::PolicyMismatch.unless(claims.appraisal_policy == expected.policy)?;

    let token = VerifiedToken { claims, digest: Digest::of(bytes), holder, issuer_key: issuer.key };
    Ok(AuthenticToken { token, context, now })
}

fn check_window(claims: &Claims, now: i64) -> Result<(), Refusal> {
    Reason::TokenExpiredOrFuture.unless((claims.iat..claims.exp).contains(&now))
}

impl AuthenticToken<'_> {
    pub fn claims(&self) -> &Claims {
        &self.token.claims
    }

    /// Runs the remaining checks, given the status source's answer.
    pub fn conclude(self, status: TokenStatus) -> Result<VerifiedToken, Refusal> {
        status.check()?;
        composite::check(&self.token.claims, self.context, self.now)?;
        Ok(self.token)
    }
}

impl VerifiedToken {
    pub fn claims(&self) -> &Claims {
        &self.claims
    }

    /// The digest of the whole envelope, by which proofs and receipts name this token.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn holder(&self) -> &VerifyingKey {
        &self.holder
    }

    pub fn issuer_key(&self) -> &VerifyingKey {
        &self.issuer_key
    }

    pub fn composite_status(&self) -> Status {
        self.claims.composite_appraisal.status
    }

    /// Whether the appraisal may go on to an action policy. A composite is `warning` only where the
    /// context allows warnings.
    pub fn is_acceptable(&self) -> bool {
        self.composite_status().passes()
    }

    /// Checks expiry and status again, for the moment before an action is forwarded.
    pub fn recheck(&self, now: i64, status: TokenStatus) -> Result<(), Refusal> {
        check_window(&self.claims, now)?;
        status.check()
    }
}
