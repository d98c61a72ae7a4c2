//! Appending: a batch of commands is decided against the head of the log, and written in one statement.

mod committed;
mod rebuild;
mod rows;

use assize_court::genesis::Genesis;
use assize_court::log::{Divergence, Entry};
use assize_court::state::{Halt, View};
use assize_court::verified::Verified;
use assize_court::{Outcome, found, likely_keys, step};
use assize_database::Transaction;
use assize_protocol::CaseId;
use assize_protocol::overlay::Checkpoint;
use assize_wire::merkle::{Frontier, Node, leaf_hash};
use assize_wire::{Bytes, Hash, Wire};

pub use self::committed::Committed;
use self::rows::Rows;
use crate::private::{put_document, put_note};
use crate::{Loaded, Result, Store, StoreError};

/// Past this, the cache starts again empty.
const CACHE_BYTES: usize = 256 << 20;
/// A node that freezes while it holds the head is cut off, so that the others can write.
const BEGIN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'";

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

    async fn lock_head(&self) -> Result<(Transaction, Frontier)> {
        let mut transaction = self.writers.begin_with(BEGIN).await?;
        let frontier: Vec<u8> =
            sqlx::query_scalar("SELECT frontier FROM head FOR UPDATE").fetch_one(&mut transaction).await?;
        Ok((transaction, Frontier::decode(&frontier)?))
    }
}

impl Appender {
    /// For a court, which is spared a row for each ballot. See [`Outcome::drop_shares`].
    pub fn without_shares(self) -> Self {
        Self { keeps_shares: false, ..self }
    }

    fn batch(&mut self, transaction: Option<Transaction>, frontier: Frontier) -> Batch<'_> {
        let (stored, committed) = (frontier.clone(), Committed::after(&frontier));
        Batch { appender: self, transaction, stored, frontier, rows: Rows::default(), committed }
    }

    /// Locks the head until the batch is committed or dropped.
    pub async fn begin(&mut self) -> Result<Batch<'_>> {
        let (transaction, frontier) = self.store.lock_head().await?;
        if self.cached_log.take().as_ref() != Some(&frontier) || self.cache.bytes() > CACHE_BYTES {
            self.cache = Loaded::default();
        }
        Ok(self.batch(Some(transaction), frontier))
    }

    /// Begins a batch that has loaded most of what these commands will read. If the cache has it all, for
    /// a log of at least `least_size`, the batch presumes that nobody else has written, and so needs one
    /// trip. If somebody has, it ends in [`StoreError::Overtaken`], and the next presumes nothing.
    pub async fn begin_for(&mut self, commands: &[&Verified], least_size: u64) -> Result<Batch<'_>> {
        let mut keys = commands.iter().copied().flat_map(likely_keys);
        let suffices = self.cache.bytes() <= CACHE_BYTES && keys.all(|key| self.cache.lookup(&key).is_some());
        if let Some(frontier) = self.cached_log.take_if(|log| suffices && log.size() >= least_size) {
            return Ok(self.batch(None, frontier));
        }
        let mut batch = self.begin().await?;
        batch.preload(commands).await?;
        Ok(batch)
    }

    /// Runs a pure read over the cache. This is right only for a database's sole writer.
    pub async fn read<T>(&mut self, mut read: impl FnMut(&Loaded) -> Result<T, Halt>) -> Result<T> {
        if self.cached_log.is_none() {
            self.begin().await?.commit().await?;
        }
        loop {
            match read(&self.cache) {
                Ok(value) => return Ok(value),
                Err(halt) => self.cache.supply(&self.store.pool, halt).await?,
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
}

pub struct Batch<'a> {
    appender: &'a mut Appender,
    /// `None` until the head is locked.
    transaction: Option<Transaction>,
    /// The log that the head is taken to hold.
    stored: Frontier,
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

    /// The transaction that holds the head, and the cache to fill from it.
    async fn locked(&mut self) -> Result<(&mut Transaction, &mut Loaded)> {
        let transaction = match self.transaction.take() {
            Some(transaction) => transaction,
            None => match self.appender.store.lock_head().await? {
                (transaction, frontier) if frontier == self.stored => transaction,
                _ => return Err(StoreError::Overtaken),
            },
        };
        Ok((self.transaction.insert(transaction), &mut self.appender.cache))
    }

    async fn supply(&mut self, halt: Halt) -> Result<()> {
        if let Halt::Refused(refusal) = halt {
            return Err(refusal.into());
        }
        let (transaction, cache) = self.locked().await?;
        cache.supply(transaction, halt).await
    }

    /// Runs a pure read of keys, as this batch has left them.
    pub async fn read<T>(&mut self, read: impl Fn(&dyn View) -> Result<T, Halt>) -> Result<T> {
        loop {
            match read(&self.appender.cache) {
                Ok(value) => return Ok(value),
                Err(halt) => self.supply(halt).await?,
            }
        }
    }

    /// Loads, in one trip, most of what these commands will read.
    pub async fn preload(&mut self, commands: &[&Verified]) -> Result<()> {
        match self.appender.cache.require_loaded(&mut commands.iter().copied().flat_map(likely_keys)) {
            Ok(()) => Ok(()),
            Err(halt) => self.supply(halt).await,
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
        let overlay = outcome.overlay(&self.frontier);
        self.rows.push(&outcome, &hashes, overlay.as_ref());
        self.committed.overlays.extend(overlay);
        self.committed.nodes.extend((0..).zip(&hashes).map(|(level, hash)| (Node { last, level }, *hash)));
        self.committed.entries.push(Bytes(outcome.bytes));
        self.appender.cache.write(outcome.writes);
        outcome.entry
    }

    pub async fn put_document(&mut self, case: CaseId, digest: Hash, sealed: &[u8]) -> Result<()> {
        put_document(self.locked().await?.0, case, digest, sealed).await
    }

    pub async fn put_note(&mut self, kind: &str, key: &[u8], value: &[u8]) -> Result<()> {
        put_note(self.locked().await?.0, kind, key, value).await
    }

    /// A rebuild finds its entries already there.
    async fn flush(&mut self, with_entries: bool) -> Result<()> {
        if self.committed.entries.is_empty() {
            return Ok(());
        }
        let (rows, Appender { store, cache, .. }) = (std::mem::take(&mut self.rows), &*self.appender);
        let entries = if with_entries { &self.committed.entries[..] } else { &[] };
        let logs = [&self.stored, &self.frontier];
        match &mut self.transaction {
            Some(transaction) => rows.write(transaction, logs, entries, cache).await?,
            None => rows.write(&store.writers, logs, entries, cache).await?,
        }
        self.stored = self.frontier.clone();
        Ok(())
    }

    /// Writes out what the batch holds so far, without committing, so that a long one needs no more
    /// memory than a short one. Those entries get no proofs from [`Committed`].
    pub async fn spill(&mut self) -> Result<()> {
        self.locked().await?;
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

    /// After an error other than [`StoreError::Overtaken`], the batch may or may not be in the log.
    pub async fn commit(mut self) -> Result<Committed> {
        // Refusals alone must still be of the true state, and an erasure must see every upload before it.
        if self.committed.entries.is_empty() || !self.rows.erased_cases.is_empty() {
            self.locked().await?;
        }
        self.flush(true).await?;
        if let Some(transaction) = self.transaction {
            transaction.commit().await?;
        }
        self.appender.cached_log = Some(self.frontier);
        Ok(self.committed)
    }
}
