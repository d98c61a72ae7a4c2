//! `assize court serve` and `assize replica serve`.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use assize_client::Client;
use assize_court::genesis::Genesis;
use assize_court::secrets::{CourtSecrets, ReplicaSecrets};
use assize_node::Court;
use assize_rails::{EvmNode, NodeUrl, Rails, RailsSettings};
use assize_replica::Replica;
use assize_wire::{Wire, parse_hex};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;
use tracing_subscriber::EnvFilter;

use crate::files;
use crate::key::KeySettings;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run until stopped. ASSIZE_LOG sets what is logged, such as `debug`
    Serve {
        /// The settings, in TOML. Paths in it start from its own folder
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CourtSettings {
    listen: SocketAddr,
    database_url: String,
    genesis: PathBuf,
    keys: Vec<KeySettings>,
    secret: KeySettings,
    rails: RailsSettings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReplicaSettings {
    listen: SocketAddr,
    database_url: String,
    genesis: PathBuf,
    key: KeySettings,
    court_url: String,
    vault_node: NodeUrl,
    beacon_node: NodeUrl,
}

/// Starts logging, reads the settings, and moves to their folder.
pub fn prepare<T: DeserializeOwned>(config: &Path) -> Result<T> {
    let filter =
        EnvFilter::try_from_env("ASSIZE_LOG").unwrap_or_else(|_| "info,sqlx=warn,actix_server=warn".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .init();
    let settings = files::read_toml(config)?;
    std::env::set_current_dir(config.with_file_name("."))?;
    Ok(settings)
}

pub fn read_genesis(path: &Path) -> Result<Genesis> {
    let name = || format!("{} is not a genesis in hex", path.display());
    Genesis::decode(&parse_hex(&files::read_text(path)?).with_context(name)?).with_context(name)
}

fn read_fit_genesis(path: &Path) -> Result<Genesis> {
    let genesis = read_genesis(path)?;
    crate::genesis::refuse_development_on_real_chain(&genesis)?;
    Ok(genesis)
}

fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))
}

/// The tasks never end by themselves, so one that does has panicked, and a restart is the cure.
async fn until_stopped(
    server: impl Future<Output = std::io::Result<()>>,
    mut tasks: JoinSet<()>,
) -> Result<ExitCode> {
    tokio::select! {
        served = server => Ok(served.map(|()| ExitCode::SUCCESS)?),
        ended = tasks.join_next() => bail!("a background task ended: {ended:?}"),
    }
}

#[tokio::main]
pub async fn court(Command::Serve { config }: Command) -> Result<ExitCode> {
    let CourtSettings { listen, database_url, genesis, keys, secret, rails } = prepare(&config)?;
    let setup = assize_node::Setup {
        database_url,
        genesis: read_fit_genesis(&genesis)?,
        keys: keys.iter().map(|key| Ok(CourtSecrets::from_seed(&key.unlock()?.0))).collect::<Result<_>>()?,
        secret: secret.unlock()?.0,
        rails: Rails::for_court(&rails)?,
    };
    let (court, tasks) = Court::start(setup).await?;
    tracing::info!(network = %court.store().network(), %listen, "the court is serving");
    // The docket reads this node's own API, as any client would.
    let listener = bind(listen)?;
    let mut own = listener.local_addr()?;
    if own.ip().is_unspecified() {
        own.set_ip(if own.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let docket = assize_console::public_docket(Client::with_genesis(
        &format!("http://{own}"),
        court.genesis().clone(),
    )?);
    until_stopped(assize_graphql::serve(court, listener, docket)?, tasks).await
}

#[tokio::main]
pub async fn replica(Command::Serve { config }: Command) -> Result<ExitCode> {
    let ReplicaSettings { listen, database_url, genesis, key, court_url, vault_node, beacon_node } =
        prepare(&config)?;
    let genesis = read_fit_genesis(&genesis)?;
    let network = genesis.network();
    let setup = assize_replica::Setup {
        database_url,
        court_url,
        secrets: ReplicaSecrets::from_seed(&key.unlock()?.0),
        vault_node: EvmNode::new(&vault_node, genesis.charter.vault.chain_id)?,
        beacon_node: EvmNode::new(&beacon_node, genesis.charter.beacon_chain_id)?,
        genesis,
    };
    let (replica, tasks) = Replica::start(setup).await?;
    tracing::info!(%network, %listen, "the replica is serving");
    until_stopped(assize_replica::serve(replica, bind(listen)?)?, tasks).await
}
