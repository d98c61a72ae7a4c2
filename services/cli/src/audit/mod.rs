//! `assize audit`, `assize log export` and `assize certificate`.

mod certificate;
mod chains;
mod log_file;

use std::collections::VecDeque;
use std::fs::File;
use std::io::BufReader;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::{Context, Result, ensure};
use assize_audit::{AuditError, Auditor, Checked};
use assize_client::Client;
use assize_protocol::overlay::EmergencyOverlay;
use assize_wire::{Bytes, Cosigned};
use futures::TryStreamExt;
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde_json::json;

pub use certificate::{CertificateCommand, certificate};
pub use log_file::{ensure_replaceable, save_log};

use crate::connect::{CourtArgs, NetworkArg};
use crate::terminal::{escape, print_line, print_report};
use chains::{ChainArgs, ChainCheck};
use log_file::LogReader;

/// Enough for both kinds of work to go on through a stretch of the log that is mostly one of them.
const PAGES_AHEAD: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    /// A file from `assize log export`, or a court's URL
    source: String,
    #[command(flatten)]
    pinned: NetworkArg,
    #[command(flatten)]
    chains: ChainArgs,
    /// With a URL: go on, and print a line of JSON for each new cosigned checkpoint
    #[arg(long)]
    follow: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
pub enum LogCommand {
    /// Write the log, up to and with its latest cosigned checkpoint
    Export {
        file: PathBuf,
        #[command(flatten)]
        court: CourtArgs,
    },
}

#[tokio::main]
pub async fn export(LogCommand::Export { file, court }: LogCommand) -> Result<ExitCode> {
    let entries = save_log(&court.connect().await?, &file).await?;
    print_line(format_args!("Wrote {entries} entries to {}.", file.display()))?;
    Ok(ExitCode::SUCCESS)
}

/// What was audited is wrong. Any other error only means that the audit could not be made.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Fault(String);

fn fault(what: impl ToString) -> anyhow::Error {
    Fault(what.to_string()).into()
}

/// A fault exits with 1, and so differs from the 2 of any other error.
fn exit_code(outcome: Result<()>, json: bool) -> Result<ExitCode> {
    let Err(error) = outcome else { return Ok(ExitCode::SUCCESS) };
    let fault = error.downcast::<Fault>()?;
    if json {
        print_report(&json!({ "valid": false, "error": fault.0 }), true)?;
    }
    eprintln!("error: {}", escape(&fault.0));
    Ok(ExitCode::FAILURE)
}

#[tokio::main]
pub async fn run(args: Args) -> Result<ExitCode> {
    let is_url = ["http://", "https://"].iter().any(|scheme| args.source.starts_with(scheme));
    ensure!(is_url || !args.follow, "--follow needs a court's URL");
    exit_code(if is_url { audit_court(&args).await } else { audit_file(&args).await }, args.json)
}

fn check_all(entries: Vec<Bytes>) -> Vec<Checked> {
    entries.into_par_iter().map(Checked::new).collect()
}

fn replay(auditor: &mut Auditor, entries: &[Checked]) -> Result<(), AuditError> {
    entries.iter().try_for_each(|entry| auditor.push(entry))
}

/// Does the thread pool's other jobs while it waits.
fn work_until<T>(done: &mpsc::Receiver<T>) -> Result<T> {
    loop {
        match done.try_recv() {
            Ok(value) => return Ok(value),
            Err(_) if rayon::yield_now() == Some(rayon::Yield::Executed) => {}
            Err(_) => return Ok(done.recv()?),
        }
    }
}

async fn audit_file(args: &Args) -> Result<()> {
    let file = File::open(&args.source).with_context(|| format!("cannot read {}", args.source))?;
    let (mut log, cosigned) = LogReader::open(BufReader::with_capacity(1 << 20, file))?;
    let mut auditor = Auditor::new(args.pinned.network, &log.entry()?).map_err(fault)?;
    let progress = ProgressBar::new(cosigned.body().checkpoint.size);
    // The replay is serial, so it has a core whenever a page is ready, and checks signatures when none is.
    rayon::scope_fifo(|scope| {
        let (mut ahead, mut ending) = (VecDeque::new(), None);
        loop {
            while ending.is_none() && ahead.len() < PAGES_AHEAD {
                match log.page() {
                    Ok(page) if !page.is_empty() => {
                        let (sender, checked) = mpsc::sync_channel(1);
                        scope.spawn_fifo(move |_| {
                            drop(sender.send(Vec::from_iter(page.into_iter().map(Checked::new))))
                        });
                        ahead.push_back(checked);
                    }
                    last => ending = Some(last.map(drop)),
                }
            }
            // A fault in the file comes only after the entries before it have had their turn to fail.
            let Some(checked) = ahead.pop_front() else { return ending.unwrap_or(Ok(())) };
            replay(&mut auditor, &work_until(&checked)?).map_err(fault)?;
            progress.set_position(auditor.size());
        }
    })?;
    progress.finish_and_clear();
    let summary = conclude(&mut auditor, &cosigned, &mut ChainCheck::new(&args.chains)).await?;
    // The process is about to end, which frees the state at once.
    std::mem::forget(auditor);
    Ok(print_report(&summary, args.json)?)
}

async fn audit_court(args: &Args) -> Result<()> {
    let client = Client::connect(&args.source, args.pinned.network).await?;
    let first = assize_court::found(client.genesis()).map_err(fault)?.bytes;
    let (mut auditor, mut chains) =
        (Auditor::new(client.network(), &first).map_err(fault)?, ChainCheck::new(&args.chains));
    loop {
        // Only what is cosigned is read, since the court may yet drop the rest.
        let cosigned = newer_overlay(&client, auditor.size()).await?;
        let entries = auditor.size()..cosigned.body().checkpoint.size;
        each_page(&client, entries, |page| replay(&mut auditor, &check_all(page)).map_err(fault)).await?;
        let summary = conclude(&mut auditor, &cosigned, &mut chains).await?;
        if !args.follow {
            return Ok(print_report(&summary, args.json)?);
        }
        print_line(summary)?;
    }
}

/// Hands `take` exactly these entries of the court's log, and shows the progress.
async fn each_page(
    client: &Client,
    mut indexes: Range<u64>,
    mut take: impl FnMut(Vec<Bytes>) -> Result<()>,
) -> Result<()> {
    let (mut pages, progress) = (client.log(indexes.start).await?, ProgressBar::new(indexes.end));
    while !indexes.is_empty() {
        let mut entries = pages.try_next().await?.context("the court's log ended early")?.entries;
        entries.truncate((indexes.end - indexes.start) as usize);
        indexes.start += entries.len() as u64;
        take(entries)?;
        progress.set_position(indexes.start);
    }
    progress.finish_and_clear();
    Ok(())
}

async fn newer_overlay(client: &Client, than: u64) -> Result<Cosigned<EmergencyOverlay>> {
    let mut overlays = client
        .overlays()
        .await?
        .try_filter(|overlay| std::future::ready(overlay.body().checkpoint.size > than));
    overlays.try_next().await?.context("the court serves no cosigned checkpoint")
}

async fn conclude(
    auditor: &mut Auditor,
    cosigned: &Cosigned<EmergencyOverlay>,
    chains: &mut ChainCheck<'_>,
) -> Result<serde_json::Value> {
    let (summary, claims) = auditor.conclude(cosigned).map_err(fault)?;
    let mut report = json!(summary);
    (report["deposits_checked"], report["beacons_checked"]) =
        chains.check(auditor.charter(), &claims).await?;
    report["valid"] = true.into();
    Ok(report)
}
