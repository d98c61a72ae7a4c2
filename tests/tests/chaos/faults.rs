//! Striking and mending. Everything is done from outside, by signals, links and PostgreSQL's own programs.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use assize_devnet::{Network, Postgres, Process};
use assize_protocol::overlay::RegistryUpdate;
use assize_tests::rig::{COURT_DATABASE, Condition, Link, Rig};

use crate::chain::{Chain, DoomedBlock};
use crate::clocks::Clocks;
use crate::liar::Liar;
use crate::plan::{Database, Fault, Path, Server};
use crate::witness::Witness;

/// A restore, which may take with it the receipts that were asked for before its end and not cosigned.
pub struct Loss {
    pub ended: Instant,
    pub cosigned_size: u64,
}

pub struct Saboteur<'a> {
    pub rig: Rig,
    pub losses: Vec<Loss>,
    network: &'a Network,
    chain: &'a Chain<'a>,
    witness: &'a Witness,
    clocks: Clocks,
    stale_registry: RegistryUpdate,
    backup: PathBuf,
    liar: Option<Liar>,
    doomed_block: Option<DoomedBlock<'a>>,
}

impl<'a> Saboteur<'a> {
    pub async fn new(
        rig: Rig,
        network: &'a Network,
        chain: &'a Chain<'a>,
        witness: &'a Witness,
        clocks: Clocks,
    ) -> Result<Self> {
        let backup = network.folder().join("backup.dump");
        rig.database.primary.dump(COURT_DATABASE, &backup).await?;
        let call = assize_client::replica::GetRegistry { held: None };
        let stale_registry = rig.replicas[0].client.call(&call).await?.context("no registry")?;
        let (losses, liar, doomed_block) = (Vec::new(), None, None);
        Ok(Self { rig, losses, network, chain, witness, clocks, stale_registry, backup, liar, doomed_block })
    }

    pub async fn strike(&mut self, fault: Fault) -> Result<()> {
        match fault {
            Fault::Kill(server) => self.process(server).kill()?,
            Fault::KillDatabase(database) => self.database(database).kill()?,
            // Until the primary dies, a receipt given without the standby would be in no other place.
            Fault::Failover => {
                self.rig.database.replication.set(Condition::Silent);
                self.keep_from_court(0, Condition::Closed);
            }
            Fault::Restore { informed, .. } => self.keep_from_court(informed, Condition::Closed),
            Fault::Pause(server) => self.process(server).pause()?,
            Fault::Cut { path, silently: true } => self.set(path, Condition::Silent),
            Fault::Cut { path, silently: false } => self.set(path, Condition::Closed),
            Fault::Slow { path, millis } => self.set(path, Condition::Slow(Duration::from_millis(millis))),
            Fault::ChainDown { replicas } => self.set_chain_links(replicas, Condition::Closed),
            Fault::Reorg => self.doomed_block = Some(self.chain.mine_doomed_deposit().await?),
            Fault::Skew { server, seconds } => self.skew(server, seconds).await?,
            Fault::Lie { replica } => {
                let liar = Liar::start(self.network, replica, &self.stale_registry).await?;
                self.rig.replicas[replica].to_court.set(Condition::Closed);
                self.rig.replicas[replica].inbound.redirect(liar.port);
                self.liar = Some(liar);
            }
        }
        Ok(())
    }

    /// Does what an operator or a service manager would, and waits for no server of the network.
    pub async fn mend(&mut self, fault: Fault) -> Result<()> {
        match fault {
            Fault::Kill(server) => self.process(server).restart()?,
            Fault::KillDatabase(database) => self.database(database).restart().await?,
            Fault::Failover => {
                self.rig.fail_over().await?;
                self.keep_from_court(0, Condition::Open);
            }
            Fault::Restore { informed, restart_nodes } => {
                self.restore(restart_nodes).await?;
                self.keep_from_court(informed, Condition::Open);
            }
            Fault::Pause(server) => self.process(server).resume()?,
            Fault::Cut { path, .. } | Fault::Slow { path, .. } => self.set(path, Condition::Open),
            Fault::ChainDown { replicas } => self.set_chain_links(replicas, Condition::Open),
            Fault::Reorg => self.chain.reorganise(self.doomed_block.take().context("no block")?).await?,
            Fault::Skew { server, .. } => self.skew(server, 0).await?,
            Fault::Lie { replica } => {
                let host = &self.rig.replicas[replica];
                host.inbound.redirect(host.port);
                host.to_court.set(Condition::Open);
                self.liar = None;
            }
        }
        Ok(())
    }

    /// The backup is from before the restore before this one, or from before the first fault.
    async fn restore(&mut self, restart_nodes: bool) -> Result<()> {
        for node in &mut self.rig.nodes {
            node.to_database.set(Condition::Closed);
            if restart_nodes {
                node.process.kill()?;
            }
        }
        let (primary, next) = (&self.rig.database.primary, self.backup.with_extension("next"));
        primary.dump(COURT_DATABASE, &next).await?;
        primary.restore(COURT_DATABASE, &self.backup).await?;
        std::fs::rename(next, &self.backup)?;
        self.witness.look().await;
        self.losses.push(Loss { ended: Instant::now(), cosigned_size: self.witness.cosigned_size() });
        for node in &mut self.rig.nodes {
            node.to_database.set(Condition::Open);
            if restart_nodes {
                node.process.restart()?;
            }
        }
        Ok(())
    }

    fn process(&mut self, server: Server) -> &mut Process {
        match server {
            Server::Node(number) => &mut self.rig.nodes[number].process,
            Server::Replica(number) => &mut self.rig.replicas[number].process,
        }
    }

    pub fn processes(&mut self) -> impl Iterator<Item = &mut Process> {
        let Rig { nodes, replicas, .. } = &mut self.rig;
        nodes
            .iter_mut()
            .map(|node| &mut node.process)
            .chain(replicas.iter_mut().map(|host| &mut host.process))
    }

    fn database(&mut self, database: Database) -> &mut Postgres {
        match database {
            Database::Primary => &mut self.rig.database.primary,
            Database::Standby => &mut self.rig.database.standby,
            Database::OfReplicas => &mut self.rig.replica_database,
        }
    }

    async fn skew(&self, server: Server, seconds: i64) -> Result<()> {
        let (name, port) = match server {
            Server::Node(number) => (format!("node-{number}"), self.rig.nodes[number].port),
            Server::Replica(number) => (format!("replica-{number}"), self.rig.replicas[number].port),
        };
        self.clocks.skew(&name, port, seconds).await
    }

    fn set(&self, path: Path, condition: Condition) {
        let Rig { nodes, replicas, database, balancer, .. } = &self.rig;
        let links: &[&Link] = match path {
            Path::NodeToDatabase(node) => &[&nodes[node].to_database],
            Path::ReplicaToCourt(replica) => &[&replicas[replica].to_court],
            Path::AllOfReplica(replica) => &[&replicas[replica].to_court, &replicas[replica].inbound],
            Path::Replication => &[&database.replication],
            Path::Balancer => &[balancer],
        };
        links.iter().for_each(|link| link.set(condition));
    }

    fn keep_from_court(&self, first_replica: usize, condition: Condition) {
        self.rig.replicas[first_replica..].iter().for_each(|host| host.to_court.set(condition));
    }

    fn set_chain_links(&self, replicas: usize, condition: Condition) {
        let of_replicas = self.rig.replicas[..replicas].iter().map(|host| &host.to_chain);
        of_replicas.chain([&self.rig.court_to_chain]).for_each(|link| link.set(condition));
    }
}
