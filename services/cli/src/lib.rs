//! The `assize` command line. Each subcommand lives in a module of its own.

mod agent;
mod audit;
mod connect;
mod demo;
mod dev;
mod explain;
mod forms;
mod genesis;
mod govern;
pub mod key;
mod kya;
pub mod mint;
mod prerequisites;
mod registry;
mod roles;
mod serve;
pub mod terminal;
mod trace;
mod vault;
pub mod wallet;
mod wire;

use std::io::Write;
use std::process::ExitCode;

use assize_files as files;
use clap::{CommandFactory, Parser};

// Serving a request is mostly small allocations, many of them freed by another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The court of an agent network.
#[derive(Parser)]
#[command(name = "assize", version)]
enum Cli {
    /// Run one case from purchase to payout, on a network of real processes on this machine
    Demo(demo::Args),
    /// Start a development network on this machine, and leave it running
    Dev(dev::Args),
    /// Tell what a tally would mean, offline
    Explain(explain::Args),
    /// Do your work as a juror, party or arbiter in a browser. Your key stays on this machine
    Console(roles::ConsoleArgs),
    /// Show and move your tokens, and manage your place in the pool
    #[command(subcommand)]
    Account(roles::account::Command),
    /// Read a case, and file, reply, settle, appeal, vote or rule
    #[command(subcommand)]
    Case(roles::case::Command),
    /// Let a program of yours decide your ballots
    #[command(subcommand)]
    Juror(roles::juror::Command),
    /// Follow a key's notices
    #[command(subcommand)]
    Inbox(roles::inbox::Command),
    /// Show the public record: cases, an agent's standing, or the network's health
    Docket(roles::docket::Args),
    /// Print each change of an agent's standing as a line of JSON, verified
    Follow(roles::follow::Args),
    /// Run a log again from a file or a court, and check every signature, draw, tally and balance
    Audit(audit::Args),
    /// Save the court's cosigned log
    #[command(subcommand)]
    Log(audit::LogCommand),
    /// Save a verdict as a certificate, and check one offline
    #[command(subcommand)]
    Certificate(audit::CertificateCommand),
    /// Found a network from its participants' public keys
    Genesis(genesis::Args),
    /// Propose, sign and submit governance's decisions and handovers of keys
    Govern(govern::Args),
    /// Check a court's or a replica's settings against everything that they name
    Doctor(serve::doctor::Args),
    /// Run a court node
    #[command(subcommand)]
    Court(serve::Command),
    /// Run a replica
    #[command(subcommand)]
    Replica(serve::Command),
    /// Register or revoke an agent, and run the daemon that buys and sells for it
    #[command(subcommand)]
    Agent(agent::Command),
    /// Make, back up, restore and inspect a principal seed
    #[command(subcommand)]
    Key(key::Command),
    /// Show, move and disclose the funds of a seed's wallets
    #[command(subcommand)]
    Wallet(wallet::Command),
    /// Make the mint's key before witnesses, and run the mint
    #[command(subcommand)]
    Mint(mint::Command),
    /// Search the registry, and check that every replica shows the same one
    #[command(subcommand)]
    Registry(registry::Command),
    /// Make and verify TRACE tokens, holder proofs and decision receipts
    #[command(subcommand)]
    Trace(trace::Command),
    /// Make and verify KYA mandates, decisions, chains and evidence packs
    #[command(subcommand)]
    Kya(kya::Command),
    /// Read canonical bytes
    #[command(subcommand)]
    Wire(wire::Command),
    /// Print the court's GraphQL schema
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command line on this process's arguments.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse() {
        Cli::Demo(args) => demo::run(args),
        Cli::Dev(args) => dev::run(args),
        Cli::Explain(args) => explain::run(args),
        Cli::Console(args) => roles::console(args),
        Cli::Account(command) => roles::account::run(command),
        Cli::Case(command) => roles::case::run(command),
        Cli::Juror(command) => roles::juror::run(command),
        Cli::Inbox(command) => roles::inbox::run(command),
        Cli::Docket(args) => roles::docket::run(args),
        Cli::Follow(args) => roles::follow::run(args),
        Cli::Audit(args) => audit::run(args),
        Cli::Log(command) => audit::export(command),
        Cli::Certificate(command) => audit::certificate(command),
        Cli::Genesis(args) => genesis::run(args),
        Cli::Govern(args) => govern::run(args),
        Cli::Doctor(args) => serve::doctor::run(args),
        Cli::Court(command) => serve::court(command),
        Cli::Replica(command) => serve::replica(command),
        Cli::Agent(command) => agent::run(command),
        Cli::Key(command) => key::run(command),
        Cli::Wallet(command) => wallet::run(command),
        Cli::Mint(command) => mint::run(command),
        Cli::Registry(command) => registry::run(command),
        Cli::Trace(command) => trace::run(command),
        Cli::Kya(command) => kya::run(command),
        Cli::Wire(command) => wire::run(command),
        Cli::Schema => print(assize_graphql::sdl().as_bytes()),
        Cli::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "assize", &mut script);
            print(&script)
        }
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {}", terminal::escape(&format!("{error:#}")));
        ExitCode::from(2)
    })
}

fn print(text: &[u8]) -> anyhow::Result<ExitCode> {
    std::io::stdout().write_all(text)?;
    Ok(ExitCode::SUCCESS)
}
