//! Following the network's keys and its registry, from the court or from any replica.

use std::sync::Arc;

use assize_court::log::is_courts;
use assize_protocol::authorities::{Handover, Lineage};
use assize_protocol::overlay::{
    Checkpoint, EmergencyOverlay, OverlayError, Registry, RegistryCursor, RegistryUpdate,
};
use assize_protocol::snapshot::{AgentProof, SnapshotBody};
use assize_wire::{Bytes, Cosigned, PublicKey, Signed};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde_json::json;

use crate::replica::{Call, GetAgent, GetHandovers, GetRegistry, ReplicaClient, Replicas};
use crate::{Client, ClientError, Result, decode, now};

impl Client {
    /// The generations of keys verified so far.
    pub fn lineage(&self) -> Arc<Lineage> {
        self.0.lineage.read().expect("no holder of this lock panics").clone()
    }

    pub fn replica_connections(&self) -> Replicas {
        Replicas(self.0.court.http.clone())
    }

    pub fn replicas(&self) -> Vec<ReplicaClient> {
        self.replica_connections().of(self.lineage().current())
    }

    /// The answers of every replica to `call` and of the court to `court`, as they come.
    fn ask_all<'a, C: Call + Send + Sync + 'a>(
        &self,
        call: C,
        court: impl Future<Output = Result<C::Reply>> + Send + 'a,
    ) -> FuturesUnordered<BoxFuture<'a, Result<C::Reply>>> {
        let call = Arc::new(call);
        let ask = |replica: ReplicaClient| {
            let call = call.clone();
            async move { replica.call(&*call).await }.boxed()
        };
        self.replicas().into_iter().map(ask).chain([court.boxed()]).collect()
    }

    /// Verifies and keeps any handovers that follow the ones known. Gives whether there were any.
    pub fn learn_handovers(&self, handovers: &[Cosigned<Handover>]) -> bool {
        let mut held = self.0.lineage.write().expect("no holder of this lock panics");
        let mut lineage = Lineage::clone(&held);
        let learnt = handovers.iter().filter(|handover| lineage.extend(handover).is_ok()).count();
        *held = Arc::new(lineage);
        learnt > 0
    }

    /// The handovers after a generation, as the court has them and not yet verified.
    pub async fn handovers_from_court(&self, after: u32) -> Result<Vec<Cosigned<Handover>>> {
        let query = "query($after: Int!) { network { handovers(after: $after) } }";
        let handovers: Vec<Bytes> =
            self.graphql().get(query, json!({ "after": after }), "/network/handovers").await?;
        handovers.iter().map(|bytes| decode(bytes)).collect()
    }

    /// Asks the court for new handovers.
    pub async fn refresh_lineage(&self) -> Result<()> {
        self.learn_handovers(&self.handovers_from_court(self.lineage().generation()).await?);
        Ok(())
    }

    /// Checks a quorum's signatures, after looking for the handover if they are by unknown replicas.
    pub async fn check_overlay(&self, overlay: &Cosigned<EmergencyOverlay>) -> Result<()> {
        let after = self.lineage().generation();
        if overlay.body().generation > after {
            let mut answers = self.ask_all(GetHandovers { after }, self.handovers_from_court(after));
            while overlay.body().generation > self.lineage().generation()
                && let Some(answer) = answers.next().await
            {
                self.learn_handovers(&answer.unwrap_or_default());
            }
        }
        self.lineage().check_overlay(overlay).map_err(ClientError::untrustworthy)
    }

    /// Checks that the court's current key signed a checkpoint.
    pub async fn check_courts(&self, checkpoint: &Signed<Checkpoint>) -> Result<()> {
        if checkpoint.signer() != self.lineage().current().court.key {
            self.refresh_lineage().await?;
        }
        let lineage = self.lineage();
        let retired = (0..lineage.generation())
            .filter_map(|old| lineage.at(old))
            .any(|old| old.court.key == checkpoint.signer());
        match is_courts(checkpoint, &lineage) {
            true => Ok(()),
            false if retired => Err(ClientError::Unreachable(
                "the court still signs with a key that it has handed over".into(),
            )),
            false => Err(ClientError::untrustworthy("the court's key did not sign the checkpoint")),
        }
    }

    async fn update_from_court(&self, held: Option<RegistryCursor>) -> Result<Option<RegistryUpdate>> {
        let query = "query($held: RegistryCursor) { registry(held: $held) }";
        let held = held.map(|held| json!({ "snapshot": held.snapshot, "changes": held.changes }));
        self.graphql().canonical(query, json!({ "held": held }), "/registry").await
    }

    /// Fetches what has changed, and runs `read` on the newest registry that this client has verified.
    /// It may be stale, or `None` if nobody has ever answered; a handshake refuses both.
    ///
    /// It waits for a quorum of answers, so that one server cannot serve it an old overlay.
    pub async fn with_registry<T>(&self, read: impl FnOnce(Option<&Registry>) -> T) -> T {
        let mut registry = self.0.registry.lock().await;
        let held = registry.as_ref().map(Registry::cursor);
        let mut answers = self.ask_all(GetRegistry { held }, self.update_from_court(held));
        let (mut updates, validity) =
            (Vec::<RegistryUpdate>::new(), self.genesis().charter.timing.overlay_validity());
        while let Some(answer) = answers.next().await {
            let Ok(Some(update)) = answer else { continue };
            let is_fresh = now() < update.overlay.body().time.saturating_add(validity);
            let is_checked = updates.iter().any(|checked| checked.overlay == update.overlay);
            if is_fresh && (is_checked || self.check_overlay(&update.overlay).await.is_ok()) {
                updates.push(update);
            }
            if updates.len() >= self.lineage().current().quorum() {
                break;
            }
        }
        updates.sort_by_key(|update| std::cmp::Reverse(update.overlay.body().checkpoint.size));
        for update in updates {
            match Registry::update(&mut registry, update, &self.lineage(), validity) {
                Ok(()) | Err(OverlayError::Rollback) => break,
                Err(error) => tracing::warn!(%error, "a server sent a bad registry update"),
            }
        }
        read(registry.as_ref())
    }

    /// The agent's entry with its proof, from whichever server first gives one that `snapshot` holds.
    pub async fn registration(&self, agent: PublicKey, snapshot: &SnapshotBody) -> Option<AgentProof> {
        let query =
            "query($agent: PublicKey!, $epoch: Long!) { agent(key: $agent) { registration(epoch: $epoch) } }";
        let variables = json!({ "agent": agent, "epoch": snapshot.epoch });
        let court = self.graphql().canonical(query, variables, "/agent/registration");
        let mut answers = self.ask_all(GetAgent { agent, epoch: snapshot.epoch }, court);
        while let Some(answer) = answers.next().await {
            if let Some(proof) =
                answer.ok().flatten().filter(|proof| proof.entry.agent == agent && snapshot.contains(proof))
            {
                return Some(proof);
            }
        }
        None
    }
}
