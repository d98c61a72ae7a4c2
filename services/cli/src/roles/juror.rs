//! `assize juror run`: a juror's own program decides, and this votes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use assize_console::desk::{Desk, Intent};
use assize_court::part::{Part, Turn};
use assize_court::tally::Choice;
use assize_wire::Text;
use futures::StreamExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{DeskArgs, keep_watching, program};
use crate::terminal::{Consent, escape, print_line};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Hand each case that you sit on to a program as JSON, and vote its answer
    Run(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// Reads a case on standard input, and prints {"choice": "harm" or "no_harm", "reasons": "optional"}
    #[arg(long, value_name = "PROGRAM")]
    decide: PathBuf,
    /// Reads each alert on standard input. Alerts are printed either way
    #[arg(long, value_name = "PROGRAM")]
    alert: Option<PathBuf>,
    /// How long either program may take
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u64,
    /// How long to wait before a case that got no vote is tried again
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..=604_800))]
    retry_after: u64,
    #[command(flatten)]
    desk: DeskArgs,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    choice: Choice,
    reasons: Option<Text>,
}

#[tokio::main]
pub async fn run(Command::Run(args): Command) -> Result<ExitCode> {
    let desk = args.desk.open().await?;
    ensure!(
        desk.client.member(desk.account).await?.is_some(),
        "{} is not a member; a voting key names its member with --member",
        desk.account
    );
    let slash = desk.tokens(desk.client.parameters().await?.minority_slash);
    args.consent.confirm(format_args!(
        "Vote whatever {} answers, in every case. Each ballot against the supermajority loses {slash}.",
        args.decide.display()
    ))?;

    let (mut failed, retry_after) = (HashMap::new(), Duration::from_secs(args.retry_after));
    keep_watching(async || {
        let mut notices = desk.client.watch_inbox(desk.account, None).await?.ready_chunks(1_024);
        loop {
            failed.retain(|_, when: &mut Instant| when.elapsed() < retry_after);
            for seat in desk.overview().await?.cases {
                if seat.awaits == Some(Turn::Vote)
                    && !failed.contains_key(&(seat.case, seat.round))
                    && !serve(&args, &desk, &seat).await?
                {
                    failed.insert((seat.case, seat.round), Instant::now());
                }
            }
            if let Ok(notices) = tokio::time::timeout(retry_after, notices.next()).await {
                notices
                    .context("the inbox's stream ended")?
                    .into_iter()
                    .try_for_each(|notice| notice.map(drop))?;
            }
        }
    })
    .await
}

/// Gives whether it voted.
async fn serve(args: &Args, desk: &Desk, seat: &Part) -> Result<bool> {
    let outcome = decide_and_vote(args, desk, seat).await;
    let mut line = json!({ "case": seat.case, "round": seat.round, "deadline": seat.deadline, "voted": outcome.is_ok() });
    if let Err(error) = &outcome {
        line["alert"] = format!("{error:#}").into();
        eprintln!("alert: no vote in case {}: {}", seat.case, escape(&format!("{error:#}")));
        if let Some(alert) = &args.alert
            && let Err(error) = program::call(alert, &line, args.timeout).await
        {
            eprintln!("alert: {}", escape(&format!("{error:#}")));
        }
    }
    print_line(line)?;
    Ok(outcome.is_ok())
}

async fn decide_and_vote(args: &Args, desk: &Desk, seat: &Part) -> Result<Value> {
    let brief = desk.brief(&desk.client.case(seat.case).await?).await?;
    let printed = program::call(&args.decide, &json!(brief), args.timeout).await?;
    let Answer { choice, reasons } =
        serde_json::from_slice(&printed).context("the program's answer is not a choice in JSON")?;
    desk.perform(desk.prepare(Intent::Vote { case: seat.case, choice, reasons }).await?).await
}
