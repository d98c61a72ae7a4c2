//! Making the mint's key before witnesses.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use assize_credential::ceremony::{Ceremony, Record};
use assize_wire::{Hash, PublicKey, Text};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::files;
use crate::key::{KeyArgs, LockArgs};
use crate::terminal::{self, Consent};

#[derive(clap::Args)]
pub struct Hold {
    /// The private key's file. It must not exist
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The public record's file. It must not exist
    #[arg(long, value_name = "FILE")]
    record: PathBuf,
    /// For the record: where, on what machine and before whom
    #[arg(long, default_value = "")]
    note: Text,
    #[command(flatten)]
    lock: LockArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Witness {
    /// The record, to which the signature is added
    record: PathBuf,
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    consent: Consent,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct Check {
    record: PathBuf,
    /// The account key of a witness who must have signed. Repeat it for more
    #[arg(long, value_name = "KEY", required = true)]
    witness: Vec<PublicKey>,
    /// Also check that this is the key file that the ceremony wrote. It is not decrypted
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Hold {
    pub fn run(self) -> Result<()> {
        ensure!(self.out != self.record, "the key and the record need a file each");
        for path in [&self.out, &self.record] {
            files::ensure_absent(path)?;
            ensure!(path.with_file_name(".").is_dir(), "the folder of {} does not exist", path.display());
        }
        let lock = self.lock.resolve()?;
        let secret = assize_mint::server::generate_key()?;
        lock.create(&self.out, secret.to_pem().trim_end())?;
        let ceremony = Ceremony {
            key: secret.public().clone(),
            time: SystemTime::UNIX_EPOCH.elapsed()?.as_secs(),
            software: concat!("assize ", env!("CARGO_PKG_VERSION")).into(),
            note: self.note,
            protection: lock.name().into(),
            key_file_sha256: sha256(&self.out)?,
        };
        let record = Record { ceremony, witnesses: Default::default() };
        files::create_secret(&self.record, &format!("{:#}", json!(record)))?;
        print(&record, self.json)
    }
}

impl Witness {
    pub fn run(self) -> Result<()> {
        let mut record: Record = files::read_json(&self.record)?;
        record.check(&[])?;
        let Ceremony { key, time, software, note, protection, key_file_sha256 } = &record.ceremony;
        self.consent.confirm(format_args!(
            "Attest that you watched {software} make the key {} at {}, and store it ({protection}) in a file with SHA-256 {key_file_sha256}. The note reads: {note}",
            key.fingerprint(),
            jiff::Timestamp::from_second((*time).try_into()?)?,
        ))?;
        let witness = self.key.unlock()?.account();
        files::update_json(&self.record, |stored| {
            // Another witness may have signed while this one was reading.
            let stored: Record = serde_json::from_value(stored.context("it is gone")?)?;
            ensure!(stored.ceremony == record.ceremony, "it changed while you were reading it");
            record = stored;
            record.witness(&witness);
            Ok(json!(record))
        })?;
        print(&record, self.json)
    }
}

impl Check {
    pub fn run(self) -> Result<()> {
        let record: Record = files::read_json(&self.record)?;
        record.check(&self.witness)?;
        if let Some(file) = &self.key_file {
            let matches = sha256(file)? == record.ceremony.key_file_sha256;
            ensure!(matches, "{} is not the file that the ceremony wrote", file.display());
        }
        print(&record, self.json)
    }
}

fn sha256(file: &Path) -> Result<Hash> {
    Ok(Hash(Sha256::digest(zeroize::Zeroizing::new(files::read(file)?)).into()))
}

fn print(record: &Record, json: bool) -> Result<()> {
    let mut report = json!(record.ceremony);
    report["bits"] = record.ceremony.key.bits().into();
    report["fingerprint"] = json!(record.ceremony.key.fingerprint());
    report["witnesses"] = json!(record.witnesses.keys().collect::<Vec<_>>());
    Ok(terminal::print_report(&report, json)?)
}
