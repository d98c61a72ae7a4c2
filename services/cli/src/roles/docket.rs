//! `assize docket`: the public record, which needs no key.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use assize_protocol::CaseId;
use assize_wire::PublicKey;
use serde_json::json;

use crate::connect::CourtArgs;
use crate::terminal::print_report;

const CASES: &str = "nodes { id agent category filedAt phase verdict } pageInfo { hasNextPage endCursor }";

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
    let query = match args {
        Args { case: Some(case), .. } => format!(
            "query($after: String) {{ case(id: {case}) {{ id reporter agent category phase deadline verdict ending
                rounds {{ forum harm noHarm verdict seats {{ key voted choice ruling }} }} }}
                timeline: entries(case: {case}, first: 200, after: $after) {{ nodes {{ index time events }} }} }}"
        ),
        Args { agent: Some(key), .. } => {
            format!("query($after: String) {{ agent(key: \"{key}\") {{ standing isFinal settlements refunds cases(after: $after) {{ {CASES} }} }} }}")
        }
        Args { health: true, .. } => "{ network { time logSize replicas { key url lastTick } } overlay { size time } }".into(),
        _ => format!("query($after: String) {{ cases(after: $after) {{ {CASES} }} }}"),
    };
    let report =
        args.court.connect().await?.graphql().request(&query, json!({ "after": args.after }), None).await?;
    ensure!(args.case.is_none() || !report["case"].is_null(), "there is no such case");
    print_report(&report, args.json)?;
    Ok(ExitCode::SUCCESS)
}
