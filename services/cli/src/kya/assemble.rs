//! Chains and packs, put together from tokens already signed.

use std::path::PathBuf;

use anyhow::{Context, Result};
use assize_kya::{Chain, Parts, Timestamp};
use serde_json::Value;

use super::read_token;
use crate::{
    files,
    terminal::{print_json, print_line},
};

#[derive(clap::Args)]
pub struct Append {
    chain: PathBuf,
    /// The signed decision
    #[arg(long, value_name = "FILE")]
    decision: PathBuf,
    /// What came of it, such as executed or denied
    #[arg(long)]
    result: String,
    /// When [default: now]
    #[arg(long, value_name = "RFC3339", value_parser = super::time)]
    at: Option<Timestamp>,
}

pub fn append(arguments: Append) -> Result<()> {
    let decision = read_token(&arguments.decision)?;
    let mut length = 0;
    files::update_json(&arguments.chain, |stored| {
        let mut chain = stored.map(Chain::from_json).transpose()?.unwrap_or_default();
        chain
            .append(&decision, &arguments.result, arguments.at.unwrap_or_else(Timestamp::now))
            .with_context(|| arguments.decision.display().to_string())?;
        length = chain.entries().len();
        Ok(chain.into_json())
    })?;
    Ok(print_line(format_args!("recorded as entry {length}"))?)
}

#[derive(clap::Args)]
pub struct Pack {
    #[arg(long, value_name = "FILE")]
    mandate: PathBuf,
    #[arg(long, value_name = "FILE")]
    decision: PathBuf,
    #[arg(long, value_name = "FILE")]
    chain: PathBuf,
    #[arg(long, value_name = "FILE")]
    passport: Option<PathBuf>,
    /// A status list JWT to enclose
    #[arg(long, value_name = "FILE")]
    status_list: Vec<PathBuf>,
    /// A JWK Set of public keys to enclose
    #[arg(long, value_name = "JWKS")]
    keys: Vec<PathBuf>,
}

pub fn pack(arguments: Pack) -> Result<()> {
    let mut keys = Vec::new();
    for path in &arguments.keys {
        let set: Value = files::read_json(path)?;
        keys.extend_from_slice(
            set["keys"].as_array().with_context(|| format!("{} is not a JWK Set", path.display()))?,
        );
    }
    let chain = Chain::from_json(files::read_json(&arguments.chain)?);
    let parts = Parts {
        mandate: read_token(arguments.mandate)?,
        passport: arguments.passport.map(read_token).transpose()?,
        decision: read_token(arguments.decision)?,
        chain: chain.with_context(|| arguments.chain.display().to_string())?,
        status_lists: arguments.status_list.iter().map(read_token).collect::<Result<_>>()?,
        keys,
    };
    Ok(print_json(&assize_kya::build_pack(parts, Timestamp::now())?)?)
}
