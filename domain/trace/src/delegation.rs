//! Component appraisals signed by an authority other than the token's issuer.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::SigningKey;
use serde::{Deserialize, Serialize};

use crate::{
    Component, Context, Envelope, Kind, Label, Reason, Refusal,
    claims::MAX_APPRAISAL_CHARACTERS,
    payload::{self, Payload},
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Appraisal {
    component: Component,
    iss: Label,
    profile: String,
}

impl Payload for Appraisal {
    const KIND: Kind = Kind::ComponentAppraisal;

    fn profile(&self) -> &str {
        &self.profile
    }
}

/// Signs a component as its `authority`, and returns it carrying that appraisal.
pub fn appraise(component: Component, key: &SigningKey) -> Result<Component, Refusal> {
    let appraisal = Appraisal {
        iss: component.authority.clone(),
        component: Component { appraisal: None, ..component },
        profile: Appraisal::KIND.profile().into(),
    };
    let encoded = BASE64_URL_SAFE_NO_PAD.encode(payload::sign(&appraisal, key)?);
    if encoded.len() > MAX_APPRAISAL_CHARACTERS {
        return Err(Reason::ComponentAppraisalMalformed.because("longer than 16,384 characters"));
    }
    Ok(Component { appraisal: Some(encoded), ..appraisal.component })
}

/// Whether a trusted appraiser vouches for the component. A stranger's appraisal is no refusal: it
/// merely counts for nothing.
pub fn is_delegated(
    component: &Component,
    issuer: &Label,
    context: &Context,
    now: i64,
) -> Result<bool, Refusal> {
    let Some(encoded) = &component.appraisal else { return Ok(false) };
    Reason::ComponentAppraisalUnexpected.unless(component.authority != *issuer)?;

    let malformed = Reason::ComponentAppraisalMalformed;
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(encoded).map_err(|error| malformed.because(error))?;
    let envelope = Envelope::open(&bytes, Appraisal::KIND).map_err(|cause| malformed.because(cause))?;
    let signed: Appraisal = payload::read(envelope.payload).map_err(|cause| malformed.because(cause))?;

    let Some(grant) = context.appraiser(&component.authority, &envelope.key_id, now) else {
        return Ok(false);
    };
    Reason::ComponentAppraisalSignatureInvalid.unless(envelope.check_signature(&grant.key).is_ok())?;
    let carried = Component { appraisal: None, ..component.clone() };
    Reason::ComponentAppraisalMismatch
        .unless(signed.iss == carried.authority && signed.component == carried)?;
    Ok(grant.profiles.contains(&carried.profile) && grant.component_types.contains(&carried.component_type))
}
