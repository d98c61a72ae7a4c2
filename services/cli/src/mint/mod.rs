//! `assize mint`: the key ceremony, its record, and the server.

mod ceremony;
mod serve;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;

pub use self::serve::Config;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the mint's 4096-bit key and a record for witnesses to sign. It uses no network
    #[command(mut_arg("new_passphrase_file", |arg| arg.visible_alias("passphrase-file")))]
    Ceremony(ceremony::Hold),
    /// Sign the record of a ceremony that you watched
    Witness(ceremony::Witness),
    /// Check a ceremony's record, and print the mint's public key
    Check(ceremony::Check),
    /// Sell blind signatures
    Serve {
        /// The mint's settings, as TOML
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Ceremony(hold) => hold.run()?,
        Command::Witness(witness) => witness.run()?,
        Command::Check(check) => check.run()?,
        Command::Serve { config } => serve::run(&config)?,
    }
    Ok(ExitCode::SUCCESS)
}
