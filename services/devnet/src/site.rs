//! The settings files of a development network's programs, and their launch.

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::Result;
use assize_court::genesis::Genesis;
use assize_credential::MintSecret;
use assize_rails::{EvmSettings, MoneroSettings, RailsSettings};
use assize_wire::{Bytes, Text};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Cast, Launch, Person, Process, free_port};

/// Where a network's programs get their settings.
pub(crate) struct Site {
    pub program: PathBuf,
    pub chain: EvmSettings,
    pub monero: Option<MoneroSettings>,
    pub replica_urls: Vec<Text>,
    pub folder: TempDir,
}

impl Site {
    pub fn write(&self, name: &str, text: impl std::fmt::Display) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        writeln!(
            fs::File::options().create(true).write(true).truncate(true).mode(0o600).open(&path)?,
            "{text}"
        )?;
        Ok(path)
    }

    pub fn key_file(&self, name: &str, person: &Person) -> Result<PathBuf> {
        self.write(&format!("{name}.key"), Bytes(person.seed.0.to_vec()))
    }

    fn launch(&self, role: &str, name: &str, settings: &Value) -> Result<Process> {
        let config = self.write(&format!("{name}.toml"), toml::to_string(settings)?)?;
        Launch::new(&self.program, self.folder.path().join(format!("{name}.log")))
            .args([role, "serve", "--config"])
            .arg(config)
            .spawn()
    }

    pub fn court(&self, cast: &Cast, name: &str, url: &str, database_url: &str) -> Result<Process> {
        let key = |role: &str, number| {
            Ok(json!({ "file": self.key_file(&format!("{role}-{number}"), &cast.person(role, number))? }))
        };
        let keys: Result<Vec<_>> = (0..2).map(|number| key("court", number)).collect();
        let rails = RailsSettings { evm: vec![self.chain.clone()], monero: self.monero.clone() };
        self.launch("court", name, &json!({
            "listen": url.trim_start_matches("http://"), "database_url": database_url, "genesis": "genesis.hex",
            "keys": keys?, "secret": key("court-secret", 0)?, "rails": toml::Value::try_from(rails)?,
        }))
    }

    pub fn mint(&self, genesis: &Genesis, secret: &MintSecret, database_url: &str) -> Result<Process> {
        let (mint, rails) =
            (&genesis.authorities.mint, RailsSettings { evm: vec![self.chain.clone()], monero: None });
        self.launch("mint", "mint", &json!({
            "network": genesis.network(), "listen": mint.url.trim_start_matches("http://"), "database_url": database_url,
            "key": { "file": self.write("mint.key", secret.to_pem().as_str())? }, "fees": mint.fees,
            "rails": toml::Value::try_from(rails)?,
        }))
    }

    pub fn replica(
        &self,
        cast: &Cast,
        number: usize,
        court_url: &str,
        database_url: &str,
    ) -> Result<Process> {
        let name = format!("replica-{number}");
        self.launch("replica", &name, &json!({
            "listen": self.replica_urls[number].trim_start_matches("http://"), "database_url": database_url,
            "genesis": "genesis.hex", "key": { "file": self.key_file(&name, &cast.person("replica", number))? },
            "court_url": court_url, "vault_node": self.chain.url, "beacon_node": self.chain.url,
        }))
    }
}

pub(crate) fn loopback_url() -> Result<String> {
    Ok(format!("http://127.0.0.1:{}", free_port()?))
}
