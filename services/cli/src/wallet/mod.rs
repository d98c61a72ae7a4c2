//! `assize wallet`: the funding, mint-fee and service wallets of one seed, on every rail.

mod chain;
mod check;
mod disclose;
pub mod disclosure;
mod name;
mod pending;
mod show;
mod spend;

use std::process::ExitCode;

use anyhow::Result;

pub use self::chain::{Chain, RailArgs};
pub use self::name::WalletName;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show addresses and balances
    Show(show::Show),
    /// Send funds to another of this seed's wallets, or to an address
    Send(spend::Send),
    /// Pay a sub-agent from an agent's service wallet, with a proof of who paid
    Pay(spend::Pay),
    /// Finish a transfer that was interrupted. It cannot pay twice
    Resume(spend::Resume),
    /// Show one verifier one agent's revenue, or the auditor the mint-fee wallet
    Disclose(disclose::Disclose),
    /// Check a disclosure against your own nodes, and list what the wallet received
    Check(check::Check),
}

pub fn run(command: Command) -> Result<ExitCode> {
    tokio::runtime::Runtime::new()?.block_on(async {
        match command {
            Command::Show(show) => show.run().await,
            Command::Send(send) => send.run().await,
            Command::Pay(pay) => pay.run().await,
            Command::Resume(resume) => resume.run().await,
            Command::Disclose(disclose) => disclose.run().await,
            Command::Check(check) => check.run().await,
        }
    })?;
    Ok(ExitCode::SUCCESS)
}
