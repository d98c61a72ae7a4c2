//! A whole verification as one JSON document, in the shape of the profile's conformance vectors.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Challenge, Context, Reason, Refusal, TokenStatus, VerifiedToken, verify_proof, verify_token};

#[derive(Debug)]
pub struct Outcome {
    pub token: Result<VerifiedToken, Refusal>,
    /// Present when the request has a proof and the token is valid.
    pub proof: Option<Result<(), Refusal>>,
}

impl Outcome {
    pub fn is_valid(&self) -> bool {
        self.refusal().is_none()
    }

    /// Why the token, or else its proof, was refused.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.token.as_ref().err().or_else(|| self.proof.as_ref()?.as_ref().err())
    }

    /// `token`, `composite_status` and `proof`, as in a vector's `expected`.
    pub fn to_json(&self) -> Value {
        fn code<T>(result: &Result<T, Refusal>) -> &'static str {
            result.as_ref().map_or_else(Refusal::code, |_| "valid")
        }
        json!({
            "token": code(&self.token),
            "composite_status": self.token.as_ref().ok().map(VerifiedToken::composite_status),
            "proof": self.proof.as_ref().map(code),
        })
    }
}

/// Verifies `envelope_b64` and any `proof` in `context` at `now`. Other members are passed over.
pub fn verify_request(request: &Value) -> Outcome {
    match check_token(request) {
        Ok((token, now)) => {
            let proof = Some(&request["proof"]).filter(|proof| !proof.is_null());
            Outcome { proof: proof.map(|proof| check_proof(proof, &token, now)), token: Ok(token) }
        }
        Err(refusal) => Outcome { token: Err(refusal), proof: None },
    }
}

fn check_token(request: &Value) -> Result<(VerifiedToken, i64), Refusal> {
    let context = Context::from_json(&request["context"])?;
    let status = TokenStatus::deserialize(&request["context"]["status"]).map_err(|_| {
        Reason::ContextConfigurationInvalid.because("status must be active, inactive or unavailable")
    })?;
    let now = request["now"].as_i64().filter(|now| *now >= 0).ok_or(Reason::VerificationInputsInvalid)?;
    Ok((verify_token(&base64_member(request, "envelope_b64")?, &context, now, status)?, now))
}

fn check_proof(proof: &Value, token: &VerifiedToken, now: i64) -> Result<(), Refusal> {
    let challenge = Challenge::deserialize(proof).map_err(|error| Reason::InputInvalid.because(error))?;
    verify_proof(&base64_member(proof, "proof_b64")?, token, &challenge, now)
}

fn base64_member(object: &Value, name: &str) -> Result<Vec<u8>, Refusal> {
    let bytes = object[name].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
    bytes.ok_or_else(|| Reason::InputInvalid.because(format_args!("{name} must be padded standard base64")))
}
