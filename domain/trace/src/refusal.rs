//! The 54 reason codes. Other tools match on them, so a code never changes its meaning.

use std::fmt;

macro_rules! reasons {
    ($($variant:ident $code:literal $meaning:literal)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Reason {
            $(#[doc = $meaning] $variant,)*
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn code(self) -> &'static str {
                match self { $(Self::$variant => $code,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

reasons! {
    VerificationInputsInvalid "verification_inputs_invalid" "the time is not a non-negative integer"
    InputInvalid "input_invalid" "an input is malformed"
    EnvelopeSize "envelope_size" "the envelope is larger than 65,536 bytes"
    NoncanonicalCbor "noncanonical_cbor" "the CBOR is not deterministic, or has trailing bytes"
    EnvelopeTag "envelope_tag" "the envelope lacks the COSE_Sign1 tag"
    EnvelopeStructure "envelope_structure" "the envelope is not three byte strings around an empty map"
    ProtectedHeaders "protected_headers" "the protected header or signature length does not fit this kind"
    MalformedEnvelope "malformed_envelope" "the envelope is not CBOR"
    ProfileUnsupported "profile_unsupported" "the envelope is of no known kind"
    DuplicateJsonKey "duplicate_json_key" "the payload repeats a member"
    NoncanonicalPayload "noncanonical_payload" "the payload is not in RFC 8785 form"
    MalformedPayload "malformed_payload" "the payload does not fit its schema"
    IssuerUntrusted "issuer_untrusted" "no trusted issuer has this name and key"
    IssuerExpired "issuer_expired" "the issuer is not trusted at this time"
    SignatureInvalid "signature_invalid" "the signature does not verify"
    KeyIdMismatch "key_id_mismatch" "the envelope names another key"
    HolderKeyInvalid "holder_key_invalid" "the holder key is not a usable Ed25519 key"
    IssuerHolderSameKey "issuer_holder_same_key" "the holder key is the issuer's own"
    TokenExpiredOrFuture "token_expired_or_future" "the token is not valid at this time"
    TokenLifetime "token_lifetime" "the token lives longer than allowed"
    ExpiryExceedsCredential "expiry_exceeds_credential" "the token outlives its issuer or manifest"
    AudienceMismatch "audience_mismatch" "the token is for another audience"
    SubjectOrInstanceMismatch "subject_or_instance_mismatch" "the token is about another subject or instance"
    ManifestMismatch "manifest_mismatch" "the token is about another manifest"
    ContextMismatch "context_mismatch" "the token answers another question"
    PolicyMismatch "policy_mismatch" "the token follows another appraisal policy"
    StatusUnavailable "status_unavailable" "the status source did not answer"
    StatusNotActive "status_not_active" "the status source does not call the token active"
    DuplicateComponent "duplicate_component" "two components share an id"
    UndeclaredComponent "undeclared_component" "a component is not in the requirements"
    DuplicateBinding "duplicate_binding" "a binding appears twice"
    UndeclaredBinding "undeclared_binding" "a binding is not in the requirements"
    ComponentTypeMismatch "component_type_mismatch" "a component is not of the declared type"
    ComponentObservationMismatch "component_observation_mismatch" "a component lacks the expected observed digest"
    MixedInstance "mixed_instance" "a component belongs to another instance"
    ComponentInterval "component_interval" "a component was appraised after issue, or was never fresh"
    ComponentAgeBound "component_age_bound" "a component claims freshness for too long"
    EvidenceMissing "evidence_missing" "a passing component cites no evidence"
    EvidenceProfileMismatch "evidence_profile_mismatch" "a component cites evidence of another profile"
    BindingDigestMismatch "binding_digest_mismatch" "a binding was made for other components"
    BindingEvidenceDisjoint "binding_evidence_disjoint" "the ends of a same-evidence binding share no evidence"
    ComponentAppraisalUnexpected "component_appraisal_unexpected" "the issuer's own component carries a delegated appraisal"
    ComponentAppraisalMalformed "component_appraisal_malformed" "a delegated appraisal is malformed"
    ComponentAppraisalSignatureInvalid "component_appraisal_signature_invalid" "a delegated appraisal's signature does not verify"
    ComponentAppraisalMismatch "component_appraisal_mismatch" "a delegated appraisal is of another component or authority"
    BindingInterval "binding_interval" "a binding outlives one of its ends"
    ExpiryExceedsEvidence "expiry_exceeds_evidence" "the token outlives required evidence"
    ComponentExpired "component_expired" "required evidence is stale"
    CompositeInconsistent "composite_inconsistent" "the composite does not follow from the components"
    HolderProofBinding "holder_proof_binding" "the proof is for another token or challenge"
    HolderProofExpired "holder_proof_expired" "the proof is outside its challenge's or token's window"
    ContextConfigurationInvalid "context_configuration_invalid" "the context is misconfigured"
    IssuerConfigurationInvalid "issuer_configuration_invalid" "a trusted issuer is misconfigured"
    AppraiserConfigurationInvalid "appraiser_configuration_invalid" "a trusted appraiser is misconfigured"
}

impl Reason {
    /// Refuses for this reason unless the rule holds.
    pub(crate) fn unless(self, holds: bool) -> Result<(), Refusal> {
        if holds { Ok(()) } else { Err(self.into()) }
    }

    pub(crate) fn because(self, detail: impl fmt::Display) -> Refusal {
        Refusal { reason: self, detail: Some(detail.to_string()) }
    }
}

/// A reason code, and for people whatever narrows it down. The detail may quote untrusted input.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Refusal {
    pub reason: Reason,
    pub detail: Option<String>,
}

impl Refusal {
    pub fn code(&self) -> &'static str {
        self.reason.code()
    }

    /// Names the part of the token at fault.
    pub(crate) fn within(self, part: impl fmt::Display) -> Self {
        match self.detail {
            Some(detail) => self.reason.because(format_args!("{part}: {detail}")),
            None => self.reason.because(part),
        }
    }
}

impl From<Reason> for Refusal {
    fn from(reason: Reason) -> Self {
        Self { reason, detail: None }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.code(), self.reason.meaning())?;
        self.detail.as_ref().map_or(Ok(()), |detail| write!(f, " ({detail})"))
    }
}
