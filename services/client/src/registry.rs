//! Following the network's keys and its registry, from the court or from any replica.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use assize_court::log::is_courts;
use assize_protocol::authorities::{Handover, Lineage, Replica};
use assize_protocol::handshake::HandshakeError;
use assize_protocol::overlay::{
    Checkpoint, EmergencyOverlay, OverlayError, Registry, RegistryCursor, RegistryUpdate,
};
use assize_protocol::snapshot::SnapshotBody;
use assize_protocol::transparency::Attestation;
use assize_wire::{Bytes, Cosigned, PublicKey, Signed, Wire};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use serde_json::json;

use crate::replica::{Call, GetHandovers, GetRegistry, ReplicaClient, Replicas};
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

    /// The answer of every current replica to `call`, after its key, as they come.
    pub(crate) fn ask_replicas<'a, C: Call + Send + Sync + 'a>(
        &self,
        call: C,
    ) -> FuturesUnordered<BoxFuture<'a, (PublicKey, Result<C::Reply>)>> {
        let call = Arc::new(call);
        let ask = |replica: &Replica| {
            let (key, connection, call) =
                (replica.key, self.replica_connections().at(&replica.url), call.clone());
            async move { (key, connection.call(&*call).await) }.boxed()
        };
        self.lineage().current().replicas.iter().map(ask).collect()
    }

    /// The answers of every replica to `call` and of the court to `court`, as they come.
    fn ask_all<'a, C: Call + Send + Sync + 'a>(
        &self,
        call: C,
        court: impl Future<Output = Result<C::Reply>> + Send + 'a,
    ) -> FuturesUnordered<BoxFuture<'a, Result<C::Reply>>> {
        let replicas = self.ask_replicas(call).into_iter();
        replicas.map(|asked| asked.map(|(_, answer)| answer).boxed()).chain([court.boxed()]).collect()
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

    /// Looks for the handovers that lead to `generation`, if it is not yet known.
    pub(crate) async fn learn_generation(&self, generation: u32) {
        let after = self.lineage().generation();
        if generation > after {
            let mut answers = self.ask_all(GetHandovers { after }, self.handovers_from_court(after));
            while generation > self.lineage().generation()
                && let Some(answer) = answers.next().await
            {
                self.learn_handovers(&answer.unwrap_or_default());
            }
        }
    }

    /// Checks a quorum's signatures, after looking for the handover if they are by unknown replicas.
    pub async fn check_overlay(&self, overlay: &Cosigned<EmergencyOverlay>) -> Result<()> {
        self.learn_generation(overlay.body().generation).await;
        self.lineage().check_overlay(overlay).map_err(ClientError::untrustworthy)?;
        self.0.cosigned_size.fetch_max(overlay.body().checkpoint.size, Ordering::Relaxed);
        Ok(())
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
    /// It may be stale, or `None` if nobody has ever answered or the view is split; a handshake refuses those.
    ///
    /// It waits for a quorum of answers, so that one server cannot serve it an old overlay, and
    /// for one that reaches whatever this client has already seen cosigned.
    pub async fn with_registry<T>(&self, read: impl FnOnce(Option<&Registry>) -> T) -> T {
        let mut registry = self.0.registry.lock().await;
        let held = registry.as_ref().map(Registry::cursor);
        let seen = self.0.cosigned_size.load(Ordering::Relaxed);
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
            let reaches_seen = updates.iter().any(|update| update.overlay.body().checkpoint.size >= seen);
            if reaches_seen && updates.len() >= self.lineage().current().quorum() {
                break;
            }
        }
        self.watch_for_split(registry.as_ref(), &updates);
        updates.sort_by_key(|update| std::cmp::Reverse(update.overlay.body().checkpoint.size));
        for update in updates {
            match Registry::update(&mut registry, update, &self.lineage(), validity) {
                Ok(()) | Err(OverlayError::Rollback) => break,
                Err(error) => tracing::warn!(%error, "a server sent a bad registry update"),
            }
        }
        read(registry.as_ref().filter(|_| self.0.split_view.get().is_none()))
    }

    /// Only the current replicas' overlays count here, so that retired keys cannot stop a client.
    fn watch_for_split(&self, held: Option<&Registry>, updates: &[RegistryUpdate]) {
        let generation = self.lineage().generation();
        let offered = updates.iter().map(|update| (&update.overlay, &update.snapshot));
        let views: Vec<_> = offered
            .chain(held.map(|held| (held.overlay(), held.header())))
            .filter(|(overlay, header)| {
                (overlay.body().generation, overlay.body().snapshot) == (generation, header.signed.digest())
            })
            .map(|(_, header)| Attestation::Quorum(header.clone()))
            .collect();
        if let Some(proof) = self.look_for_split(&views) {
            let bytes = Bytes(proof.encode());
            if self.0.split_view.set(proof).is_ok() {
                tracing::error!(proof = %bytes, "quorums of replicas signed two snapshots for one epoch");
            }
        }
    }

    /// As [`Self::with_registry`], with an error that says why there is none.
    pub async fn with_trusted_registry<T>(&self, read: impl FnOnce(&Registry) -> T) -> Result<T> {
        let outcome = self.with_registry(|registry| registry.map(read)).await;
        outcome.ok_or_else(|| match self.0.split_view.get() {
            Some(proof) => ClientError::SplitView(Box::new(proof.clone())),
            None => HandshakeError::OverlayStale.into(),
        })
    }

    /// The snapshot that the newest overlay extends.
    pub async fn current_snapshot(&self) -> Result<SnapshotBody> {
        self.with_trusted_registry(|registry| registry.snapshot().clone()).await
    }
}
