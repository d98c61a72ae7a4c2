//! Appending: one transaction locks the head, decides a batch of commands, and writes it in bulk.

use std::collections::BTreeSet;

use assize_court::event::{CaseEvent, Event};
use assize_court::genesis::Genesis;
use assize_court::log::{Divergence, Entry, Inclusion};
use assize_court::state::{Halt, Key, View};
use assize_court::verified::Verified;
use assize_court::{Outcome, found, likely_keys, step};
use assize_protocol::CaseId;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_wire::merkle::{Frontier, Node, Plan, leaf_hash};
use assize_wire::{Bytes, Hash, Wire};
use foldhash::HashMap;
use sqlx::{Postgres, Transaction};

use crate::log::{entries_in, verify_entries};
use crate::private::{put_document, put_note};
use crate::{CHANNEL, Loaded, Result, Store, StoreError, signed};

/// Past this, the cache starts again empty.
const CACHE_BYTES: usize = 256 << 20;

/// A writer with its cache of the state. A batch that is cancelled is rolled back, unless its commit
/// was on its way.
pub struct Appender {
    store: Store,
    cache: Loaded,
    /// The log that the cache is true for. It is `None` during a batch, so a failed one spoils nothing.
    cached_log: Option<Frontier>,
    keeps_shares: bool,
}

impl Store {
    pub fn appender(&self) -> Appender {
        Appender { store: self.clone(), cache: Loaded::default(), cached_log: None, keeps_shares: true }
    }
}

impl Appender {
    /// For a court, which is spared a row for each ballot. See [`Outcome::drop_shares`].
    pub fn without_shares(self) -> Self {
        Self { keeps_shares: false, ..self }
    }

    /// Locks the head until the batch is committed or dropped.
    pub async fn begin(&mut self) -> Result<Batch<'_>> {
        let mut transaction = self.store.writers.begin().await?;
        let frontier: Vec<u8> =
            sqlx::query_scalar("SELECT frontier FROM head FOR UPDATE").fetch_one(&mut *transaction).await?;
        let frontier = Frontier::decode(&frontier)?;
        if self.cached_log.take().as_ref() != Some(&frontier) || self.cache.bytes() > CACHE_BYTES {
            self.cache = Loaded::default();
        }
        let committed = Committed::after(&frontier);
        Ok(Batch { appender: self, transaction, frontier, rows: Rows::default(), committed })
    }

    /// Runs a pure read over the cache. This is right only for a database's sole writer.
    pub async fn read<T>(&mut self, mut read: impl FnMut(&Loaded) -> Result<T, Halt>) -> Result<T> {
        if self.cached_log.is_none() {
            self.begin().await?.commit().await?;
        }
        loop {
            match read(&self.cache) {
                Ok(value) => return Ok(value),
                Err(halt) => self.cache.supply(&mut *self.store.pool.acquire().await?, halt).await?,
            }
        }
    }

    pub(crate) async fn found(&mut self, genesis: &Genesis) -> Result<()> {
        let mut batch = self.begin().await?;
        if batch.size() == 0 {
            batch.push(found(genesis)?);
        }
        batch.commit().await.map(drop)
    }

    /// Begins a batch with [`Batch::rebuild`].
    pub async fn rebuild(&mut self, genesis: &Genesis, size: u64) -> Result<Batch<'_>> {
        self.begin().await?.rebuild(genesis, size).await
    }
}

impl Batch<'_> {
    /// Sets aside every entry from `size` on, which the database allows only past the cosigned part,
    /// and rebuilds everything that follows from the log. The batch must be empty, and is left to commit.
    pub async fn rebuild(self, genesis: &Genesis, size: u64) -> Result<Self> {
        let mut batch = self;
        let size = size.min(batch.size());
        let connection = &mut *batch.transaction;
        sqlx::query("SET LOCAL assize.recovering = 'on'").execute(&mut *connection).await?;
        sqlx::query("DELETE FROM entries WHERE index >= $1")
            .bind(signed(size))
            .execute(&mut *connection)
            .await?;
        let clear = "WITH s AS (DELETE FROM state), c AS (DELETE FROM commands), t AS (DELETE FROM topics) UPDATE head SET overlay = NULL";
        sqlx::query(clear).execute(connection).await?;

        (batch.frontier, batch.appender.cache) = (Frontier::default(), Loaded::default());
        batch.push(found(genesis)?);
        loop {
            batch.flush(false).await?;
            batch.forget_written();
            let remaining = batch.size()..size;
            let entries = entries_in(&mut batch.transaction, remaining).await?;
            if entries.is_empty() {
                return Ok(batch);
            }
            batch.replay(&verify_entries(batch.size(), entries).await?).await?;
        }
    }
}

