//! What the relying party brings to a verification, checked before any token is read.

use base64::{Engine, prelude::BASE64_STANDARD};
use ed25519_dalek::VerifyingKey;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

use crate::{
    ComponentType, Digest, Identifier, Label, ManifestRef, Policy, Reason, Refusal, Requirements, decode_key,
    fields::SECONDS, key_id,
};

pub const MAX_MANIFEST_BYTES: usize = 1 << 20;

/// A context before it is checked. Unknown members are refused, so a typo cannot loosen a limit.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub audience: Identifier,
    pub subject: Identifier,
    pub instance: Identifier,
    #[serde(rename = "manifest_b64", deserialize_with = "base64_bytes")]
    pub manifest: Vec<u8>,
    pub manifest_id: Label,
    pub manifest_valid_until: i64,
    /// Opaque: the profile does not say what it is a digest of.
    pub question_digest: Digest,
    pub policy: Policy,
    pub requirements: Requirements,
    #[serde(default = "default_lifetime")]
    pub maximum_lifetime: i64,
    pub trusted_issuers: Vec<TrustedIssuer>,
    #[serde(default)]
    pub trusted_appraisers: Vec<TrustedAppraiser>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrustedIssuer {
    pub issuer: Label,
    #[serde(rename = "public_b64url", deserialize_with = "public_key")]
    pub key: VerifyingKey,
    pub valid_from: i64,
    pub valid_until: i64,
}

/// An authority that may appraise components of these profiles and types in the issuer's stead.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrustedAppraiser {
    pub authority: Label,
    #[serde(rename = "public_b64url", deserialize_with = "public_key")]
    pub key: VerifyingKey,
    pub profiles: Vec<Label>,
    pub component_types: Vec<ComponentType>,
    pub valid_from: i64,
    pub valid_until: i64,
}

/// Settings that have passed their checks. One context serves any number of tokens.
#[derive(Debug, Clone)]
pub struct Context {
    pub(crate) settings: Settings,
    pub(crate) manifest: ManifestRef,
    pub(crate) required_ids: Vec<Identifier>,
}

impl Context {
    pub fn new(settings: Settings) -> Result<Self, Refusal> {
        for issuer in &settings.trusted_issuers {
            check_trust(&issuer.key, issuer.valid_from, issuer.valid_until)
                .map_err(|fault| Reason::IssuerConfigurationInvalid.because(fault).within(&issuer.issuer))?;
        }
        for appraiser in &settings.trusted_appraisers {
            check_appraiser(appraiser).map_err(|fault| {
                Reason::AppraiserConfigurationInvalid.because(fault).within(&appraiser.authority)
            })?;
        }
        check_limits(&settings).map_err(|fault| Reason::ContextConfigurationInvalid.because(fault))?;
        Ok(Self {
            manifest: ManifestRef::new(settings.manifest_id.clone(), &settings.manifest),
            required_ids: settings.requirements.required_ids(),
            settings,
        })
    }

    /// Reads the `context` of a request. Its `status` is no setting, and is passed over.
    pub fn from_json(context: &Value) -> Result<Self, Refusal> {
        // The trust lists have reason codes of their own, so they are tried first.
        for issuer in context["trusted_issuers"].as_array().into_iter().flatten() {
            TrustedIssuer::deserialize(issuer)
                .map_err(|error| Reason::IssuerConfigurationInvalid.because(error))?;
        }
        for appraiser in context["trusted_appraisers"].as_array().into_iter().flatten() {
            TrustedAppraiser::deserialize(appraiser)
                .map_err(|error| Reason::AppraiserConfigurationInvalid.because(error))?;
        }
        let invalid = Reason::ContextConfigurationInvalid;
        let mut members = context.as_object().ok_or_else(|| invalid.because("expected an object"))?.clone();
        members.remove("status");
        Self::new(Settings::deserialize(members).map_err(|error| invalid.because(error))?)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn issuer(&self, name: &Label, kid: &[u8; 32], now: i64) -> Result<&TrustedIssuer, Refusal> {
        let issuers = self.settings.trusted_issuers.iter();
        let mut known =
            issuers.filter(|entry| entry.issuer == *name && key_id(&entry.key) == *kid).peekable();
        Reason::IssuerUntrusted.unless(known.peek().is_some())?;
        Ok(known
            .find(|entry| (entry.valid_from..entry.valid_until).contains(&now))
            .ok_or(Reason::IssuerExpired)?)
    }

    pub(crate) fn appraiser(&self, name: &Label, kid: &[u8; 32], now: i64) -> Option<&TrustedAppraiser> {
        self.settings.trusted_appraisers.iter().find(|entry| {
            entry.authority == *name
                && key_id(&entry.key) == *kid
                && (entry.valid_from..entry.valid_until).contains(&now)
        })
    }
}

fn check_trust(key: &VerifyingKey, from: i64, until: i64) -> Result<(), &'static str> {
    if key.is_weak() {
        return Err("the key has small order");
    }
    if !(SECONDS.contains(&from) && SECONDS.contains(&until) && from < until) {
        return Err("the window needs 0 <= valid_from < valid_until <= 2^53 - 1");
    }
    Ok(())
}

fn check_appraiser(appraiser: &TrustedAppraiser) -> Result<(), &'static str> {
    if appraiser.profiles.is_empty() || appraiser.component_types.is_empty() {
        return Err("the grant needs a profile and a component type");
    }
    check_trust(&appraiser.key, appraiser.valid_from, appraiser.valid_until)
}

fn check_limits(settings: &Settings) -> Result<(), String> {
    if !(1..=86_400).contains(&settings.maximum_lifetime) {
        return Err("maximum_lifetime must be 1 to 86,400".into());
    }
    if !(1..=MAX_MANIFEST_BYTES).contains(&settings.manifest.len()) {
        return Err("the manifest must be 1 byte to 1 MiB".into());
    }
    if !SECONDS.contains(&settings.manifest_valid_until) {
        return Err("manifest_valid_until must be 0 to 2^53 - 1".into());
    }
    settings.requirements.check()
}

fn default_lifetime() -> i64 {
    300
}

fn base64_bytes<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD
        .decode(String::deserialize(reader)?)
        .map_err(|error| D::Error::custom(format_args!("manifest_b64 is not base64: {error}")))
}

pub fn public_key<'de, D: Deserializer<'de>>(reader: D) -> Result<VerifyingKey, D::Error> {
    decode_key(&String::deserialize(reader)?)
        .ok_or_else(|| D::Error::custom("expected an Ed25519 public key in unpadded base64url"))
}
