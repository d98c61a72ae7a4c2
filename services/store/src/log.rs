//! Reading the log: entries, roots and proofs.

use std::collections::HashMap;
use std::ops::Range;

use assize_court::event::Topic;
use assize_court::log::{Consistency, Entry, Inclusion};
use assize_court::verified::Verified;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_wire::merkle::{Frontier, Node, Plan};
use assize_wire::{Bytes, Cosigned, Hash, Wire};
use sqlx::PgConnection;

use crate::{Result, Store, StoreError, answer, signed};

const PAGE_ENTRIES: u64 = 1_000;
/// A page ends with the entry that passes this.
const PAGE_BYTES: i64 = 1 << 20;

pub struct Head {
    pub checkpoint: Checkpoint,
    /// The overlay of the latest signing point.
    pub overlay: Option<EmergencyOverlay>,
    /// The genesis counts as cosigned, since the network id vouches for it.
    pub cosigned_size: u64,
    pub cosigned: Option<Cosigned<EmergencyOverlay>>,
}

pub(crate) async fn entries_in(connection: &mut PgConnection, indexes: Range<u64>) -> Result<Vec<Bytes>> {
    let page = sqlx::query_scalar(
        "SELECT entry FROM (
             SELECT index, entry, sum(octet_length(entry)) OVER (ORDER BY index) - octet_length(entry) AS before
             FROM entries WHERE index >= $1 AND index < $2
         ) page WHERE before < $3 ORDER BY index",
    );
    let end = indexes.end.min(indexes.start.saturating_add(PAGE_ENTRIES));
    let page = page.bind(signed(indexes.start)).bind(signed(end)).bind(PAGE_BYTES);
    let entries = answer(page.fetch_all(connection)).await?;
    Ok(entries.into_iter().map(Bytes).collect())
}

/// `rows` has, by the index of a leaf, the hashes of the perfect subtrees that end with it.
pub(crate) fn resolve_from(plan: &Plan, rows: &HashMap<i64, Vec<u8>>) -> Result<Vec<Hash>> {
    let hash_of =
        |node: Node| rows.get(&signed(node.last))?.as_chunks().0.get(node.level as usize).copied().map(Hash);
    if plan.nodes().any(|node| hash_of(node).is_none()) {
        return Err(StoreError::OutOfRange);
    }
    Ok(plan.resolve(|node| hash_of(node).unwrap_or(Hash::ZERO)))
}

/// Checks the signatures in a page of entries that starts at index `first`, off the async threads.
pub async fn verify_entries(first: u64, entries: Vec<Bytes>) -> Result<Vec<(Bytes, Verified)>> {
    let verify = |(index, entry): (u64, Bytes)| match Verified::of_entry(&entry) {
        Ok(command) => Ok((entry, command)),
        Err(refusal) => Err(StoreError::Diverged(index, refusal.into())),
    };
    let verifying = tokio::task::spawn_blocking(move || (first..).zip(entries).map(verify).collect());
    verifying.await.map_err(|error| StoreError::Damaged(error.to_string()))?
}

impl Store {
    pub async fn head(&self) -> Result<Head> {
        let query =
            sqlx::query_as("SELECT frontier, head.overlay, size, cosigned.overlay FROM head, cosigned");
        type Blob = Option<Vec<u8>>;
        let (frontier, overlay, cosigned_size, cosigned): (Vec<u8>, Blob, i64, Blob) =
            answer(query.fetch_one(&self.pool)).await?;
        let frontier = Frontier::decode(&frontier)?;
        Ok(Head {
            checkpoint: Checkpoint { network: self.network, size: frontier.size(), root: frontier.root() },
            overlay: overlay.as_deref().map(Wire::decode).transpose()?,
            cosigned_size: cosigned_size as u64,
            cosigned: cosigned.as_deref().map(Wire::decode).transpose()?,
        })
    }

    /// The first page of these entries, as canonical bytes.
    pub async fn entries(&self, indexes: Range<u64>) -> Result<Vec<Bytes>> {
        entries_in(&mut *self.pool.acquire().await?, indexes).await
    }

    /// Up to `limit` entries about `topic`, from index `from` on.
    pub async fn entries_about(&self, topic: Topic, from: u64, limit: usize) -> Result<Vec<Entry>> {
        let query = sqlx::query_scalar(
            "SELECT entries.entry FROM topics JOIN entries ON index = topics.entry
             WHERE topic = $1 AND topics.entry >= $2 ORDER BY topics.entry LIMIT $3",
        );
        let entries: Vec<Vec<u8>> = query
            .bind(topic.encode())
            .bind(signed(from))
            .bind(signed(limit as u64))
            .fetch_all(&self.pool)
            .await?;
        entries.iter().map(|entry| Ok(Entry::decode(entry)?)).collect()
    }

    /// The entry that applied a command, and the size of the checkpoint in its first receipt.
    pub async fn find_command(&self, id: Hash) -> Result<Option<(u64, u64)>> {
        let query = sqlx::query_as("SELECT entry, checkpoint FROM commands WHERE id = $1").bind(id.0);
        Ok(query
            .fetch_optional(&self.pool)
            .await?
            .map(|(entry, size): (i64, i64)| (entry as u64, size as u64)))
    }

    async fn resolve(&self, plan: Option<Plan>) -> Result<Vec<Hash>> {
        let plan = plan.ok_or(StoreError::OutOfRange)?;
        let indexes: Vec<_> = plan.nodes().map(|node| signed(node.last)).collect();
        let query = sqlx::query_as("SELECT index, hashes FROM entries WHERE index = ANY($1)").bind(indexes);
        let rows: HashMap<i64, Vec<u8>> = answer(query.fetch_all(&self.pool)).await?.into_iter().collect();
        resolve_from(&plan, &rows)
    }

    pub async fn checkpoint_at(&self, size: u64) -> Result<Checkpoint> {
        let root = self.resolve((size > 0).then(|| Plan::root(size))).await?[0];
        Ok(Checkpoint { network: self.network, size, root })
    }

    /// Whether `checkpoint` is a prefix of this log.
    pub async fn contains(&self, checkpoint: &Checkpoint) -> Result<bool> {
        match self.checkpoint_at(checkpoint.size).await {
            Err(StoreError::OutOfRange) => Ok(false),
            own => Ok(own? == *checkpoint),
        }
    }

    pub async fn inclusion(&self, index: u64, size: u64) -> Result<Inclusion> {
        let path = self.resolve(Plan::inclusion(index, size)).await?;
        let entry = self.entries(index..index + 1).await?.pop().ok_or(StoreError::OutOfRange)?;
        Ok(Inclusion { index, entry, path })
    }

    pub async fn consistency(&self, old: u64, new: u64) -> Result<Consistency> {
        Ok(Consistency {
            path: self.resolve(Plan::consistency(old, new)).await?,
            old_root: self.checkpoint_at(old).await?.root,
        })
    }
}
