//! The log and the state in PostgreSQL. The court and every replica use this same crate, each with a
//! database of its own.

mod append;
mod examine;
mod loaded;
mod log;
mod private;
mod registrations;
mod registry;
mod runs;
mod snapshots;

use std::time::Duration;

use assize_court::Refusal;
use assize_court::genesis::Genesis;
use assize_court::log::Divergence;
use assize_database::Database;
use assize_protocol::NetworkId;
use assize_wire::merkle::Frontier;
use assize_wire::{DecodeError, Wire};

pub use append::{Appender, Batch, Committed};
pub use examine::{Examination, SynchronousStandby, examine};
pub use loaded::Loaded;
pub use log::{Head, verify_entries};

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("entry {0} is not what the rules give: {1}")]
    Diverged(u64, Divergence),
    #[error("there is no such entry, size or epoch here")]
    OutOfRange,
    #[error("another writer came first, so nothing was written")]
    Overtaken,
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database holds network {0}, not the one in this genesis")]
    OtherNetwork(NetworkId),
    #[error("the database is damaged: {0}")]
    Damaged(String),
}

impl From<DecodeError> for StoreError {
    fn from(error: DecodeError) -> Self {
        Self::Damaged(error.to_string())
    }
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// The channel on which a commit wakes other nodes. It is a hint: notices can be lost.
const CHANNEL: &str = "assize";
const WRITERS: u32 = 4;

/// PostgreSQL's integers are signed. Nothing stored comes near the cap, so it only serves requests.
fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

#[derive(Clone)]
pub struct Store {
    pool: Database,
    /// Apart from `pool`, so that no crowd of readers can keep a batch waiting for a connection.
    writers: Database,
    network: NetworkId,
}

impl Store {
    /// Connects, migrates, and writes entry 0 if the database is new.
    pub async fn open(url: &str, genesis: &Genesis) -> Result<Self> {
        let pool = Database::open(url, &assize_migrations::LOG_MIGRATOR).await?;
        let store = Self { writers: pool.apart(WRITERS), pool, network: genesis.network() };
        let held: [u8; 32] = sqlx::query_scalar(
            "INSERT INTO head (network, frontier) VALUES ($1, $2)
             ON CONFLICT (only_row) DO UPDATE SET network = head.network RETURNING network",
        )
        .bind(store.network.0)
        .bind(Frontier::default().encode())
        .fetch_one(&store.pool)
        .await?;
        if held != store.network.0 {
            return Err(StoreError::OtherNetwork(assize_wire::Hash(held)));
        }
        store.appender().found(genesis).await?;
        Ok(store)
    }

    pub fn network(&self) -> NetworkId {
        self.network
    }

    /// Calls `wake` whenever another writer may have committed: at each notice, and at least every
    /// `patience`, since notices are lost while the connection is down. Never returns.
    pub async fn watch<F: Future<Output = ()>>(&self, patience: Duration, wake: impl Fn() -> F) {
        loop {
            let listening: sqlx::Result<()> = async {
                let mut listener = self.pool.listen(CHANNEL).await?;
                loop {
                    wake().await;
                    tokio::time::timeout(patience, listener.try_recv()).await.unwrap_or(Ok(None))?;
                    while listener.next_buffered().is_some() {}
                }
            }
            .await;
            tracing::warn!(error = ?listening.err(), "lost the database's notices");
            tokio::time::sleep(patience).await;
        }
    }
}
