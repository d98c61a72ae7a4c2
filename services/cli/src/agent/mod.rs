//! `assize agent serve`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use assize_agent::{ApiSettings, BuySettings, SellSettings, Setup};
use assize_client::Client;
use assize_rails::RailsSettings;
use serde::Deserialize;

use crate::key::KeySettings;
use crate::registry;
use crate::serve::{prepare, read_genesis};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Buy and sell for an agent until stopped. ASSIZE_LOG sets what is logged, such as `debug`
    Serve {
        /// The settings, in TOML. Paths in it start from its own folder
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    #[command(flatten)]
    Registry(Box<registry::AgentCommand>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    database_url: String,
    genesis: PathBuf,
    court_url: String,
    key: KeySettings,
    /// Which of the seed's agents.
    agent: u32,
    #[serde(default)]
    monero_restore_height: u64,
    rails: RailsSettings,
    api: ApiSettings,
    buy: Option<BuySettings>,
    sell: Option<SellSettings>,
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Serve { config } => serve(&config),
        Command::Registry(command) => registry::run_agent(*command),
    }
}

#[tokio::main]
async fn serve(config: &Path) -> Result<ExitCode> {
    let Settings {
        database_url,
        genesis,
        court_url,
        key,
        agent,
        monero_restore_height,
        rails,
        api,
        buy,
        sell,
    } = prepare(config)?;
    let client = Client::with_genesis(&court_url, read_genesis(&genesis)?)?;
    // The principal seed is dropped here, so the running daemon holds one agent's keys alone.
    let seed = key.unlock()?.agent(agent);
    assize_agent::serve(Setup { database_url, client, seed, rails, monero_restore_height, api, buy, sell })
        .await?;
    Ok(ExitCode::SUCCESS)
}
