//! The token's closed schema. Fields are in sorted order because that order is signed.

use std::fmt;

use ed25519_dalek::VerifyingKey;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::{
    Digest, Identifier, Kind, Label, Nullable, encode_key,
    fields::{at_most, base64url_of_32_bytes, is_base64url, seconds},
    payload::Payload,
};

pub const MAX_APPRAISAL_CHARACTERS: usize = 16_384;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claims {
    pub appraisal_policy: Policy,
    pub aud: Identifier,
    #[serde(deserialize_with = "at_most::<128, _, _>")]
    pub bindings: Vec<Binding>,
    pub cnf: HolderKey,
    #[serde(deserialize_with = "at_most::<64, _, _>")]
    pub components: Vec<Component>,
    pub composite_appraisal: Composite,
    #[serde(deserialize_with = "seconds")]
    pub exp: i64,
    #[serde(deserialize_with = "seconds")]
    pub iat: i64,
    pub instance: Identifier,
    pub iss: Label,
    pub jti: Identifier,
    pub manifest: ManifestRef,
    pub profile: String,
    pub sub: Identifier,
    pub verification_context_hash: Digest,
}

impl Payload for Claims {
    const KIND: Kind = Kind::VerifierToken;

    fn profile(&self) -> &str {
        &self.profile
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub digest: Digest,
    pub id: Label,
    pub version: Label,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HolderKey {
    crv: Curve,
    kty: KeyType,
    #[serde(deserialize_with = "base64url_of_32_bytes")]
    pub x: String,
}

impl From<&VerifyingKey> for HolderKey {
    fn from(key: &VerifyingKey) -> Self {
        Self { crv: Curve::Ed25519, kty: KeyType::OctetKeyPair, x: encode_key(key) }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Curve {
    Ed25519,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum KeyType {
    #[serde(rename = "OKP")]
    OctetKeyPair,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ManifestRef {
    pub digest: Digest,
    pub id: Label,
    media_type: ManifestMediaType,
    version: ManifestVersion,
}

impl ManifestRef {
    /// Refers to a signed manifest by its exact bytes, which are never parsed.
    pub fn new(id: Label, manifest: &[u8]) -> Self {
        let (media_type, version) = (ManifestMediaType::Cose, ManifestVersion::V0_2);
        Self { digest: Digest::of(manifest), id, media_type, version }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum ManifestMediaType {
    #[serde(rename = "application/agent-manifest+cose")]
    Cose,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum ManifestVersion {
    #[serde(rename = "0.2")]
    V0_2,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    /// Another authority's signed appraisal of this component, in base64url.
    #[serde(default, deserialize_with = "appraisal", skip_serializing_if = "Option::is_none")]
    pub appraisal: Option<String>,
    #[serde(deserialize_with = "seconds")]
    pub appraised_at: i64,
    pub authority: Label,
    pub component_id: Identifier,
    pub component_type: ComponentType,
    #[serde(deserialize_with = "at_most::<16, _, _>")]
    pub evidence_refs: Vec<EvidenceRef>,
    #[serde(deserialize_with = "seconds")]
    pub fresh_until: i64,
    pub instance: Identifier,
    #[serde(default, skip_serializing_if = "Nullable::is_absent")]
    pub observed_digest: Nullable<Digest>,
    pub profile: Label,
    #[serde(deserialize_with = "at_most::<16, _, _>")]
    pub reasons: Vec<Identifier>,
    pub status: Status,
}

fn appraisal<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<String>, D::Error> {
    let text = String::deserialize(reader)?;
    if !is_base64url(&text, 1..=MAX_APPRAISAL_CHARACTERS) {
        return Err(D::Error::custom("an appraisal must be 1 to 16,384 base64url characters"));
    }
    Ok(Some(text))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ComponentType {
    Identity,
    Code,
    Model,
    Policy,
    Runtime,
    Accelerator,
    McpServer,
    ToolCatalog,
    Guardrail,
    DataState,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EvidenceRef {
    pub digest: Digest,
    pub media_type: Label,
    pub profile: Label,
    /// An untrusted hint, never fetched.
    #[serde(default, skip_serializing_if = "Nullable::is_absent")]
    pub resolver: Nullable<Label>,
}

/// Ordered worst first, so that a composite is the minimum of its parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Contraindicated,
    Missing,
    Unverifiable,
    NotAppraised,
    Warning,
    Affirming,
}

impl Status {
    pub(crate) fn passes(self) -> bool {
        self >= Self::Warning
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    pub digest: Digest,
    #[serde(deserialize_with = "seconds")]
    pub fresh_until: i64,
    pub method: Method,
    pub relationship: Relationship,
    pub source: Identifier,
    pub status: Status,
    pub target: Identifier,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Method {
    #[serde(rename = "same-instance-v1")]
    SameInstance,
    #[serde(rename = "same-evidence-v1")]
    SameEvidence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Relationship {
    SameWorkload,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Composite {
    #[serde(deserialize_with = "seconds")]
    pub fresh_until: i64,
    pub policy: Policy,
    #[serde(deserialize_with = "at_most::<64, _, _>")]
    pub required_components: Vec<Identifier>,
    pub status: Status,
}
