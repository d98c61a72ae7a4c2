//! Runs the mint from a settings file.

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::Path,
};

use anyhow::{Context, Result};
use assize_credential::{Fee, MintSecret};
use assize_limits::{Proxies, Site};
use assize_mint::server::{Mint, MintSettings};
use assize_protocol::NetworkId;
use assize_rails::RailsSettings;
use serde::Deserialize;

use crate::{files, key::KeySettings, terminal};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub network: NetworkId,
    #[serde(default = "loopback")]
    pub listen: SocketAddr,
    #[serde(default)]
    pub proxies: Proxies,
    pub database_url: String,
    /// The file that the ceremony wrote.
    pub key: KeySettings,
    pub fees: Vec<Fee>,
    pub rails: RailsSettings,
}

fn loopback() -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 7410).into()
}

pub fn run(path: &Path) -> Result<()> {
    let Config { network, listen, proxies, database_url, key, fees, rails } = files::read_toml(path)?;
    let key = key.beside(path);
    let secret = MintSecret::from_pem(&key.read_secret()?).with_context(|| key.file.display().to_string())?;
    let fingerprint = secret.public().fingerprint();
    // At this level no library logs a node's URL or a transaction.
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(std::io::stderr).init();

    tokio::runtime::Runtime::new()?.block_on(async {
        let mint = Mint::open(MintSettings { network, database_url, fees, rails }, secret).await?;
        let listener = TcpListener::bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
        terminal::print_line(format_args!(
            "mint {fingerprint} listens on http://{}",
            listener.local_addr()?
        ))?;
        Ok(mint.serve(Site::new(listener, proxies))?.await?)
    })
}
