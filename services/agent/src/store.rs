//! Steps that are written once, in PostgreSQL.

use std::marker::PhantomData;

use assize_database::{Database, Transaction};
use assize_protocol::NetworkId;
use assize_wire::{Hash, PublicKey, Wire};
use serde::Deserialize;
use sqlx::PgExecutor;

use crate::{Error, Result};

pub const PAGE: i64 = 200;

/// Where a list goes on. It runs from the oldest, or with `before`, from the newest.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cursor {
    #[serde(default)]
    after: i64,
    before: Option<i64>,
}

/// The name of a step, and the type of what it records.
pub struct Step<T>(&'static str, PhantomData<fn() -> T>);

#[derive(PartialEq, Wire)]
struct Owner {
    network: NetworkId,
    agent: PublicKey,
}

const OWNER: Step<Owner> = Step::named("owner");

/// A subject for steps that belong to something other than a digest.
pub fn subject_of(name: &[u8]) -> Hash {
    Hash(assize_trace::Digest::of(name).0)
}

impl<T: Wire> Step<T> {
    pub const fn named(name: &'static str) -> Self {
        Self(name, PhantomData)
    }

    pub async fn get(&self, database: impl PgExecutor<'_>, subject: Hash) -> Result<Option<T>> {
        let query = sqlx::query_scalar("SELECT value FROM agent_steps WHERE subject = $1 AND step = $2");
        let value: Option<Vec<u8>> = query.bind(subject.0).bind(self.0).fetch_optional(database).await?;
        Ok(value.map(|value| T::decode(&value)).transpose()?)
    }

    /// Gives whether this call was the first to record the step.
    pub async fn put(&self, database: impl PgExecutor<'_>, subject: Hash, value: &T) -> Result<bool> {
        let query = sqlx::query(
            "INSERT INTO agent_steps (subject, step, value) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        );
        Ok(query.bind(subject.0).bind(self.0).bind(value.encode()).execute(database).await?.rows_affected()
            == 1)
    }

    /// Records `value` unless the step has one, and gives the one that stands.
    pub async fn settle(&self, pool: &Database, subject: Hash, value: T) -> Result<T> {
        if self.put(pool, subject, &value).await? {
            return Ok(value);
        }
        self.get(pool, subject)
            .await?
            .ok_or_else(|| Error::internal(format_args!("the step {} is gone", self.0)))
    }

    /// Only for a step that has had no effect.
    pub async fn withdraw(&self, database: impl PgExecutor<'_>, subject: Hash) -> Result<()> {
        let query = sqlx::query("DELETE FROM agent_steps WHERE subject = $1 AND step = $2");
        query.bind(subject.0).bind(self.0).execute(database).await?;
        Ok(())
    }

    /// A page of the subjects that have this step, each with its position.
    pub async fn list(&self, pool: &Database, cursor: Cursor) -> Result<Vec<(i64, Hash)>> {
        let query = sqlx::query_as(if cursor.before.is_some() {
            "SELECT position, subject FROM agent_steps WHERE step = $1 AND position > $2 AND position < $3
             ORDER BY position DESC LIMIT $4"
        } else {
            "SELECT position, subject FROM agent_steps WHERE step = $1 AND position > $2 AND position < $3
             ORDER BY position LIMIT $4"
        });
        let query = query.bind(self.0).bind(cursor.after).bind(cursor.before.unwrap_or(i64::MAX)).bind(PAGE);
        let rows: Vec<(i64, [u8; 32])> = query.fetch_all(pool).await?;
        Ok(rows.into_iter().map(|(position, subject)| (position, Hash(subject))).collect())
    }
}

/// Makes the other transactions that name `lock` wait until this one ends.
pub async fn take_turn(transaction: &mut Transaction, lock: &str) -> Result<()> {
    sqlx::query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))")
        .bind(lock)
        .execute(transaction)
        .await?;
    Ok(())
}

pub async fn open(url: &str, network: NetworkId, agent: PublicKey) -> Result<Database> {
    let pool = Database::open(url, &assize_migrations::AGENT_MIGRATOR)
        .await
        .map_err(|error| Error::settings(format_args!("cannot use the database: {error}")))?;
    let owner = OWNER.settle(&pool, Hash::ZERO, Owner { network, agent }).await?;
    if owner != (Owner { network, agent }) {
        let Owner { network, agent } = owner;
        return Err(Error::settings(format_args!(
            "the database belongs to agent {agent} of network {network}"
        )));
    }
    Ok(pool)
}
