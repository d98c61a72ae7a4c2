//! The flags that name a court and a network.

use anyhow::{Context, Result};
use assize_client::Client;
use assize_protocol::NetworkId;

#[derive(Clone, clap::Args)]
pub struct NetworkArg {
    /// The network id. Get it from a source that you trust: everything else is checked against it
    #[arg(long, env = "ASSIZE_NETWORK", value_name = "ID")]
    pub network: NetworkId,
}

#[derive(Clone, clap::Args)]
pub struct CourtArgs {
    /// The court's URL
    #[arg(long, env = "ASSIZE_COURT", value_name = "URL")]
    pub court: String,
    #[command(flatten)]
    pub pinned: NetworkArg,
}

impl CourtArgs {
    pub async fn connect(&self) -> Result<Client> {
        Client::connect(&self.court, self.pinned.network).await.context("cannot use the court")
    }
}
