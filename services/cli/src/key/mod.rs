//! `assize key`: the principal seed, and the encrypted files in which secrets rest.

mod inspect;
mod lock;
mod seed;
mod unlock;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use assize_protocol::keys::{PrincipalSeed, Secret};
use assize_wire::PublicKey;
use serde_json::json;

pub use self::lock::{Lock, LockArgs};
pub use self::unlock::{KeyArgs, KeySettings};
use crate::{files, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a principal seed and write it to a new file
    #[command(mut_arg("new_passphrase_file", |arg| arg.visible_alias("passphrase-file")))]
    New {
        #[command(flatten)]
        to: Destination,
    },
    /// Copy a seed to a new file, under another passphrase, to other recipients, or as words for paper
    Backup {
        #[command(flatten)]
        key: KeyArgs,
        #[command(flatten)]
        to: Destination,
        /// Write 24 words with a checksum instead of hex. For paper, add --unencrypted
        #[arg(long)]
        words: bool,
    },
    /// Make a seed file from a backup: encrypted, hex or 24 words
    Restore {
        /// The backup, or - for standard input
        backup: PathBuf,
        /// Read the backup's passphrase from this file
        #[arg(long, value_name = "FILE")]
        passphrase_file: Option<PathBuf>,
        /// An age identity file that opens the backup
        #[arg(long, value_name = "FILE")]
        identity: Vec<PathBuf>,
        /// Refuse a backup of any account but this one
        #[arg(long, value_name = "KEY")]
        account: Option<PublicKey>,
        #[command(flatten)]
        to: Destination,
    },
    /// Show the public keys and addresses that a seed derives
    Inspect(inspect::Inspect),
}

#[derive(clap::Args)]
pub struct Destination {
    /// The file to create. It must not exist
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    lock: LockArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::New { to } => {
            let mut secret = Secret::default();
            getrandom::fill(secret.as_mut()).context("the system gave no randomness")?;
            let principal = PrincipalSeed(secret);
            to.write(&principal, &seed::to_hex(&principal))?;
        }
        Command::Backup { key, to, words } => {
            files::ensure_absent(&to.out)?;
            let principal = key.unlock()?;
            to.write(&principal, &if words { seed::to_words(&principal) } else { seed::to_hex(&principal) })?;
        }
        Command::Restore { backup, passphrase_file, identity, account, to } => {
            files::ensure_absent(&to.out)?;
            let principal = KeySettings { file: backup, passphrase_file, identities: identity }.unlock()?;
            let found = principal.account().public();
            ensure!(
                account.is_none_or(|wanted| wanted == found),
                "this is a backup of another account, {found}"
            );
            to.write(&principal, &seed::to_hex(&principal))?;
        }
        Command::Inspect(inspect) => inspect.run()?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Destination {
    fn write(&self, principal: &PrincipalSeed, spelling: &str) -> Result<()> {
        files::ensure_absent(&self.out)?;
        let lock = self.lock.resolve()?;
        lock.create(&self.out, spelling)?;
        let report = json!({
            "file": self.out.display().to_string(),
            "protection": lock.name(),
            "account": principal.account().public(),
        });
        Ok(terminal::print_report(&report, self.json)?)
    }
}
