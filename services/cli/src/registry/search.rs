//! `assize registry search`.

use std::process::ExitCode;

use anyhow::Result;
use assize_client::{ClientError, Providers, replica};
use assize_protocol::snapshot::AgentEntry;
use assize_wire::PublicKey;
use serde_json::json;

use super::audit::ProofFile;
use crate::connect::CourtArgs;
use crate::terminal::print_report;

#[derive(clap::Args)]
pub struct Search {
    /// Matched exactly
    capability: String,
    #[command(flatten)]
    court: CourtArgs,
    /// The most agents to list
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=i64::from(replica::Search::MAX_LIMIT)))]
    limit: u32,
    /// The `next` of the page before
    #[arg(long, value_name = "KEY")]
    after: Option<PublicKey>,
    #[command(flatten)]
    proof: ProofFile,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Search {
    pub async fn run(self) -> Result<ExitCode> {
        let client = self.court.connect().await?;
        let Providers { agents, next } = match client.search(&self.capability, self.after, self.limit).await {
            Err(ClientError::SplitView(proof)) => return self.proof.report(&proof, self.json),
            page => page?,
        };
        if agents.is_empty() && next.is_none() && !self.json {
            eprintln!("No listed agent offers that.");
        }
        let describe = |entry: &AgentEntry| {
            json!({
                "agent": entry.agent,
                "capabilities": entry.capabilities,
                "addresses": entry.addresses,
                "endpoint": Some(&entry.endpoint).filter(|endpoint| !endpoint.is_empty()),
                "standing": entry.standing,
                "operator_revocation_count": entry.operator_revocation_count,
            })
        };
        print_report(
            &json!({ "agents": agents.iter().map(describe).collect::<Vec<_>>(), "next": next }),
            self.json,
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
