//! An outsider who keeps every overlay that it sees a quorum's signatures on.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::Result;
use assize_client::Client;
use assize_client::replica::{GetOverlay, ReplicaClient};
use assize_protocol::overlay::Checkpoint;
use assize_tests::rig::Rig;
use futures::future::join_all;
use tokio::time::sleep;

const PAUSE: Duration = Duration::from_millis(500);

pub struct Witness {
    client: Client,
    /// No fault of a link hides a replica from it.
    replicas: Vec<ReplicaClient>,
    /// In the order in which they were first seen.
    pub seen: RefCell<Vec<(Checkpoint, Instant)>>,
}

impl Witness {
    pub fn new(client: &Client, rig: &Rig) -> Self {
        let replicas = rig.replicas.iter().map(|host| host.client.clone()).collect();
        Self { client: client.clone(), replicas, seen: RefCell::default() }
    }

    async fn ask(&self, replica: &ReplicaClient) {
        let Ok(Some(overlay)) = replica.call(&GetOverlay {}).await else { return };
        let (checkpoint, mut seen) = (overlay.body().checkpoint, self.seen.borrow_mut());
        let is_new = seen.iter().rev().all(|(old, _)| *old != checkpoint);
        if is_new && self.client.lineage().check_overlay(&overlay).is_ok() {
            seen.push((checkpoint, Instant::now()));
        }
    }

    pub async fn look(&self) {
        join_all(self.replicas.iter().map(|replica| self.ask(replica))).await;
    }

    /// Never ends.
    pub async fn watch(&self) -> Result<()> {
        let watch = async |replica| {
            loop {
                self.ask(replica).await;
                sleep(PAUSE).await;
            }
        };
        join_all(self.replicas.iter().map(watch)).await;
        Ok(())
    }

    pub fn cosigned_size(&self) -> u64 {
        self.seen.borrow().iter().map(|(checkpoint, _)| checkpoint.size).max().unwrap_or(1)
    }
}
