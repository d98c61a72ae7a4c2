//! Encrypts a secret with age.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use age::armor::{ArmoredWriter, Format};
use age::cli_common::{StdinGuard, read_recipients};
use age::secrecy::ExposeSecret;
use anyhow::{Result, ensure};

use super::unlock::{age_error, ask_passphrase, file_names, read_passphrase};
use crate::files;

/// scrypt's log2(N), which takes 256 MiB. Left to time itself, age picks less on a busy machine.
const WORK_FACTOR: u8 = 18;

/// How to protect a new secret file. With no flag, the terminal asks for a passphrase.
#[derive(clap::Args)]
pub struct LockArgs {
    /// Encrypt to the passphrase in this file, instead of asking for one
    #[arg(long, value_name = "FILE", conflicts_with_all = ["recipient", "recipients_file"])]
    new_passphrase_file: Option<PathBuf>,
    /// Encrypt to this age recipient, which may be a plugin's hardware key. Repeat it for more
    #[arg(long)]
    recipient: Vec<String>,
    /// Encrypt to every age recipient in this file
    #[arg(long, value_name = "FILE")]
    recipients_file: Vec<PathBuf>,
    /// Write the secret in the clear, readable by its owner only: for servers and development networks
    #[arg(long, conflicts_with_all = ["new_passphrase_file", "recipient", "recipients_file"])]
    unencrypted: bool,
}

pub enum Lock {
    Passphrase(age::scrypt::Recipient),
    Recipients(Vec<Box<dyn age::Recipient + Send>>),
    Unencrypted,
}

impl LockArgs {
    pub fn resolve(&self) -> Result<Lock> {
        if self.unencrypted {
            return Ok(Lock::Unencrypted);
        }
        if !self.recipient.is_empty() || !self.recipients_file.is_empty() {
            return Lock::to_recipients(&self.recipient, &self.recipients_file);
        }
        let passphrase = match &self.new_passphrase_file {
            Some(file) => read_passphrase(file)?,
            None => {
                let otherwise = "give --new-passphrase-file, --recipient or --unencrypted";
                let first = ask_passphrase("New passphrase: ", otherwise)?;
                let second = ask_passphrase("The same again: ", otherwise)?;
                ensure!(first.expose_secret() == second.expose_secret(), "the two passphrases differ");
                first
            }
        };
        let mut recipient = age::scrypt::Recipient::new(passphrase);
        recipient.set_work_factor(WORK_FACTOR);
        Ok(Lock::Passphrase(recipient))
    }
}

impl Lock {
    pub fn to_recipients(recipients: &[String], lists: &[PathBuf]) -> Result<Self> {
        let recipients: Vec<_> = recipients.iter().map(|text| text.trim().to_owned()).collect();
        // The library's error would quote it.
        let is_identity = |text: &String| text.to_ascii_uppercase().starts_with("AGE-");
        ensure!(
            !recipients.iter().any(is_identity),
            "that is a secret age identity: give its recipient, age1..."
        );
        let found =
            read_recipients(recipients, file_names(lists)?, Vec::new(), None, &mut StdinGuard::new(false));
        let found = found.map_err(age_error)?;
        ensure!(!found.is_empty(), "the recipients file lists no recipient");
        Ok(Self::Recipients(found))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Passphrase(_) => "passphrase",
            Self::Recipients(_) => "recipients",
            Self::Unencrypted => "unencrypted",
        }
    }

    /// Creates the file with mode 0600, and never overwrites. `age --decrypt` gives `secret` back.
    pub fn create(&self, path: &Path, secret: &str) -> Result<()> {
        let recipients: Vec<&dyn age::Recipient> = match self {
            Self::Passphrase(recipient) => vec![recipient],
            Self::Recipients(recipients) => recipients.iter().map(|recipient| &**recipient as _).collect(),
            Self::Unencrypted => return files::create_secret(path, secret),
        };
        let encryptor = age::Encryptor::with_recipients(recipients.into_iter()).map_err(age_error)?;
        let mut writer =
            encryptor.wrap_output(ArmoredWriter::wrap_output(Vec::new(), Format::AsciiArmor)?)?;
        writeln!(writer, "{secret}")?;
        files::create_secret(path, String::from_utf8(writer.finish()?.finish()?)?.trim_end())
    }
}
