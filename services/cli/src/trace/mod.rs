//! `assize trace`: TRACE tokens, holder proofs and decision receipts.

mod check;
mod make;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use assize_trace::{Digest, VerifyingKey};
use base64::{Engine, prelude::BASE64_STANDARD};

use crate::files;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a secret key file and print its public key
    Keygen {
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Sign a component as a delegated appraiser, and print it with its appraisal
    Appraise {
        /// The component, as JSON
        component: PathBuf,
        /// The appraiser's secret key
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
    },
    /// Sign a token for a relying party's context, and print it in base64
    Issue {
        /// The issuer's findings, as JSON
        draft: PathBuf,
        /// The relying party's context, as JSON
        #[arg(long, value_name = "FILE")]
        context: PathBuf,
        /// The issuer's secret key
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// The time of issue in Unix seconds [default: the clock]
        #[arg(long, value_name = "SECONDS")]
        now: Option<i64>,
    },
    /// Answer a challenge as a token's holder, and print the `proof` of a request
    Prove {
        /// The token, in base64
        token: PathBuf,
        /// The relying party's challenge, as JSON
        #[arg(long, value_name = "FILE")]
        challenge: PathBuf,
        /// The holder's secret key
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
    },
    /// Show what a token, proof or receipt says, without verifying it
    Inspect {
        /// The envelope, in base64
        file: PathBuf,
    },
    /// Verify a token and any proof. Exits 0 if valid, whatever the composite status, and 1 if refused
    Verify {
        /// JSON with `context`, `now`, `envelope_b64` and `proof`
        file: PathBuf,
        /// Print `token`, `composite_status` and `proof` as JSON
        #[arg(long)]
        json: bool,
    },
    /// Check a gateway's chain of receipts. Exits 0 if it holds and 1 if not
    Receipts {
        /// One base64 receipt a line, oldest first
        file: PathBuf,
        /// The gateway's public key, in base64url
        #[arg(long, value_name = "KEY", value_parser = public_key, allow_hyphen_values = true)]
        gateway: Box<VerifyingKey>,
        /// The last receipt's digest, known from elsewhere
        #[arg(long, value_name = "DIGEST", value_parser = digest)]
        head: Option<Digest>,
    },
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Keygen { out } => make::keygen(&out)?,
        Command::Appraise { component, key } => make::appraise(&component, &key)?,
        Command::Issue { draft, context, key, now } => make::issue(&draft, &context, &key, now)?,
        Command::Prove { token, challenge, key } => make::prove(&token, &challenge, &key)?,
        Command::Inspect { file } => check::inspect(&file)?,
        Command::Verify { file, json } => return check::verify(&file, json),
        Command::Receipts { file, gateway, head } => return check::receipts(&file, *gateway, head),
    }
    Ok(ExitCode::SUCCESS)
}

fn public_key(text: &str) -> Result<Box<VerifyingKey>> {
    assize_trace::decode_key(text).map(Box::new).context("expected an Ed25519 key of 43 base64url characters")
}

fn digest(text: &str) -> Result<Digest> {
    files::hex_32(text.to_ascii_lowercase().trim_start_matches("sha256:")).map(Digest)
}

fn read_envelope(path: &Path) -> Result<Vec<u8>> {
    BASE64_STANDARD
        .decode(files::read_token(path)?)
        .with_context(|| format!("{} is not base64", path.display()))
}