/// What a batch has yet to write, by column.
#[derive(Default)]
struct Rows {
    indexes: Vec<i64>,
    hashes: Vec<Vec<u8>>,
    changed_keys: BTreeSet<Key>,
    commands: (Vec<[u8; 32]>, Vec<i64>),
    topics: (Vec<Vec<u8>>, Vec<i64>),
    erased_cases: Vec<i64>,
}

pub struct Batch<'a> {
    appender: &'a mut Appender,
    transaction: Transaction<'static, Postgres>,
    frontier: Frontier,
    rows: Rows,
    committed: Committed,
}

impl Batch<'_> {
    /// The log's size, with what this batch has added.
    pub fn size(&self) -> u64 {
        self.frontier.size()
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { network: self.appender.store.network, size: self.size(), root: self.frontier.root() }
    }

    /// Runs a pure read of keys, as this batch has left them.
    pub async fn read<T>(&mut self, read: impl Fn(&dyn View) -> Result<T, Halt>) -> Result<T> {
        loop {
            match read(&self.appender.cache) {
                Ok(value) => return Ok(value),
                Err(halt) => self.appender.cache.supply(&mut self.transaction, halt).await?,
            }
        }
    }

    /// Loads, in one trip, most of what these commands will read.
    pub async fn preload(&mut self, commands: &[&Verified]) -> Result<()> {
        let cache = &mut self.appender.cache;
        match cache.require_loaded(&mut commands.iter().copied().flat_map(likely_keys)) {
            Ok(()) => Ok(()),
            Err(halt) => cache.supply(&mut self.transaction, halt).await,
        }
    }

    async fn decide(&mut self, command: &Verified) -> Result<Outcome> {
        let index = self.size();
        self.read(|view| step(view, index, command)).await
    }

    /// Adds the command's entry. After [`StoreError::Refused`], the batch is as it was.
    pub async fn apply(&mut self, command: &Verified) -> Result<Entry> {
        let outcome = self.decide(command).await?;
        Ok(self.push(outcome))
    }

    /// Adds entries from someone else's log, provided that running them again gives the same bytes.
    pub async fn replay(&mut self, entries: &[(Bytes, Verified)]) -> Result<()> {
        self.preload(&entries.iter().map(|(_, command)| command).collect::<Vec<_>>()).await?;
        for (logged, command) in entries {
            let outcome = match self.decide(command).await {
                Err(StoreError::Refused(refusal)) => {
                    return Err(StoreError::Diverged(self.size(), refusal.into()));
                }
                decided => decided?,
            };
            Divergence::check(logged, &outcome)
                .map_err(|divergence| StoreError::Diverged(self.size(), divergence))?;
            self.push(outcome);
        }
        Ok(())
    }

    fn push(&mut self, mut outcome: Outcome) -> Entry {
        if !self.appender.keeps_shares {
            outcome.drop_shares();
        }
        let last = outcome.entry.index;
        let hashes = self.frontier.push(leaf_hash(&outcome.bytes));
        self.committed.overlays.extend(outcome.overlay(&self.frontier));
        self.committed.nodes.extend((0..).zip(&hashes).map(|(level, hash)| (Node { last, level }, *hash)));
        self.committed.entries.push(outcome.bytes);

        let (rows, index, events) = (&mut self.rows, signed(last), &outcome.entry.events);
        rows.indexes.push(index);
        rows.hashes.push(hashes.iter().flat_map(|hash| hash.0).collect());
        rows.commands.extend(outcome.commands.iter().map(|id| (id.0, index)));
        let topics: BTreeSet<_> = events.iter().flat_map(Event::topics).collect();
        rows.topics.extend(topics.iter().map(|topic| (topic.encode(), index)));
        rows.erased_cases.extend(events.iter().filter_map(|event| match event {
            Event::Case { case, what: CaseEvent::EvidenceErased, .. } => Some(signed(*case)),
            _ => None,
        }));
        rows.changed_keys.extend(outcome.writes.keys().cloned());
        self.appender.cache.write(outcome.writes);
        outcome.entry
    }

    pub async fn put_document(&mut self, case: CaseId, digest: Hash, sealed: &[u8]) -> Result<()> {
        put_document(&mut self.transaction, case, digest, sealed).await
    }

    pub async fn put_note(&mut self, kind: &str, key: &[u8], value: &[u8]) -> Result<()> {
        put_note(&mut self.transaction, kind, key, value).await
    }

    /// Writes the waiting rows in one statement. A rebuild finds its entries already there.
    async fn flush(&mut self, with_entries: bool) -> Result<()> {
        let rows = std::mem::take(&mut self.rows);
        if rows.indexes.is_empty() {
            return Ok(());
        }
        let (mut upserts, mut deletions) = ((Vec::new(), Vec::new()), Vec::new());
        for key in &rows.changed_keys {
            match self.appender.cache.lookup(key).flatten() {
                Some(value) => upserts.extend([(&key[..], value)]),
                None => deletions.push(&key[..]),
            }
        }
        let appended = if with_entries { rows.indexes.len() } else { 0 };
        sqlx::query(
            "WITH entries AS (INSERT INTO entries SELECT * FROM unnest($1::bigint[], $2::bytea[], $3::bytea[])),
             commands AS (INSERT INTO commands SELECT *, $6::bigint FROM unnest($4::bytea[], $5::bigint[])),
             topics AS (INSERT INTO topics SELECT * FROM unnest($7::bytea[], $8::bigint[])),
             upserts AS (INSERT INTO state SELECT * FROM unnest($9::bytea[], $10::bytea[])
                         ON CONFLICT (key) DO UPDATE SET value = excluded.value),
             deletions AS (DELETE FROM state WHERE key = ANY($11)),
             erasures AS (DELETE FROM documents WHERE case_id = ANY($12)),
             head AS (UPDATE head SET frontier = $13, overlay = coalesce($14, overlay))
             SELECT pg_notify($15, '')",
        )
        .bind(&rows.indexes[..appended])
        .bind(&self.committed.entries[..appended])
        .bind(&rows.hashes[..appended])
        .bind(&rows.commands.0)
        .bind(&rows.commands.1)
        .bind(signed(self.frontier.size()))
        .bind(&rows.topics.0)
        .bind(&rows.topics.1)
        .bind(&upserts.0)
        .bind(&upserts.1)
        .bind(&deletions)
        .bind(&rows.erased_cases)
        .bind(self.frontier.encode())
        .bind(self.committed.overlays.last().map(Wire::encode))
        .bind(CHANNEL)
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    /// Writes out what the batch holds so far, without committing, so that a long one needs no more
    /// memory than a short one. Those entries get no proofs from [`Committed`].
    pub async fn spill(&mut self) -> Result<()> {
        self.flush(true).await?;
        self.forget_written();
        Ok(())
    }

    fn forget_written(&mut self) {
        self.committed = Committed::after(&self.frontier);
        if self.appender.cache.bytes() > CACHE_BYTES {
            self.appender.cache = Loaded::default();
        }
    }

    /// After an error the batch may or may not be in the log.
    pub async fn commit(mut self) -> Result<Committed> {
        self.flush(true).await?;
        self.transaction.commit().await?;
        self.appender.cached_log = Some(self.frontier);
        Ok(self.committed)
    }
}

/// A batch that is durably in the log.
#[derive(Default)]
pub struct Committed {
    first: u64,
    entries: Vec<Vec<u8>>,
    /// The old right edge of the tree and every new subtree: all that a new entry's proof needs.
    nodes: HashMap<Node, Hash>,
    /// The overlay of each signing point in the batch.
    pub overlays: Vec<EmergencyOverlay>,
}

impl Committed {
    fn after(log: &Frontier) -> Self {
        Self { nodes: log.peaks().collect(), first: log.size(), ..Self::default() }
    }

    /// The proof of one of the batch's entries, against the log as the batch left it.
    pub fn inclusion(&self, index: u64) -> Option<Inclusion> {
        let entry = self.entries.get(index.checked_sub(self.first)? as usize)?;
        let path =
            Plan::inclusion(index, self.first + self.entries.len() as u64)?.resolve(|node| self.nodes[&node]);
        Some(Inclusion { index, entry: Bytes(entry.clone()), path })
    }
}
