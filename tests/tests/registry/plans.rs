//! PostgreSQL plans from what it last saw of a table. However stale that is, a look-up must not read the table.

use anyhow::Result;
use assize_court::tables::CASES;
use assize_devnet::{Postgres, eventually};
use assize_store::Store;
use assize_tests::roster;

use crate::start;

const ROWS: u64 = 5_000;

/// The rows that scans have read from a table. A connection reports its counts by the time it has ended.
async fn rows_read(postgres: &Postgres, table: &str) -> Result<u64> {
    let end = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'planned'";
    postgres.query("postgres", end).await?;
    let count =
        format!("SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = '{table}'");
    Ok(postgres.query("planned", &count).await?.parse()?)
}

#[tokio::test]
async fn a_look_up_reads_few_rows_after_a_table_has_grown_or_gained_an_epoch() -> Result<()> {
    let network = start(3_600, 0).await?;
    let (postgres, replica) = (&network.postgres, network.cast.replica(0).key);
    postgres.set("autovacuum", "off").await?;
    let store = Store::open(&postgres.create_database("planned").await?, network.client.genesis()).await?;

    // A statement's plan is fixed at its sixth run on a connection, here while the table is one page long.
    postgres.query("planned", "ANALYZE").await?;
    let read_often = async || {
        for _ in 0..30 {
            assert_eq!(store.read(|view| CASES.get(view, 1)).await?, None);
        }
        anyhow::Ok(())
    };
    read_often().await?;
    let grow = format!("INSERT INTO state SELECT int8send(-n), '' FROM generate_series(1, {ROWS}) n");
    postgres.query("planned", &grow).await?;
    read_often().await?;

    roster::next_epoch(&store, &replica, roster::enrolments(ROWS)).await?;
    postgres.query("planned", "ANALYZE").await?;
    let snapshot = roster::next_epoch(&store, &replica, Vec::new()).await?;
    assert!(rows_read(postgres, "state").await? < ROWS);

    let before = rows_read(postgres, "snapshot_entries").await?;
    let prove = async || Ok(store.prove_agents(snapshot.epoch, &[roster::agent(7)]).await?.pop());
    assert!(snapshot.contains(&eventually("a new connection", prove).await?));
    let read = rows_read(postgres, "snapshot_entries").await? - before;
    assert!((1..50).contains(&read), "{read} rows were read for one proof");
    Ok(())
}
