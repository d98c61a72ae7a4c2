//! `assize kya`: mandates, decisions, chains and evidence packs.

mod assemble;
mod sign;
mod stamp;
mod status_list;
mod verify;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use assize_kya::{SecretKey, Timestamp};

use crate::files;
use crate::files::read_token;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Verify a pack or a bare chain, offline. Exits 0 if VALID, 1 if INVALID and 3 if INDETERMINATE
    Verify(verify::Arguments),
    /// Create a secret key file and print its public JWK Set
    Keygen {
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[arg(long, value_enum, ignore_case = true, default_value = "eddsa")]
        alg: sign::Algorithm,
    },
    /// Print the public JWK Set of a secret key file
    Public {
        key: PathBuf,
        /// Print the key's did:key instead
        #[arg(long)]
        did: bool,
    },
    /// Sign a mandate, and print it with every disclosure
    Mandate {
        /// The claims, as JSON. `iat` defaults to now
        claims: PathBuf,
        /// The issuer's secret key
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// A claim that the holder may withhold, such as /principal or /scope/0
        #[arg(long, value_name = "POINTER")]
        disclosable: Vec<String>,
    },
    /// Print a mandate without some of its disclosures
    Withhold {
        mandate: PathBuf,
        #[arg(required = true, value_name = "POINTER")]
        claims: Vec<String>,
    },
    /// Sign a decision, and print it. This does not judge the action
    Decide {
        /// The claims, as JSON. `iat` defaults to now
        claims: PathBuf,
        /// The gate's secret key
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
    },
    /// Record a decision in a chain file, which is created if need be
    Append(assemble::Append),
    /// Sign a status list, and print it
    StatusList(status_list::Arguments),
    /// Build a pack, and print it
    Pack(assemble::Pack),
    /// Add a timestamp from a TSA to a pack or chain file
    Stamp(stamp::Arguments),
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Verify(arguments) => return verify::run(arguments),
        Command::Keygen { out, alg } => sign::keygen(&out, alg)?,
        Command::Public { key, did } => sign::print_public(&read_key(&key)?, did)?,
        Command::Mandate { claims, key, disclosable } => sign::mandate(&claims, &key, &disclosable)?,
        Command::Withhold { mandate, claims } => sign::withhold(&mandate, &claims)?,
        Command::Decide { claims, key } => sign::decide(&claims, &key)?,
        Command::Append(arguments) => assemble::append(arguments)?,
        Command::StatusList(arguments) => status_list::run(arguments)?,
        Command::Pack(arguments) => assemble::pack(arguments)?,
        Command::Stamp(arguments) => stamp::run(arguments)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn read_key(path: &Path) -> Result<SecretKey> {
    SecretKey::from_jwk(&files::read_json(path)?)
        .with_context(|| format!("{} is not a secret key", path.display()))
}

fn time(text: &str) -> Result<Timestamp> {
    text.parse().context("expected an RFC 3339 time with an offset, such as 2026-10-12T10:00:00Z")
}
