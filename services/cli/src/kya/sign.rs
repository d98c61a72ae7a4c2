//! Keys, and the mandates and decisions that they sign.

use std::path::Path;

use anyhow::{Context, Result};
use assize_kya::{SecretKey, Timestamp};
use serde_json::{Map, Value, json};
use zeroize::Zeroizing;

use super::{read_key, read_token};
use crate::{
    files,
    terminal::{print_json, print_line},
};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Algorithm {
    Eddsa,
    Es256,
}

pub fn keygen(out: &Path, algorithm: Algorithm) -> Result<()> {
    let algorithm = match algorithm {
        Algorithm::Eddsa => assize_kya::Algorithm::EdDsa,
        Algorithm::Es256 => assize_kya::Algorithm::Es256,
    };
    let key = SecretKey::from_seed(algorithm, &*random()?)?;
    files::create_secret(out, &Zeroizing::new(key.secret_jwk().to_string()))?;
    print_public(&key, false)
}

pub fn print_public(key: &SecretKey, as_did: bool) -> Result<()> {
    if as_did {
        print_line(key.public().did_key())?;
    } else {
        print_json(&json!({"keys": [key.public_jwk()]}))?;
    }
    Ok(())
}

pub fn mandate(claims: &Path, key: &Path, disclosable: &[String]) -> Result<()> {
    let token = assize_kya::issue_mandate(&read_claims(claims)?, disclosable, &read_key(key)?, &*random()?);
    Ok(print_line(token.with_context(|| claims.display().to_string())?)?)
}

pub fn withhold(mandate: &Path, pointers: &[String]) -> Result<()> {
    let token = assize_kya::withhold(&read_token(mandate)?, pointers);
    Ok(print_line(token.with_context(|| mandate.display().to_string())?)?)
}

pub fn decide(claims: &Path, key: &Path) -> Result<()> {
    let token = assize_kya::sign_decision(&read_claims(claims)?, &read_key(key)?);
    Ok(print_line(token.with_context(|| claims.display().to_string())?)?)
}

fn read_claims(path: &Path) -> Result<Value> {
    let mut claims: Map<String, Value> = files::read_json(path)?;
    claims.entry("iat").or_insert_with(|| Timestamp::now().as_second().into());
    Ok(claims.into())
}

fn random() -> Result<Zeroizing<[u8; 32]>> {
    let mut bytes = Zeroizing::new([0; 32]);
    getrandom::fill(&mut *bytes)?;
    Ok(bytes)
}
