//! Past snapshots, and the comparison of the replicas' transparency chains.

use assize_court::split::SplitViewProof;
use assize_protocol::authorities::Replica;
use assize_protocol::snapshot::SnapshotBody;
use assize_protocol::transparency::{Attestation, SplitView, TransparencyLogEntry, chained};
use assize_wire::{PublicKey, Signed};
use futures::StreamExt;
use futures::future::join_all;

use crate::replica::{GetSnapshot, GetTransparency};
use crate::{Client, ClientError, Result};

/// One replica's transparency chain, as far as it could be verified.
#[derive(Debug)]
pub struct Chain {
    pub replica: PublicKey,
    /// From epoch 1.
    pub entries: Vec<Signed<TransparencyLogEntry>>,
    /// Why it may go on past these, if it may.
    pub fault: Option<ClientError>,
}

impl Client {
    /// The proof, if two of `views` give one epoch two snapshots.
    pub(crate) fn look_for_split(&self, views: &[Attestation]) -> Option<SplitViewProof> {
        let lineage = self.lineage();
        Some(SplitViewProof::new(self.genesis(), &lineage, SplitView::find(views, &lineage)?))
    }

    /// The snapshot of any epoch that has begun, under a quorum of the replicas of its own time.
    pub async fn snapshot(&self, epoch: u64) -> Result<SnapshotBody> {
        let mut answers = self.ask_replicas(GetSnapshot { epoch });
        while let Some((_, answer)) = answers.next().await {
            let Some(header) = answer.ok().flatten().filter(|header| header.body().epoch == epoch) else {
                continue;
            };
            self.learn_generation(header.generation).await;
            let lineage = self.lineage();
            // Retired keys can sign anything afterwards, so their word needs their successors'.
            let is_current = epoch == 0 || header.generation == lineage.generation();
            if lineage.vouches_for(&header) && (is_current || self.is_attested(header.body()).await) {
                return Ok(header.body().clone());
            }
        }
        Err(ClientError::Unreachable(format!("no replica gave a signed snapshot of epoch {epoch}")))
    }

    /// Whether a quorum of the current replicas has `snapshot` in their chains.
    async fn is_attested(&self, snapshot: &SnapshotBody) -> bool {
        let (quorum, wanted) =
            (self.lineage().current().quorum(), (self.network(), snapshot.epoch, snapshot.digest()));
        let attestations = self.ask_replicas(GetTransparency { from: snapshot.epoch, limit: 1 }).filter(
            |(replica, answer)| {
                std::future::ready(answer.iter().flatten().take(1).any(|entry| {
                    let TransparencyLogEntry { network, epoch, snapshot, .. } = *entry.body();
                    (network, epoch, snapshot) == wanted && entry.is_by(replica)
                }))
            },
        );
        attestations.take(quorum).count().await == quorum
    }

    /// Verifies each current replica's chain up to the current epoch, and compares them with each other
    /// and with the snapshot that this client holds. Gives the chains, and the proof of any split view.
    pub async fn audit_snapshots(&self) -> Result<(Vec<Chain>, Option<SplitViewProof>)> {
        let header = match self.with_trusted_registry(|registry| registry.header().clone()).await {
            Err(ClientError::SplitView(proof)) => return Ok((Vec::new(), Some(*proof))),
            header => header?,
        };
        let (lineage, epochs) = (self.lineage(), header.body().epoch);
        let chains = join_all(lineage.current().replicas.iter().map(async |replica| {
            let mut entries = Vec::new();
            let fault = self.read_chain(replica, epochs, &mut entries).await.err();
            Chain { replica: replica.key, entries, fault }
        }))
        .await;
        let split = (0..epochs as usize).find_map(|at| {
            let entries = chains.iter().filter_map(|chain| chain.entries.get(at).cloned());
            let views = entries.map(Attestation::Replica).chain([Attestation::Quorum(header.clone())]);
            self.look_for_split(&views.collect::<Vec<_>>())
        });
        Ok((chains, split))
    }

    async fn read_chain(
        &self,
        replica: &Replica,
        epochs: u64,
        entries: &mut Vec<Signed<TransparencyLogEntry>>,
    ) -> Result<()> {
        let connection = self.replica_connections().at(&replica.url);
        while let missing @ 1.. = epochs.saturating_sub(entries.len() as u64) {
            let limit = missing.min(GetTransparency::MAX_LIMIT.into()) as u32;
            let page = connection.call(&GetTransparency { from: entries.len() as u64 + 1, limit }).await?;
            let sound = chained(self.network(), &replica.key, entries.last(), &page);
            entries.extend_from_slice(&page[..sound]);
            if sound < page.len() {
                return Err(ClientError::untrustworthy(format!(
                    "the chain breaks after epoch {}",
                    entries.len()
                )));
            }
            if page.is_empty() {
                return Err(ClientError::Unreachable(format!(
                    "the replica has built only {} snapshots",
                    entries.len()
                )));
            }
        }
        Ok(())
    }
}
