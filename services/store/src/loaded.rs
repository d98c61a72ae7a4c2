//! The part of the state that has been loaded, and the loop that loads what a pure read asks for.

use std::collections::HashMap;

use assize_court::state::{Halt, Key, KeyRange, Scan, View, Writes};
use sqlx::PgExecutor;

use crate::{Result, Store, StoreError, signed};

/// What a map entry costs beside its value.
const ENTRY_OVERHEAD: usize = 128;

#[derive(Default)]
pub struct Loaded {
    values: HashMap<Key, Option<Vec<u8>>>,
    ranges: HashMap<KeyRange, Vec<(Key, Vec<u8>)>>,
    bytes: usize,
}

impl View for Loaded {
    fn lookup(&self, key: &Key) -> Option<Option<&[u8]>> {
        self.values.get(key).map(Option::as_deref)
    }
}

impl Scan for Loaded {
    fn rows(&self, range: &KeyRange) -> Option<Vec<(&Key, &[u8])>> {
        Some(self.ranges.get(range)?.iter().map(|(key, value)| (key, &value[..])).collect())
    }
}

fn keyed(rows: Vec<(Vec<u8>, Vec<u8>)>) -> Result<Vec<(Key, Vec<u8>)>> {
    let rows = rows.into_iter().map(|(key, value)| Some((Key::from_bytes(&key)?, value)));
    rows.collect::<Option<_>>().ok_or_else(|| StoreError::Damaged("a key of the state is too long".into()))
}

impl Loaded {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    fn set(&mut self, key: Key, value: Option<Vec<u8>>) {
        let size = |value: &Option<Vec<u8>>| ENTRY_OVERHEAD + value.as_ref().map_or(0, Vec::capacity);
        self.bytes += size(&value);
        self.bytes -= self.values.insert(key, value).as_ref().map_or(0, size);
    }

    pub(crate) fn write(&mut self, writes: Writes) {
        self.ranges.retain(|range, _| !writes.keys().any(|key| key[0] == range.start[0]));
        writes.into_iter().for_each(|(key, value)| self.set(key, value));
    }

    pub(crate) async fn load_keys(&mut self, connection: impl PgExecutor<'_>, keys: Vec<Key>) -> Result<()> {
        let query = sqlx::query_as("SELECT key, value FROM state WHERE key = ANY($1)");
        let query = query.bind(keys.iter().map(|key| &key[..]).collect::<Vec<_>>());
        let rows = keyed(query.fetch_all(connection).await?)?;
        keys.into_iter().for_each(|key| self.set(key, None));
        rows.into_iter().for_each(|(key, value)| self.set(key, Some(value)));
        Ok(())
    }

    /// Loads what `halt` asks for, or turns it into the error that it is.
    pub(crate) async fn supply(&mut self, connection: impl PgExecutor<'_>, halt: Halt) -> Result<()> {
        match halt {
            Halt::NeedsKeys(keys) => self.load_keys(connection, keys).await,
            Halt::NeedsRange(range) => {
                let query = sqlx::query_as(if range.descending {
                    "SELECT key, value FROM state WHERE key >= $1 AND key < $2 ORDER BY key DESC LIMIT $3"
                } else {
                    "SELECT key, value FROM state WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3"
                });
                let query =
                    query.bind(&range.start[..]).bind(&range.end[..]).bind(signed(range.limit as u64));
                let rows = keyed(query.fetch_all(connection).await?)?;
                // One range for each table is enough, and keeps a moving range from piling up.
                self.ranges.retain(|other, _| other.start[0] != range.start[0]);
                self.ranges.insert(range, rows);
                Ok(())
            }
            Halt::Refused(refusal) => Err(refusal.into()),
            Halt::Damaged(_) => Err(StoreError::Damaged(halt.to_string())),
        }
    }
}

impl Store {
    /// Runs a pure read, loading what it asks for. It may scan each table once.
    ///
    /// Each trip loads all its keys again in one statement, so the read sees them at one moment without
    /// a transaction, which a caller who hangs up could leave open.
    pub async fn read<T>(&self, mut read: impl FnMut(&Loaded) -> Result<T, Halt>) -> Result<T> {
        let (mut loaded, mut connection) = (Loaded::default(), self.pool.acquire().await?);
        loop {
            match read(&loaded) {
                Ok(value) => return Ok(value),
                Err(Halt::NeedsKeys(mut keys)) => {
                    keys.extend(loaded.values.keys());
                    loaded.load_keys(&mut connection, keys).await?;
                }
                Err(halt) => loaded.supply(&mut connection, halt).await?,
            }
        }
    }
}
