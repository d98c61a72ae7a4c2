//! A development network moved onto the layout of a real one: several court nodes behind a balancer, on a
//! primary with a synchronous standby, and every path a [`Link`]. The runbooks' tests and the fault campaign share it.

mod link;
mod pair;
mod traffic;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use assize_client::replica::{GetStatus, ReplicaClient};
use assize_client::{Client, now};
use assize_devnet::{Launch, Network, Postgres, Process, eventually, free_port};
use futures::future::try_join_all;

pub use link::{Condition, Link, plain_http, url_of};
pub use pair::Pair;
pub use traffic::{CosignedLog, Held, Traffic, donation};

pub const COURT_DATABASE: &str = "court";

pub struct CourtNode {
    pub process: Process,
    /// Reaches this node alone.
    pub client: Client,
    pub port: u16,
    pub to_database: Link,
}

pub struct ReplicaHost {
    pub process: Process,
    /// Goes round `inbound`.
    pub client: ReplicaClient,
    pub port: u16,
    /// Listens at the replica's address in the genesis.
    pub inbound: Link,
    pub to_court: Link,
    pub to_chain: Link,
}

/// The fields are in the order in which they stop.
pub struct Rig {
    pub nodes: Vec<CourtNode>,
    pub replicas: Vec<ReplicaHost>,
    /// Listens at the network's `court_url`.
    pub balancer: Link,
    pub court_to_chain: Link,
    pub database: Pair,
    /// Holds a database for each replica.
    pub replica_database: Postgres,
}

fn port_of(url: &str) -> Result<u16> {
    reqwest::Url::parse(url)?.port().context("the URL names no port")
}

/// Copies the settings `from`, changed by `edit`, to the file `to`. Both are in the network's folder.
pub fn edit_settings(
    network: &Network,
    from: &str,
    to: &str,
    edit: impl FnOnce(&mut toml::Value),
) -> Result<PathBuf> {
    let mut settings = toml::from_str(&fs::read_to_string(network.folder().join(from))?)?;
    edit(&mut settings);
    let path = network.folder().join(to);
    fs::write(&path, toml::to_string(&settings)?)?;
    Ok(path)
}

/// SIGTERM, which must end in a clean exit, and a new start.
pub async fn restart_gracefully(process: &mut Process) -> Result<()> {
    process.terminate()?;
    process.wait_for_success().await?;
    process.restart()
}

impl Rig {
    /// Stops the network's own court and replicas, and carries on from their databases. `adjust` gets
    /// each server's launch and name, which is `node-N` or `replica-N`.
    pub async fn take_over(
        network: &mut Network,
        program: &Path,
        node_count: usize,
        adjust: impl Fn(Launch, &str) -> Launch,
    ) -> Result<Self> {
        let (database, replica_database) = tokio::try_join!(Pair::start(), Postgres::start())?;
        network.replicas.clear();
        network.court.kill()?;
        let network = &*network;
        let carry_over = async |name: &str, to: &Postgres| {
            let file = network.folder().join(format!("{name}.dump"));
            network.postgres.dump(name, &file).await?;
            to.restore(name, &file).await
        };
        let launch = |role: &str, name: &str, config: PathBuf| {
            let launch = Launch::new(program, network.folder().join(format!("{name}.log")));
            adjust(launch.args([role, "serve", "--config"]).arg(config), name).spawn()
        };
        let (court_port, chain_port) = (port_of(&network.court_url)?, port_of(network.anvil.url())?);

        let replicas = network.client.replicas();
        let replicas = try_join_all(replicas.iter().enumerate().map(async |(number, public)| {
            let (name, held, port) = (format!("replica-{number}"), format!("replica_{number}"), free_port()?);
            carry_over(&held, &replica_database).await?;
            let (to_court, to_chain) = (Link::to(court_port).await?, Link::to(chain_port).await?);
            let file = format!("{name}.toml");
            let config = edit_settings(network, &file, &file, |settings| {
                settings["listen"] = format!("127.0.0.1:{port}").into();
                settings["database_url"] = replica_database.url(&held).into();
                settings["court_url"] = to_court.url().into();
                settings["vault_node"] = to_chain.url().into();
                settings["beacon_node"] = to_chain.url().into();
            })?;
            let client = network.client.replica_connections().at(&url_of(port).as_str().into());
            let inbound = Link::between(port_of(public.url())?, port).await?;
            let process = launch("replica", &name, config)?;
            anyhow::Ok(ReplicaHost { process, client, port, inbound, to_court, to_chain })
        }))
        .await?;

        carry_over(COURT_DATABASE, &database.primary).await?;
        let (court_to_chain, mut nodes) = (Link::to(chain_port).await?, Vec::new());
        for name in (0..node_count).map(|number| format!("node-{number}")) {
            let (port, to_database) = (free_port()?, Link::to(database.primary.port()).await?);
            let config = edit_settings(network, "court.toml", &format!("{name}.toml"), |settings| {
                settings["listen"] = format!("127.0.0.1:{port}").into();
                settings["database_url"] =
                    format!("postgres://postgres@127.0.0.1:{}/{COURT_DATABASE}", to_database.port()).into();
                settings["rails"]["evm"][0]["url"] = court_to_chain.url().into();
            })?;
            let client = Client::with_genesis(&url_of(port), network.client.genesis().clone())?;
            nodes.push(CourtNode { process: launch("court", &name, config)?, client, port, to_database });
        }
        let balancer = Link::balancer(court_port, nodes.iter().map(|node| node.port).collect()).await?;
        let mut rig = Self { nodes, replicas, balancer, court_to_chain, database, replica_database };
        try_join_all(rig.nodes.iter_mut().map(CourtNode::wait_until_ready)).await?;
        rig.wait_for_replicas(0).await?;
        let (client, moved_at) = (&network.client, now());
        let is_fresh = async || Ok(client.overlay().await?.filter(|overlay| overlay.body().time >= moved_at));
        eventually("the replicas to cosign again", is_fresh).await?;
        Ok(rig)
    }

    /// Promotes the standby, gives it a standby of its own, and moves the nodes' database address to it.
    pub async fn fail_over(&mut self) -> Result<()> {
        self.database.promote().await?;
        self.database.add_standby().await?;
        self.nodes.iter().for_each(|node| node.to_database.redirect(self.database.primary.port()));
        Ok(())
    }

    /// Waits until every replica objects to nothing and has `size` entries cosigned.
    pub async fn wait_for_replicas(&mut self, size: u64) -> Result<()> {
        try_join_all(self.replicas.iter_mut().map(|replica| replica.wait_until_at(size))).await.map(drop)
    }
}

impl CourtNode {
    pub async fn wait_until_ready(&mut self) -> Result<()> {
        let url = format!("{}/ready", url_of(self.port));
        let http = plain_http()?;
        self.process.wait_until_ready(async || Ok(http.get(&url).send().await?.error_for_status()?)).await?;
        Ok(())
    }
}

impl ReplicaHost {
    pub async fn wait_until_at(&mut self, size: u64) -> Result<()> {
        let has_followed = async || {
            // Asked any more often, it would spend its time answering.
            tokio::time::sleep(std::time::Duration::from_millis(150)).await;
            let status = self.client.call(&GetStatus {}).await?;
            anyhow::ensure!(status.cosigned_size >= size && status.objection.is_none(), "{status:?}");
            Ok(())
        };
        self.process.wait_until_ready(has_followed).await
    }
}
