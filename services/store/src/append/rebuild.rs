//! Working out again everything that follows from the log, perhaps without its tail.

use assize_court::found;
use assize_court::genesis::Genesis;
use assize_wire::merkle::Frontier;

use super::{Appender, Batch, CACHE_BYTES};
use crate::log::{entries_in, verify_entries};
use crate::{Loaded, Result, StoreError, signed};

/// Most of what a case writes is soon changed or deleted, so a rebuild saves by writing seldom.
const REBUILT_AT_ONCE: usize = 32_768;

impl Appender {
    /// Begins a batch with [`Batch::rebuild`].
    pub async fn rebuild(&mut self, genesis: &Genesis, size: u64) -> Result<Batch<'_>> {
        self.begin().await?.rebuild(genesis, size).await
    }
}

impl Batch<'_> {
    /// Sets aside every entry from `size` on, which the database allows only past the cosigned part,
    /// and rebuilds everything that follows from the log. A signing point or a commit must have left the
    /// log at `size`. The batch must be empty, and is left to commit.
    pub async fn rebuild(mut self, genesis: &Genesis, size: u64) -> Result<Self> {
        let (whole, size) = (self.size(), size.min(self.size()));
        let connection = self.locked().await?.0.however_long();
        sqlx::query("SET LOCAL assize.recovering = 'on'").execute(&mut *connection).await?;
        let cut = "WITH tail AS (DELETE FROM entries WHERE first >= $1 RETURNING first) SELECT min(first) FROM tail";
        let cut: Option<i64> = sqlx::query_scalar(cut).bind(signed(size)).fetch_one(&mut *connection).await?;
        if cut.map_or(whole, |first| first as u64) != size {
            return Err(StoreError::OutOfRange);
        }
        let clear = "WITH s AS (DELETE FROM state), c AS (DELETE FROM commands), t AS (DELETE FROM topics) UPDATE head SET overlay = NULL";
        sqlx::query(clear).execute(connection).await?;

        (self.frontier, self.appender.cache) = (Frontier::default(), Loaded::default());
        self.push(found(genesis)?);
        // Each page's signatures are checked while the page before it is run.
        let (mut next, mut checked) = (self.size(), Vec::new());
        loop {
            let page = entries_in(self.locked().await?.0, next..size).await?;
            let (is_last, first) = (page.is_empty(), next);
            next += page.len() as u64;
            let (following, replayed) =
                tokio::join!(biased; verify_entries(first, page), self.replay(&checked));
            replayed?;
            checked = following?;
            if is_last
                || self.committed.entries.len() >= REBUILT_AT_ONCE
                || self.appender.cache.bytes() > CACHE_BYTES
            {
                self.flush(false).await?;
                self.forget_written();
            }
            if is_last {
                return Ok(self);
            }
        }
    }
}
