//! The console's work as commands, for jurors, arbiters, parties and anyone who follows the court.

pub mod account;
pub mod case;
pub mod docket;
pub mod follow;
pub mod inbox;
pub mod juror;
mod program;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use assize_client::ClientError;
use assize_console::desk::{Copies, Daemon, Desk, Intent};
use assize_rails::{EvmWallet, Rails, RailsSettings};
use assize_wire::PublicKey;
use indicatif::ProgressBar;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::connect::CourtArgs;
use crate::files;
use crate::key::KeyArgs;
use crate::terminal::{Consent, escape, print_line, print_report};

#[derive(clap::Args)]
pub struct DeskArgs {
    #[command(flatten)]
    court: CourtArgs,
    #[command(flatten)]
    key: KeyArgs,
    /// Act as the seed's agent of this number, as its buyer or its respondent, and not as its account
    #[arg(long, value_name = "NUMBER")]
    agent: Option<u32>,
    /// The member for whom this key is the voting key
    #[arg(long, value_name = "KEY", conflicts_with = "agent")]
    member: Option<PublicKey>,
    /// Your own chain nodes, as TOML: to check payments, deposit and claim
    #[arg(long, env = "ASSIZE_RAILS", value_name = "FILE")]
    rails: Option<PathBuf>,
    /// The local API of your agent's daemon, which holds your purchases
    #[arg(long, value_name = "URL", requires = "daemon_token_file")]
    daemon: Option<String>,
    /// The file with that API's token
    #[arg(long, value_name = "FILE", requires = "daemon")]
    daemon_token_file: Option<PathBuf>,
    /// Where to keep a copy of each report and statement that you send [default: under ~/.local/state/assize]
    #[arg(long, value_name = "FOLDER")]
    copies: Option<PathBuf>,
}

/// Without a home folder, it is under the working one.
fn state_folder() -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(".local/state/assize")
}

impl DeskArgs {
    async fn open(&self) -> Result<Desk> {
        let (client, seed) = (self.court.connect().await?, self.key.unlock()?);
        let key = self.agent.map_or_else(|| seed.account(), |number| seed.agent(number).key());
        let nodes: Option<RailsSettings> = self.rails.as_deref().map(files::read_toml).transpose()?;
        let vault_chain = nodes
            .iter()
            .flat_map(|nodes| &nodes.evm)
            .find(|chain| chain.chain_id == client.genesis().charter.vault.chain_id);
        let daemon = self.daemon.as_ref().zip(self.daemon_token_file.as_ref());
        Ok(Desk {
            account: self.member.unwrap_or(key.public()),
            wallet: vault_chain
                .map(|chain| EvmWallet::new(chain.node()?, &seed.funding_wallet().evm()))
                .transpose()?,
            rails: nodes.as_ref().map(Rails::final_only).transpose()?,
            daemon: daemon.map(|(url, token)| Daemon::new(url, &files::read_text(token)?)).transpose()?,
            copies: Copies(self.copies.clone().unwrap_or_else(|| state_folder().join("documents"))),
            client,
            key,
        })
    }
}

/// The flags of a command that signs something.
#[derive(clap::Args)]
pub struct Acting {
    #[command(flatten)]
    desk: DeskArgs,
    #[command(flatten)]
    consent: Consent,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Acting {
    /// With `dry_run`, or a filing that would be refused, it prints the findings and signs nothing.
    async fn act(&self, desk: &Desk, intent: Intent, dry_run: bool) -> Result<ExitCode> {
        let prepared = desk.prepare(intent).await?;
        if dry_run || !prepared.is_admissible() {
            print_report(
                &json!({ "admissible": prepared.is_admissible(), "risk": prepared.summary, "findings": prepared.findings }),
                self.json,
            )?;
            return Ok(if prepared.is_admissible() { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        if prepared.risks_money {
            self.consent.confirm(&prepared.summary)?;
        }
        let waiting = ProgressBar::new_spinner().with_message("waiting until it cannot be lost");
        waiting.enable_steady_tick(Duration::from_millis(120));
        let done = desk.perform(prepared).await;
        waiting.finish_and_clear();
        print_report(&done?, self.json)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Reads a variant by its name in JSON, in either case, with `-` or `_`.
fn variant<T: DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.trim().to_lowercase().replace('-', "_").into())
}

/// Runs a watcher again whenever the court goes away, and stops at any other error.
async fn keep_watching(mut watch: impl AsyncFnMut() -> Result<()>) -> Result<ExitCode> {
    loop {
        match watch().await {
            Err(error) if !error.downcast_ref().is_some_and(ClientError::is_transient) => return Err(error),
            Err(error) => eprintln!("{}; trying again", escape(&format!("{error:#}"))),
            Ok(()) => {}
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

#[derive(clap::Args)]
pub struct ConsoleArgs {
    #[command(flatten)]
    desk: DeskArgs,
    /// The loopback port [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

#[tokio::main]
pub async fn console(args: ConsoleArgs) -> Result<ExitCode> {
    let (server, url) = assize_console::serve(args.desk.open().await?, args.port)?;
    eprintln!("Open this address, and share it with nobody: whoever has it on this machine can sign as you.");
    print_line(url)?;
    server.await.context("the console stopped")?;
    Ok(ExitCode::SUCCESS)
}
