//! An operator's dealings with the registry, and anyone's checks of it.

mod audit;
mod register;
mod revoke;
mod search;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum AgentCommand {
    /// Buy a credential and register an agent, or change its listing. Running it again pays no second fee
    Register(register::Register),
    /// Revoke one of your own agents for good. It does not count against you
    Revoke(revoke::Revoke),
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the agents that offer a capability, without the delisted and the revoked
    Search(search::Search),
    /// Compare the replicas' chains of snapshots. Exits 1 and writes a proof if they differ
    Audit(audit::Audit),
    /// Check a proof of a split view, offline. Exits 0 if it holds and 1 if it does not
    CheckSplit(audit::CheckSplit),
}

#[tokio::main]
pub async fn run_agent(command: AgentCommand) -> Result<ExitCode> {
    match command {
        AgentCommand::Register(register) => register.run().await?,
        AgentCommand::Revoke(revoke) => revoke.run().await?,
    }
    Ok(ExitCode::SUCCESS)
}

#[tokio::main]
pub async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Search(search) => search.run().await,
        Command::Audit(audit) => audit.run().await,
        Command::CheckSplit(check) => check.run(),
    }
}
