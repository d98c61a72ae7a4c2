//! How every server reaches PostgreSQL: its commits are durable, and none of its queries can hang.

mod patience;

use std::ops::DerefMut;
use std::time::Duration;

use sqlx::migrate::Migrator;
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use sqlx::{Connection as _, Executor, PgConnection, PgPool, Postgres, Result};

use crate::patience::unless_silent;

const CONNECTION_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that answered this lately is not asked again whether it is alive.
const FRESH_FOR: Duration = Duration::from_millis(50);
/// `off` is the one level at which a commit can return before it is on disk.
const DURABLE_COMMITS: &str = "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
/// A prepared statement keeps its plan as its table grows, so one made for a small table must not scan it.
/// A scan that cannot be avoided then looks so costly that it would be compiled at each run, so that is off too.
const INDEXED_PLANS: &str = "SET enable_seqscan = off; SET jit = off";

/// A pool of connections.
#[derive(Debug, Clone)]
pub struct Database(PgPool);

/// One of a [`Database`]'s connections, until it is dropped.
#[derive(Debug)]
pub struct Held<C>(C);

pub type Connection = Held<PoolConnection<Postgres>>;
/// Rolled back unless it is committed.
pub type Transaction = Held<sqlx::Transaction<'static, Postgres>>;

impl Database {
    /// Connects and migrates. Refuses a server that could lose a commit.
    pub async fn open(url: &str, migrator: &Migrator) -> Result<Self> {
        let address: PgConnectOptions = url.parse()?;
        // A pool would report only that it timed out, and not why.
        let connecting = tokio::time::timeout(CONNECTION_TIMEOUT, PgConnection::connect_with(&address));
        let mut connection = connecting.await.map_err(std::io::Error::from)??;
        let fsync = sqlx::query_scalar::<_, bool>("SELECT current_setting('fsync')::boolean");
        if !unless_silent(fsync.fetch_one(&mut connection)).await? {
            return Err(sqlx::Error::Configuration(
                "PostgreSQL runs with fsync off, so a crash could lose what was committed".into(),
            ));
        }
        migrator.run(&mut connection).await?;
        connection.close().await?;

        let options = PgPoolOptions::new()
            .acquire_timeout(CONNECTION_TIMEOUT)
            .after_connect(|connection, _| {
                Box::pin(async move {
                    connection.execute(DURABLE_COMMITS).await?;
                    connection.execute(INDEXED_PLANS).await.map(drop)
                })
            })
            .test_before_acquire(false)
            .before_acquire(|connection, seen| {
                Box::pin(async move { Ok(seen.idle_for < FRESH_FOR || connection.ping().await.is_ok()) })
            })
            // The pool's own test has no timeout, so a silent connection would keep its place for good.
            .after_release(|connection, _| {
                Box::pin(async move { unless_silent(connection.ping()).await.map(|()| true) })
            });
        Ok(Self(options.connect_lazy_with(address)))
    }

    /// Another pool, whose users never wait for this one's.
    pub fn apart(&self, connections: u32) -> Self {
        let options = self.0.options().clone().max_connections(connections);
        Self(options.connect_lazy_with(PgConnectOptions::clone(&self.0.connect_options())))
    }

    pub async fn acquire(&self) -> Result<Connection> {
        self.0.acquire().await.map(Held)
    }

    pub async fn begin(&self) -> Result<Transaction> {
        self.begin_with("BEGIN").await
    }

    /// `statements` must begin a transaction.
    pub async fn begin_with(&self, statements: &'static str) -> Result<Transaction> {
        unless_silent(self.0.begin_with(statements)).await.map(Held)
    }

    pub async fn listen(&self, channel: &str) -> Result<PgListener> {
        let mut listener = PgListener::connect_with(&self.0).await?;
        unless_silent(listener.listen(channel)).await?;
        Ok(listener)
    }
}

impl<C: DerefMut<Target = PgConnection>> Held<C> {
    /// For a statement whose time grows with a whole table, and so has no limit that is sure to be enough.
    pub fn however_long(&mut self) -> &mut PgConnection {
        &mut self.0
    }
}

impl Transaction {
    /// After an error it may or may not be committed.
    pub async fn commit(self) -> Result<()> {
        unless_silent(self.0.commit()).await
    }
}
