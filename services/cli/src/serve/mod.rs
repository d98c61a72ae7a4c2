//! `assize court` and `assize replica`.

pub mod doctor;
mod logging;
mod monitoring;
mod settings;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use assize_client::Client;
use assize_court::genesis::Genesis;
use assize_court::secrets::{CourtSecrets, ReplicaSecrets};
use assize_limits::Site;
use assize_node::Court;
use assize_rails::{EvmNode, Rails};
use assize_replica::Replica;
use assize_store::{Appender, Store};
use assize_wire::{Wire, parse_hex};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::task::JoinSet;

use self::logging::LogFormat;
use self::monitoring::Server;
use self::settings::{CourtSettings, ReplicaSettings};
use crate::{files, terminal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run until stopped. ASSIZE_LOG sets what is logged, such as `debug`
    Serve {
        /// The settings, in TOML. Paths in it start from its own folder
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Work out the state again from the log in the database. Stop the server first
    Rebuild {
        /// The server's settings
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

/// Starts logging, reads the settings, and moves to their folder.
pub fn prepare<T: DeserializeOwned>(config: &Path) -> Result<T> {
    LogFormat::Text.start();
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

/// Where this machine reaches a server that listens on `address`.
fn own_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    format!("http://{address}")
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

async fn rebuild(
    database_url: &str,
    genesis: &Path,
    appender: fn(&Store) -> Appender,
    json: bool,
) -> Result<ExitCode> {
    let genesis = read_genesis(genesis)?;
    let store = Store::open(database_url, &genesis).await?;
    let mut appender = appender(&store);
    let batch = appender.rebuild(&genesis, u64::MAX).await?;
    // The batch holds the head's lock, so this is the head from which it started.
    let (before, after) = (store.head().await?.checkpoint, batch.checkpoint());
    ensure!(after == before, "the stored entries do not give the stored head, so nothing was changed");
    batch.commit().await?;
    terminal::print_report(&json!({ "size": after.size, "root": after.root }), json)?;
    Ok(ExitCode::SUCCESS)
}

#[tokio::main]
pub async fn court(command: Command) -> Result<ExitCode> {
    let (Command::Serve { config } | Command::Rebuild { config, .. }) = &command;
    let CourtSettings { listen, database_url, genesis, log_format, proxies, keys, secret, rails } =
        CourtSettings::load(config)?;
    log_format.start();
    if let Command::Rebuild { json, .. } = command {
        return rebuild(&database_url, &genesis, |store| store.appender().without_shares(), json).await;
    }
    let setup = assize_node::Setup {
        database_url,
        genesis: read_fit_genesis(&genesis)?,
        keys: keys.iter().map(|key| Ok(CourtSecrets::from_seed(&key.unlock()?.0))).collect::<Result<_>>()?,
        secret: secret.unlock()?.0,
        rails: Rails::final_only(&rails)?,
    };
    let (court, tasks) = Court::start(setup).await?;
    tracing::info!(network = %court.store().network(), %listen, "the court is serving");
    // The docket reads this node's own API, as any client would.
    let listener = bind(listen)?;
    let own = Client::with_genesis(&own_url(listener.local_addr()?), court.genesis().clone())?;
    let (docket, monitored) = (assize_console::public_docket(own), Server::Court(court.clone()));
    let routes = move |config: &mut actix_web::web::ServiceConfig| {
        monitored.routes(config);
        docket(config);
    };
    until_stopped(assize_graphql::serve(court, Site { listener, proxies, more: Arc::new(routes) })?, tasks)
        .await
}

#[tokio::main]
pub async fn replica(command: Command) -> Result<ExitCode> {
    let (Command::Serve { config } | Command::Rebuild { config, .. }) = &command;
    let ReplicaSettings {
        listen,
        database_url,
        genesis,
        log_format,
        proxies,
        key,
        court_url,
        vault_node,
        beacon_node,
    } = ReplicaSettings::load(config)?;
    log_format.start();
    if let Command::Rebuild { json, .. } = command {
        return rebuild(&database_url, &genesis, Store::appender, json).await;
    }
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
    let monitored = Server::Replica(replica.clone());
    let site =
        Site { listener: bind(listen)?, proxies, more: Arc::new(move |config| monitored.routes(config)) };
    until_stopped(assize_replica::serve(replica, site)?, tasks).await
}
