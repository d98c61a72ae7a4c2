//! The log and the state in PostgreSQL. The court and every replica use this same crate, each with a
//! database of its own.

mod append;
mod examine;
mod loaded;
mod log;
mod private;
mod registrations;
mod registry;
mod snapshots;

use std::str::FromStr;
use std::time::Duration;

use assize_court::Refusal;
use assize_court::genesis::Genesis;
use assize_court::log::Divergence;
use assize_protocol::NetworkId;
use assize_wire::merkle::Frontier;
use assize_wire::{DecodeError, Wire};
use sqlx::PgPool;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};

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
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database gave no answer for {} s", PATIENCE.as_secs())]
    Silent,
    #[error("the database could not be migrated: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("the database holds network {0}, not the one in this genesis")]
    OtherNetwork(NetworkId),
    #[error("PostgreSQL runs with fsync off, so a crash could lose entries that have receipts")]
    NotDurable,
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

/// Longer than a frozen node can hold the head.
const PATIENCE: Duration = Duration::from_secs(35);

/// The driver has neither a timeout nor a keepalive, so a query to a server that vanished would wait for ever.
pub async fn unless_silent<T, E: From<StoreError>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    tokio::time::timeout(PATIENCE, work).await.map_err(|_| StoreError::Silent)?
}

async fn answer<T>(query: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    unless_silent(async { Ok(query.await?) }).await
}

/// PostgreSQL's integers are signed. Nothing stored comes near the cap, so it only serves requests.
fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    /// Apart from `pool`, so that no crowd of readers can keep a batch waiting for a connection.
    writers: PgPool,
    network: NetworkId,
}

impl Store {
    /// Connects, migrates, and writes entry 0 if the database is new.
    pub async fn open(url: &str, genesis: &Genesis) -> Result<Self> {
        let pool = PgPoolOptions::new()
            .max_connections(10)
            .acquire_timeout(Duration::from_secs(5))
            .after_connect(|connection, _| {
                // `off` is the one level at which a commit can return before it is on disk. A node that
                // freezes while it holds the head is cut off, so that the others can write.
                let settings = "SELECT set_config('idle_in_transaction_session_timeout', '30s', false),
                    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END";
                Box::pin(async move { sqlx::query(settings).execute(connection).await.map(drop) })
            })
            .connect_with(PgConnectOptions::from_str(url)?)
            .await?;
        if !sqlx::query_scalar::<_, bool>("SELECT current_setting('fsync')::boolean").fetch_one(&pool).await?
        {
            return Err(StoreError::NotDurable);
        }
        assize_migrations::LOG_MIGRATOR.run(&pool).await?;

        let writers = pool
            .options()
            .clone()
            .max_connections(4)
            .connect_lazy_with(PgConnectOptions::clone(&pool.connect_options()));
        let store = Self { pool, writers, network: genesis.network() };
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
                let mut listener = PgListener::connect_with(&self.pool).await?;
                listener.listen(CHANNEL).await?;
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
