//! A look at a database that changes nothing in it.

use assize_protocol::NetworkId;
use assize_wire::Hash;
use sqlx::{Connection, PgConnection};

use crate::Result;

/// Whether a commit waits for a standby.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SynchronousStandby {
    NotAskedFor,
    Attached,
    /// One is asked for, so every commit hangs.
    Missing,
    /// A standby is connected, and this role may not see what kind it is.
    Hidden,
}

pub struct Examination {
    pub fsync: bool,
    pub synchronous_commit: String,
    pub is_standby: bool,
    pub standby: SynchronousStandby,
    /// `None` until a server has started on it.
    pub network: Option<NetworkId>,
}

pub async fn examine(url: &str) -> Result<Examination> {
    let mut connection = PgConnection::connect(url).await?;
    let query = "SELECT current_setting('fsync')::boolean, current_setting('synchronous_commit'),
        pg_is_in_recovery(), to_regclass('head') IS NOT NULL";
    let (fsync, synchronous_commit, is_standby, is_migrated): (bool, String, bool, bool) =
        sqlx::query_as(query).fetch_one(&mut connection).await?;
    let network: Option<[u8; 32]> = if is_migrated {
        sqlx::query_scalar("SELECT network FROM head").fetch_optional(&mut connection).await?
    } else {
        None
    };
    let query = "SELECT current_setting('synchronous_standby_names') <> '',
        count(*) FILTER (WHERE sync_state IN ('sync', 'quorum')) > 0, count(*) FILTER (WHERE sync_state IS NULL) > 0
        FROM pg_stat_replication";
    let standby = match sqlx::query_as(query).fetch_one(&mut connection).await? {
        (false, _, _) => SynchronousStandby::NotAskedFor,
        (true, true, _) => SynchronousStandby::Attached,
        (true, false, true) => SynchronousStandby::Hidden,
        (true, false, false) => SynchronousStandby::Missing,
    };
    Ok(Examination { fsync, synchronous_commit, is_standby, standby, network: network.map(Hash) })
}
