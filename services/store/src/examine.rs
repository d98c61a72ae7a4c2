//! A look at a database that changes nothing in it.

use assize_protocol::NetworkId;
use assize_wire::Hash;
use sqlx::{Connection, PgConnection};

use crate::Result;

pub struct Examination {
    pub fsync: bool,
    pub synchronous_commit: String,
    pub is_standby: bool,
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
    Ok(Examination { fsync, synchronous_commit, is_standby, network: network.map(Hash) })
}
