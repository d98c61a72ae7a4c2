//! The commands that sign.

use std::path::Path;

use anyhow::{Context as _, Result};
use assize_trace::{Challenge, Context, SigningKey, encode_key};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use zeroize::Zeroizing;

use super::read_envelope;
use crate::{
    files,
    terminal::{print_json, print_line},
};

pub fn keygen(out: &Path) -> Result<()> {
    let mut seed = Zeroizing::new([0; 32]);
    getrandom::fill(&mut *seed)?;
    files::create_secret(out, &Zeroizing::new(hex::encode(seed.as_slice())))?;
    Ok(print_line(encode_key(&SigningKey::from_bytes(&seed).verifying_key()))?)
}

pub fn appraise(component: &Path, key: &Path) -> Result<()> {
    let appraised = assize_trace::appraise(files::read_json(component)?, &read_key(key)?)?;
    Ok(print_json(&json!(appraised))?)
}

pub fn issue(draft: &Path, context: &Path, key: &Path, now: Option<i64>) -> Result<()> {
    let context =
        Context::from_json(&files::read_json(context)?).with_context(|| context.display().to_string())?;
    let now = now.unwrap_or_else(|| jiff::Timestamp::now().as_second());
    let token = assize_trace::issue(files::read_json(draft)?, &context, &read_key(key)?, now)
        .context("the context would refuse this token")?;
    Ok(print_line(BASE64_STANDARD.encode(token))?)
}

pub fn prove(token: &Path, challenge: &Path, key: &Path) -> Result<()> {
    let challenge: Challenge = files::read_json(challenge)?;
    let proof = assize_trace::prove(&read_envelope(token)?, &challenge, &read_key(key)?)?;
    let mut answer = json!(challenge);
    answer["proof_b64"] = BASE64_STANDARD.encode(proof).into();
    Ok(print_json(&answer)?)
}

fn read_key(path: &Path) -> Result<SigningKey> {
    let text = Zeroizing::new(files::read_text(path)?);
    let seed = files::hex_32(&text).with_context(|| format!("{} is not a secret key", path.display()))?;
    Ok(SigningKey::from_bytes(&Zeroizing::new(seed)))
}
