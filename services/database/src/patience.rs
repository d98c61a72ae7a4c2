//! The driver has neither a timeout nor a keepalive, so a query to a server that vanished would wait for ever.

use std::fmt::Debug;
use std::io;
use std::ops::DerefMut;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use sqlx::postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo};
use sqlx::{Describe, Either, Execute, Executor, PgConnection, Postgres, Result, SqlStr};

use crate::{Database, Held};

/// Longer than a frozen court node can hold the head of the log.
const PATIENCE: Duration = Duration::from_secs(35);

pub(crate) async fn unless_silent<T>(answer: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = |_| {
        io::Error::new(io::ErrorKind::TimedOut, format!("it gave no answer for {} s", PATIENCE.as_secs()))
    };
    tokio::time::timeout(PATIENCE, answer).await.map_err(silent)?
}

/// Every other way to run a query is built on these four.
macro_rules! patient_executor {
    ($self:ident => $inner:expr) => {
        type Database = Postgres;

        fn fetch_many<'e, 'q: 'e, E: 'q + Execute<'q, Postgres>>(
            $self,
            query: E,
        ) -> BoxStream<'e, Result<Either<PgQueryResult, PgRow>>>
        where
            'c: 'e,
        {
            let next = async |mut rows: BoxStream<'e, _>| {
                Ok(unless_silent(rows.try_next()).await?.map(|row| (row, rows)))
            };
            stream::try_unfold($inner.fetch_many(query), next).boxed()
        }

        fn fetch_optional<'e, 'q: 'e, E: 'q + Execute<'q, Postgres>>(
            $self,
            query: E,
        ) -> BoxFuture<'e, Result<Option<PgRow>>>
        where
            'c: 'e,
        {
            unless_silent($inner.fetch_optional(query)).boxed()
        }

        fn prepare_with<'e>($self, sql: SqlStr, types: &'e [PgTypeInfo]) -> BoxFuture<'e, Result<PgStatement>>
        where
            'c: 'e,
        {
            unless_silent($inner.prepare_with(sql, types)).boxed()
        }

        fn describe<'e>($self, sql: SqlStr) -> BoxFuture<'e, Result<Describe<Postgres>>>
        where
            'c: 'e,
        {
            unless_silent($inner.describe(sql)).boxed()
        }
    };
}

impl<'c> Executor<'c> for &'c Database {
    patient_executor!(self => self.0);
}

impl<'c, C: DerefMut<Target = PgConnection> + Debug + Send> Executor<'c> for &'c mut Held<C> {
    patient_executor!(self => self.0);
}
