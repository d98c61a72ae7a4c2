//! Reading the log: entries, roots and proofs.

use std::ops::Range;

use assize_court::event::Topic;
use assize_court::log::{Consistency, Entry, Inclusion};
use assize_court::verified::Verified;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_wire::merkle::{Frontier, Plan};
use assize_wire::{Bytes, Cosigned, Hash, Wire};
use sqlx::PgExecutor;

use crate::runs::{resolve_from, unpack};
use crate::{Result, Store, StoreError, signed};

const PAGE_ENTRIES: u64 = 1_000;
/// A page ends with the run that passes this.
const PAGE_BYTES: i64 = 1 << 20;

pub struct Head {
    pub checkpoint: Checkpoint,
    /// The overlay of the latest signing point.
    pub overlay: Option<EmergencyOverlay>,
    pub cosigned: Option<Cosigned<EmergencyOverlay>>,
}

impl Head {
    /// The genesis counts as cosigned, since the network id vouches for it.
    pub fn cosigned_size(&self) -> u64 {
        self.cosigned.as_ref().map_or(1, |overlay| overlay.body().checkpoint.size)
    }
}

pub(crate) async fn entries_in(connection: impl PgExecutor<'_>, indexes: Range<u64>) -> Result<Vec<Bytes>> {
    let page = sqlx::query_as(
        "SELECT first, run FROM (
             SELECT first, run, sum(octet_length(run)) OVER (ORDER BY first) - octet_length(run) AS before
             FROM entries WHERE first >= (SELECT max(first) FROM entries WHERE first <= $1) AND first < $2
         ) page WHERE before < $3 ORDER BY first",
    );
    let indexes = indexes.start..indexes.end.min(indexes.start.saturating_add(PAGE_ENTRIES));
    let page = page.bind(signed(indexes.start)).bind(signed(indexes.end)).bind(PAGE_BYTES);
    let entries = unpack(page.fetch_all(connection).await?)?.into_iter();
    Ok(entries.filter(|(index, _)| indexes.contains(index)).map(|(_, entry)| entry).collect())
}

pub(crate) fn command_prefix(id: &[u8; 32]) -> i64 {
    i64::from_be_bytes(id.as_chunks().0[0])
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
        let query = sqlx::query_as("SELECT frontier, head.overlay, cosigned.overlay FROM head, cosigned");
        type Blob = Option<Vec<u8>>;
        let (frontier, overlay, cosigned): (Vec<u8>, Blob, Blob) = query.fetch_one(&self.pool).await?;
        let frontier = Frontier::decode(&frontier)?;
        Ok(Head {
            checkpoint: Checkpoint { network: self.network, size: frontier.size(), root: frontier.root() },
            overlay: overlay.as_deref().map(Wire::decode).transpose()?,
            cosigned: cosigned.as_deref().map(Wire::decode).transpose()?,
        })
    }

    /// The first page of these entries, as canonical bytes.
    pub async fn entries(&self, indexes: Range<u64>) -> Result<Vec<Bytes>> {
        entries_in(&self.pool, indexes).await
    }

    /// Up to `limit` entries about `topic`, from index `from` on.
    pub async fn entries_about(&self, topic: Topic, from: u64, limit: usize) -> Result<Vec<Entry>> {
        let query = sqlx::query_as(
            "WITH wanted AS (SELECT entry FROM topics WHERE topic = $1 AND entry >= $2 ORDER BY entry LIMIT $3),
             held AS (SELECT (SELECT max(first) FROM entries WHERE first <= entry) AS first, array_agg(entry) AS indexes
                      FROM wanted GROUP BY 1)
             SELECT first, (SELECT run FROM entries WHERE first = held.first), indexes FROM held ORDER BY first",
        );
        let query = query.bind(topic.encode()).bind(signed(from)).bind(signed(limit as u64));
        let runs: Vec<(i64, Vec<u8>, Vec<i64>)> = query.fetch_all(&self.pool).await?;
        let mut entries = Vec::new();
        for (first, run, wanted) in runs {
            for (_, entry) in
                unpack(vec![(first, run)])?.iter().filter(|(index, _)| wanted.contains(&signed(*index)))
            {
                entries.push(Entry::decode(entry)?);
            }
        }
        Ok(entries)
    }

    /// The entry that applied a command, and the size of the checkpoint in its first receipt.
    pub async fn find_command(&self, id: Hash) -> Result<Option<(u64, u64)>> {
        let query = sqlx::query_as("SELECT entry, checkpoint FROM commands WHERE prefix = $1 AND id = $2");
        Ok(query
            .bind(command_prefix(&id.0))
            .bind(id.0)
            .fetch_optional(&self.pool)
            .await?
            .map(|(entry, size): (i64, i64)| (entry as u64, size as u64)))
    }

    async fn resolve(&self, plan: Option<Plan>) -> Result<Vec<Hash>> {
        let plan = plan.ok_or(StoreError::OutOfRange)?;
        let indexes: Vec<_> = plan.nodes().map(|node| signed(node.last)).collect();
        let query = sqlx::query_as(
            "SELECT DISTINCT ON (first) first, hashes FROM unnest($1::bigint[]) wanted,
             LATERAL (SELECT first, hashes FROM entries WHERE first <= wanted ORDER BY first DESC LIMIT 1) run",
        );
        resolve_from(&plan, &query.bind(indexes).fetch_all(&self.pool).await?.into_iter().collect())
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
