//! Reads and writes payloads: canonical JSON that fits a closed schema.

use assize_json::JsonError;
use ed25519_dalek::SigningKey;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Envelope, Kind, Reason, Refusal};

/// A payload type. It and all that it holds declare their fields in sorted order and have no floats,
/// which makes serde_json's compact output their RFC 8785 form.
pub trait Payload: Serialize + DeserializeOwned {
    const KIND: Kind;

    fn profile(&self) -> &str;
}

pub fn to_canonical(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::with_capacity(4096);
    serde_json::to_writer(&mut out, value).expect("payload types hold only JSON values");
    out
}

/// A payload is good exactly when its typed form writes back to the same bytes. That one comparison
/// also rules out serde's coercions, such as a struct read from an array.
pub fn read<T: Payload>(bytes: &[u8]) -> Result<T, Refusal> {
    let text = str::from_utf8(bytes).map_err(|error| Reason::MalformedPayload.because(error))?;
    let schema_fault = match serde_json::from_str::<T>(text) {
        Ok(payload) if payload.profile() != T::KIND.profile() => {
            format!("profile is not {}", T::KIND.profile())
        }
        Ok(payload) if to_canonical(&payload) == bytes => return Ok(payload),
        Ok(_) => "a member has the wrong type".to_owned(),
        Err(error) => error.to_string(),
    };
    // Faults in the JSON itself outrank faults against the schema.
    Err(match assize_json::parse(bytes) {
        Err(error @ JsonError::DuplicateMember(_)) => Reason::DuplicateJsonKey.because(error),
        Err(error) => Reason::MalformedPayload.because(error),
        Ok(value) if assize_json::canonical(&value) != bytes => Reason::NoncanonicalPayload.into(),
        Ok(_) => Reason::MalformedPayload.because(schema_fault),
    })
}

/// Signs a payload, unless a reader would refuse its form or size.
pub fn sign<T: Payload>(payload: &T, key: &SigningKey) -> Result<Vec<u8>, Refusal> {
    let envelope = Envelope::seal(T::KIND, &to_canonical(payload), key);
    read::<T>(Envelope::open(&envelope, T::KIND)?.payload)?;
    Ok(envelope)
}
