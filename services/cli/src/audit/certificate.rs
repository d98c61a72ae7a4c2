//! A verdict as one small file of hex.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use assize_audit::Certificate;
use assize_client::Client;
use assize_protocol::{CaseId, NetworkId};
use assize_wire::{Bytes, Wire, parse_hex};
use serde_json::json;

use super::{exit_code, fault};
use crate::connect::{CourtArgs, NetworkArg};
use crate::files;
use crate::terminal::{print_line, print_report};

#[derive(clap::Subcommand)]
pub enum CertificateCommand {
    /// Print the certificate of a case's latest verdict
    Export {
        case: CaseId,
        #[command(flatten)]
        court: CourtArgs,
    },
    /// Check a certificate, offline
    Verify {
        file: PathBuf,
        #[command(flatten)]
        pinned: NetworkArg,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

#[tokio::main]
pub async fn certificate(command: CertificateCommand) -> Result<ExitCode> {
    match command {
        CertificateCommand::Export { case, court } => {
            print_line(Bytes::of(&assemble(&court.connect().await?, case).await?))?;
            Ok(ExitCode::SUCCESS)
        }
        CertificateCommand::Verify { file, pinned, json } => {
            exit_code(verify(&file, pinned.network, json), json)
        }
    }
}

async fn assemble(client: &Client, case: CaseId) -> Result<Certificate> {
    let to_prove = Certificate::entries_to_prove(case, &client.timeline(case).await?);
    let (decided, closed) = to_prove.with_context(|| format!("case {case} has no verdict"))?;
    let (last, overlay) = client.cosigned_entry(closed.unwrap_or(decided)).await?;
    let mut handovers = client.handovers_from_court(0).await?;
    handovers.truncate(overlay.body().generation as usize);
    let decision = client.inclusion(decided, &overlay.body().checkpoint).await?;
    let certificate = Certificate {
        genesis: client.genesis().clone(),
        handovers,
        overlay,
        case,
        decision,
        closing: closed.map(|_| last),
    };
    certificate.verify(client.network())?;
    Ok(certificate)
}

fn verify(file: &Path, network: NetworkId, json: bool) -> Result<()> {
    let bytes = parse_hex(&files::read_text(file)?).map_err(fault)?;
    let certificate =
        Certificate::decode(&bytes).map_err(|error| fault(format!("this is not a certificate: {error}")))?;
    let mut report = json!(certificate.verify(network).map_err(fault)?);
    report["valid"] = true.into();
    Ok(print_report(&report, json)?)
}
