//! `assize docket`: the public record, which needs no key.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use assize_console::lists;
use assize_protocol::CaseId;
use assize_wire::PublicKey;
use serde_json::json;

use crate::connect::CourtArgs;
use crate::terminal::print_report;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    court: CourtArgs,
    /// Show one case, with its tallies and its timeline, and not the list of cases
    #[arg(long, group = "subject")]
    case: Option<CaseId>,
    /// Show an agent's record
    #[arg(long, value_name = "KEY", group = "subject")]
    agent: Option<PublicKey>,
    /// Show the replicas' last ticks and the overlay's time
    #[arg(long, group = "subject")]
    health: bool,
    /// Go on from a list's `endCursor`
    #[arg(long, value_name = "CURSOR")]
    after: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[tokio::main]
pub async fn run(args: Args) -> Result<ExitCode> {
    let client = args.court.connect().await?;
    let ask = async |query: &str| client.graphql().request(query, json!({ "after": args.after }), None).await;
    let report = match args {
        Args { case: Some(case), .. } => {
            let query = format!(
                "query($after: String) {{ case(id: {case}) {{ id reporter agent category phase deadline verdict ending
                    rounds {{ forum harm noHarm verdict seats {{ key voted choice ruling }} }} }}
                    timeline: entries(case: {case}, first: 200, after: $after) {{
                        nodes {{ index time events }} pageInfo {{ hasNextPage endCursor }} }} }}"
            );
            ask(&query).await?
        }
        Args { agent: Some(key), .. } => lists::agent(&client, key, &args.after).await?,
        Args { health: true, .. } => {
            ask("{ network { time logSize replicas { key url lastTick } } overlay { size time } }").await?
        }
        _ => lists::cases(&client, &args.after).await?,
    };
    ensure!(args.case.is_none() || !report["case"].is_null(), "there is no such case");
    print_report(&report, args.json)?;
    Ok(ExitCode::SUCCESS)
}
