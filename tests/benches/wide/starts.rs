//! The start-up of each server, and the commands that start a whole network.

use anyhow::{Context, Result, ensure};
use assize_client::replica::GetStatus;
use assize_mint::operator::MintClient;
use assize_tests::restart::{answers, start_ms};
use tokio::process::Command;

use crate::{Bench, SAMPLES};

/// The most members that each of the two commands takes.
const DEV_POOL: usize = 1_000;
const DEMO_POOL: usize = 200;

impl Bench {
    pub async fn servers(&mut self) -> Result<()> {
        let client = self.scene.network.client.clone();
        let (replica, mint) = (&client.replicas()[0], MintClient::new(&client.lineage().current().mint.url)?);
        let ready = reqwest::Client::new().get(format!("{}/ready", self.scene.network.court_url));
        let (ready, status) = (answers(ready), async || Ok(replica.call(&GetStatus {}).await?));
        for _ in 0..SAMPLES {
            let network = &mut self.scene.network;
            let figures = [
                ("replica", start_ms(&mut network.replicas[0], &status).await?),
                ("mint", start_ms(&mut network.mint, async || Ok(mint.terms().await?)).await?),
                ("court", start_ms(&mut network.court, &ready).await?),
            ];
            for (server, ms) in figures {
                self.note(&format!("assize {server} serve, until it answers"), ms);
            }
        }
        Ok(())
    }

    /// Each with as many of `members` as it takes.
    pub async fn networks(&self, members: usize) -> Result<()> {
        let who = &self.scene.buyer;
        let (_, dev) = self.start(who, "dev", &format!("--json --pool {}", members.min(DEV_POOL))).await?;
        // SIGKILL would leave its folders behind.
        let stop =
            Command::new("kill").arg(dev.id().context("`dev` has ended")?.to_string()).status().await?;
        // It stops only once it has printed every key, which is more than a pipe holds.
        let ended = dev.wait_with_output().await?.status;
        ensure!(stop.success() && ended.code() == Some(143), "`dev` did not stop cleanly");
        for demo in ["demo", "demo --rail monero"] {
            self.run(who, demo, &format!("--json --pool {}", members.min(DEMO_POOL))).await?;
        }
        Ok(())
    }
}
