//! The `assize` command line. Each subcommand lives in a module of its own.

use std::process::ExitCode;

use clap::Parser;

/// The court of an agent network.
#[derive(Parser)]
#[command(name = "assize", version)]
struct Cli {}

/// Runs the command line on this process's arguments.
pub fn main() -> ExitCode {
    Cli::parse();
    ExitCode::SUCCESS
}
