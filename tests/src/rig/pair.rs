//! The court's PostgreSQL: a primary and its synchronous standby.

use anyhow::{Result, ensure};
use assize_devnet::{Postgres, eventually};

use super::Link;

pub struct Pair {
    pub standby: Postgres,
    /// From the standby to the primary.
    pub replication: Link,
    pub primary: Postgres,
}

impl Pair {
    pub async fn start() -> Result<Self> {
        let primary = Postgres::start().await?;
        // The standby copies these with the rest, so they hold after a failover too.
        primary.set("wal_keep_size", "256MB").await?;
        primary.set("wal_retrieve_retry_interval", "200ms").await?;
        primary.set("synchronous_standby_names", "standby").await?;
        let replication = Link::to(primary.port()).await?;
        let pair = Self { standby: Postgres::start_standby(replication.port()).await?, replication, primary };
        pair.wait_until_synchronous().await?;
        Ok(pair)
    }

    pub async fn wait_until_synchronous(&self) -> Result<()> {
        let state = "SELECT sync_state FROM pg_stat_replication WHERE application_name = 'standby'";
        let is_sync = async || Ok((self.primary.query("postgres", state).await? == "sync").then_some(()));
        eventually("a synchronous standby", is_sync).await
    }

    /// Kills the primary if it runs, and promotes the standby, whose commits then wait for [`Self::add_standby`].
    pub async fn promote(&mut self) -> Result<()> {
        self.primary.kill()?;
        // Whatever the link still holds is lost with the primary.
        self.replication.set(super::Condition::Closed);
        ensure!(self.standby.query("postgres", "SELECT pg_promote()").await? == "t", "it was not promoted");
        std::mem::swap(&mut self.primary, &mut self.standby);
        Ok(())
    }

    pub async fn add_standby(&mut self) -> Result<()> {
        self.replication.redirect(self.primary.port());
        self.standby = Postgres::start_standby(self.replication.port()).await?;
        self.wait_until_synchronous().await
    }
}
