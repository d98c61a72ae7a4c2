//! The servers' settings, from a file and the environment.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use assize_limits::Proxies;
use assize_rails::{NodeUrl, RailsSettings};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::logging::LogFormat;
use crate::files;
use crate::key::KeySettings;

const SHARED_KEYS: [&str; 4] = ["listen", "database_url", "genesis", "log_format"];
const REPLICA_KEYS: [&str; 3] = ["court_url", "vault_node", "beacon_node"];
/// The `ASSIZE_` variables that are not settings.
const OTHER_VARIABLES: [&str; 7] = ["log", "court", "network", "key", "rails", "vectors", "seed"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CourtSettings {
    pub listen: SocketAddr,
    pub database_url: String,
    pub genesis: PathBuf,
    #[serde(default)]
    pub log_format: LogFormat,
    #[serde(default)]
    pub proxies: Proxies,
    pub keys: Vec<KeySettings>,
    pub secret: KeySettings,
    pub rails: RailsSettings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplicaSettings {
    pub listen: SocketAddr,
    pub database_url: String,
    pub genesis: PathBuf,
    #[serde(default)]
    pub log_format: LogFormat,
    #[serde(default)]
    pub proxies: Proxies,
    pub key: KeySettings,
    pub court_url: String,
    pub vault_node: NodeUrl,
    pub beacon_node: NodeUrl,
}

impl CourtSettings {
    pub fn load(config: &Path) -> Result<Self> {
        load(config, &[])
    }
}

impl ReplicaSettings {
    pub fn load(config: &Path) -> Result<Self> {
        load(config, &REPLICA_KEYS)
    }
}

/// Reads the settings and moves to their folder. The file wins over the environment, so that a variable
/// left in a shell cannot point a server at another's database.
fn load<T: DeserializeOwned>(config: &Path, own_keys: &[&str]) -> Result<T> {
    let mut table: toml::Table = files::read_toml(config)?;
    let written = table.len();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let Some(key) = name.strip_prefix("ASSIZE_").map(str::to_lowercase) else { continue };
        if !SHARED_KEYS.contains(&&*key) && !own_keys.contains(&&*key) {
            let is_known = OTHER_VARIABLES.contains(&&*key) || REPLICA_KEYS.contains(&&*key);
            ensure!(is_known, "the environment sets {name}, which is not a setting");
        } else if table.contains_key(&key) {
            eprintln!("warning: {name} is ignored, since the settings file has `{key}`");
        } else {
            table.insert(key, value.to_str().with_context(|| format!("{name} is not UTF-8"))?.into());
        }
    }
    // Only the file's own text can give an error its line.
    let settings = if table.len() == written {
        files::read_toml(config)?
    } else {
        table.try_into().map_err(|error| {
            anyhow!(
                "{} with the environment: {}",
                config.display(),
                error.to_string().trim().replace('\n', " ")
            )
        })?
    };
    std::env::set_current_dir(config.with_file_name("."))?;
    Ok(settings)
}
