//! `assize agent revoke`.

use anyhow::Result;
use serde_json::json;

use crate::connect::CourtArgs;
use crate::key::KeyArgs;
use crate::terminal::{Consent, print_report};

#[derive(clap::Args)]
pub struct Revoke {
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    court: CourtArgs,
    /// Which of the seed's agents
    #[arg(long, value_name = "INDEX")]
    agent: u32,
    #[command(flatten)]
    consent: Consent,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Revoke {
    pub async fn run(self) -> Result<()> {
        let (client, agent) = (self.court.connect().await?, self.key.unlock()?.agent(self.agent).key());
        self.consent.confirm(format_args!("Revoke agent {}. Nothing can undo this", agent.public()))?;
        let entry = client.revoke_self(&agent).await?.entry.index;
        Ok(print_report(
            &json!({ "agent": agent.public(), "standing": "revoked", "entry": entry }),
            self.json,
        )?)
    }
}
