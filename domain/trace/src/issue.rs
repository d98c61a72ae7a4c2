//! Makes a token for the context in which it will be verified.

use ed25519_dalek::{SigningKey, VerifyingKey};
use serde::Deserialize;

use crate::{
    Binding, Claims, Component, Composite, Context, Identifier, Kind, Label, Method, Reason, Refusal,
    Relationship, Status, TokenStatus,
    composite::{binding_digest, tally},
    context::public_key,
    key_id, payload, verify_token,
};

/// What the issuer found. The rest of a token follows from the context.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub iss: Label,
    pub jti: Identifier,
    #[serde(rename = "holder_b64url", deserialize_with = "public_key")]
    pub holder: VerifyingKey,
    /// The longest life wanted, in seconds.
    pub lifetime: Option<u32>,
    pub components: Vec<Component>,
    #[serde(default)]
    pub bindings: Vec<BindingDraft>,
}

/// The issuer's statement that two components belong to one workload.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BindingDraft {
    pub source: Identifier,
    pub target: Identifier,
    pub method: Method,
    pub status: Status,
}

/// Signs a token that expires as late as the draft, the context and the evidence all permit.
/// A token that the context would refuse is not issued.
pub fn issue(draft: Draft, context: &Context, key: &SigningKey, now: i64) -> Result<Vec<u8>, Refusal> {
    let settings = &context.settings;
    let issuer = context.issuer(&draft.iss, &key_id(&key.verifying_key()), now)?;
    let lifetime = draft.lifetime.map_or(i64::MAX, i64::from).min(settings.maximum_lifetime);
    let exp = (now + lifetime).min(issuer.valid_until).min(settings.manifest_valid_until);
    let bindings = draft.bindings.into_iter().map(|link| bind(link, &draft.components));
    let mut claims = Claims {
        appraisal_policy: settings.policy.clone(),
        aud: settings.audience.clone(),
        bindings: bindings.collect::<Result<_, _>>()?,
        cnf: (&draft.holder).into(),
        components: draft.components,
        composite_appraisal: Composite {
            fresh_until: exp,
            policy: settings.policy.clone(),
            required_components: context.required_ids.clone(),
            status: Status::NotAppraised,
        },
        exp,
        iat: now,
        instance: settings.instance.clone(),
        iss: draft.iss,
        jti: draft.jti,
        manifest: context.manifest.clone(),
        profile: Kind::VerifierToken.profile().into(),
        sub: settings.subject.clone(),
        verification_context_hash: settings.question_digest,
    };
    let derived = tally(&claims, context, now)?;
    if derived.fresh_until <= now {
        return Err(
            Reason::TokenExpiredOrFuture.because("the lifetime, manifest or evidence has already ended")
        );
    }
    claims.exp = derived.fresh_until;
    claims.composite_appraisal.fresh_until = derived.fresh_until;
    claims.composite_appraisal.status = derived.status;
    let token = payload::sign(&claims, key)?;
    verify_token(&token, context, now, TokenStatus::Active)?;
    Ok(token)
}

fn bind(link: BindingDraft, components: &[Component]) -> Result<Binding, Refusal> {
    let end = |id: &Identifier| {
        let found = components.iter().find(|component| component.component_id == *id);
        found.ok_or_else(|| Reason::InputInvalid.because(format_args!("a binding names the absent {id}")))
    };
    let (source, target) = (end(&link.source)?, end(&link.target)?);
    Ok(Binding {
        digest: binding_digest(link.method, source, target),
        fresh_until: source.fresh_until.min(target.fresh_until),
        method: link.method,
        relationship: Relationship::SameWorkload,
        source: link.source,
        status: link.status,
        target: link.target,
    })
}
