//! The `assize` command line. Each subcommand lives in a module of its own.

pub mod files;
pub mod key;
mod kya;
pub mod mint;
pub mod terminal;
mod trace;
pub mod wallet;

use std::process::ExitCode;

use clap::Parser;

/// The court of an agent network.
#[derive(Parser)]
#[command(name = "assize", version)]
enum Cli {
    /// Make, back up, restore and inspect a principal seed
    #[command(subcommand)]
    Key(key::Command),
    /// Show, move and disclose the funds of a seed's wallets
    #[command(subcommand)]
    Wallet(wallet::Command),
    /// Make the mint's key before witnesses, and run the mint
    #[command(subcommand)]
    Mint(mint::Command),
    /// Make and verify TRACE tokens, holder proofs and decision receipts
    #[command(subcommand)]
    Trace(trace::Command),
    /// Make and verify KYA mandates, decisions, chains and evidence packs
    #[command(subcommand)]
    Kya(kya::Command),
}

/// Runs the command line on this process's arguments.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse() {
        Cli::Key(command) => key::run(command),
        Cli::Wallet(command) => wallet::run(command),
        Cli::Mint(command) => mint::run(command),
        Cli::Trace(command) => trace::run(command),
        Cli::Kya(command) => kya::run(command),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {}", terminal::escape(&format!("{error:#}")));
        ExitCode::from(2)
    })
}
