//! `assize kya verify`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use assize_kya::{Anchor, Jwk, Jws, Options, Report, Status, Timestamp};

use super::read_token;
use crate::{files, terminal::print_line};

#[derive(clap::Args)]
pub struct Arguments {
    /// A kya-pack/1 or kya-chain/1
    file: PathBuf,
    /// A JWK Set of keys to trust, in any role
    #[arg(long, value_name = "JWKS")]
    trust: Vec<PathBuf>,
    /// A status list JWT, besides those in the pack
    #[arg(long, value_name = "FILE")]
    status_list: Vec<PathBuf>,
    /// Certificates that vouch for timestamp authorities
    #[arg(long, value_name = "PEM")]
    tsa_anchor: Vec<PathBuf>,
    /// The time of the check [default: now]
    #[arg(long, value_name = "RFC3339", value_parser = super::time)]
    at: Option<Timestamp>,
    /// Print a kya-report/1, as canonical JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let report = assize_kya::verify(&files::read(&arguments.file)?, &read_options(&arguments)?);
    if arguments.json {
        print_line(String::from_utf8(assize_json::canonical(&report.to_json()))?)?;
    } else {
        explain(&report)?;
    }
    Ok(ExitCode::from(match report.verdict() {
        Status::Valid => 0,
        Status::Invalid => 1,
        Status::Indeterminate | Status::Skipped => 3,
    }))
}

fn read_options(arguments: &Arguments) -> Result<Options> {
    let mut options = Options::at(arguments.at.unwrap_or_else(Timestamp::now));
    for path in &arguments.trust {
        let keys = Jwk::set_from_json(&files::read_json(path)?);
        options.trusted_keys.extend(keys.with_context(|| path.display().to_string())?);
    }
    for path in &arguments.status_list {
        // Passing over a damaged file would let an older, enclosed list hide a revocation.
        let token = read_token(path)?;
        Jws::parse(&token).with_context(|| format!("{} is not a status list", path.display()))?;
        options.status_lists.push(token);
    }
    for path in &arguments.tsa_anchor {
        let anchors = Anchor::from_pem(&files::read_text(path)?);
        options.tsa_anchors.extend(anchors.with_context(|| path.display().to_string())?);
    }
    Ok(options)
}

fn explain(report: &Report) -> Result<()> {
    print_line(format_args!("{} at {}", report.verdict(), report.assurance()))?;
    for (name, value) in report.facts() {
        print_line(format_args!("  {name}: {value}"))?;
    }
    for check in report.checks.iter().filter(|check| !check.finding.passes()) {
        let detail = check.finding.detail.as_deref().unwrap_or_default();
        print_line(format_args!("{} is {}: {detail}", check.id, check.finding.status))?;
    }
    if let Some(step) = report.next_step() {
        print_line(format_args!("What would raise the level: {step}"))?;
    }
    Ok(())
}
