//! The commands that read and verify.

use std::{path::Path, process::ExitCode};

use anyhow::{Context, Result, ensure};
use assize_trace::{Digest, Envelope, ReceiptChain, VerifyingKey, verify_request};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::read_envelope;
use crate::{
    files,
    terminal::{escape, print_json, print_line},
};

pub fn inspect(file: &Path) -> Result<()> {
    let bytes = read_envelope(file)?;
    let envelope = Envelope::open_any(&bytes)?;
    Ok(print_json(&json!({
        "kind": envelope.kind.name(),
        "key_id": hex::encode(envelope.key_id),
        "digest": Digest::of(&bytes),
        "unverified_payload": assize_json::parse(envelope.payload).context("the payload")?,
    }))?)
}

pub fn verify(file: &Path, json: bool) -> Result<ExitCode> {
    let request: Value = files::read_json(file)?;
    ensure!(request.is_object(), "{} must be an object with context, now and envelope_b64", file.display());
    let outcome = verify_request(&request);
    if json {
        print_json(&outcome.to_json())?;
        // The JSON has room for the code alone, and a misconfigured context needs more than that.
        if let Some(refusal) = outcome.refusal() {
            eprintln!("{}", escape(&refusal.to_string()));
        }
    } else {
        match &outcome.token {
            Ok(token) => print_line(format_args!("token: valid, appraised as {}", token.composite_status()))?,
            Err(refusal) => print_line(format_args!("token: {refusal}"))?,
        }
        match &outcome.proof {
            Some(Ok(())) => print_line("proof: valid")?,
            Some(Err(refusal)) => print_line(format_args!("proof: {refusal}"))?,
            None => print_line("proof: not checked")?,
        }
    }
    Ok(if outcome.is_valid() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn receipts(file: &Path, gateway: VerifyingKey, expected_head: Option<Digest>) -> Result<ExitCode> {
    let text = files::read_text(file)?;
    let mut chain = ReceiptChain::new(gateway);
    let mut count = 0;
    for (number, line) in (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty()) {
        let bytes = BASE64_STANDARD
            .decode(line)
            .with_context(|| format!("line {number} of {} is not base64", file.display()))?;
        if let Err(error) = chain.push(&bytes) {
            print_line(format_args!("broken at line {number}: {error}"))?;
            return Ok(ExitCode::FAILURE);
        }
        count += 1;
    }
    let head = chain.head().with_context(|| format!("{} holds no receipts", file.display()))?;
    if let Some(expected) = expected_head.filter(|expected| *expected != head) {
        print_line(format_args!("broken: the chain ends at {head}, not at {expected}"))?;
        return Ok(ExitCode::FAILURE);
    }
    print_line(format_args!("valid: {count} receipts, head {head}"))?;
    Ok(ExitCode::SUCCESS)
}
