//! Several court nodes on one database: their order, their locks, their notices and their stopping.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use assize_client::{Accepted, Client};
use assize_court::command::Command;
use assize_court::log::Entry;
use assize_devnet::eventually;
use assize_tests::Scene;
use assize_tests::rig::{COURT_DATABASE, Condition, CourtNode, Rig, Traffic, donation};
use assize_wire::{Signed, Wire};
use futures::TryStreamExt;
use futures::future::try_join_all;
use sqlx::{Connection, PgConnection};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::{PROGRAM, start_rig};

/// The layout takes long to start, so one test runs the scenarios in turn.
#[tokio::test(flavor = "multi_thread")]
async fn court_nodes_share_one_database() -> Result<()> {
    let (scene, mut rig) = start_rig().await?;
    with_two_writers_every_follower_sees_every_entry_in_order(&scene, &mut rig).await?;

    // With no ticks, the only writes are the test's own. A receipt from each node flushes those on their way.
    rig.replicas.iter().for_each(|replica| replica.to_court.set(Condition::Closed));
    let traffic = Traffic::new(&scene.network.client, &scene.buyer.key);
    try_join_all(rig.nodes.iter().map(|node| traffic.donate(&node.client))).await?;
    an_entry_written_while_a_node_cannot_listen_arrives_with_no_further_write(&mut rig, &traffic).await?;
    another_node_takes_over_from_a_killed_or_frozen_one_that_holds_the_head(&scene, &mut rig, &traffic)
        .await?;
    sigterm_finishes_the_commands_in_flight(&scene, &mut rig).await?;

    rig.replicas.iter().for_each(|replica| replica.to_court.set(Condition::Open));
    traffic.ensure_nothing_lost_or_repeated().await?;

    rig.nodes[0].process.restart()?;
    of_two_nodes_that_would_set_a_tail_aside_only_one_does(&scene, &rig).await
}

/// To the node, a lock that is never released looks just like a server that has vanished.
#[tokio::test]
async fn a_writer_gives_up_on_a_silent_database_and_leaves_no_lock_behind() -> Result<()> {
    let Scene { network, buyer, .. } = Scene::start(PROGRAM, 0, |_| ()).await?;
    let mut holder = PgConnection::connect(&network.postgres.url(COURT_DATABASE)).await?;
    sqlx::raw_sql("BEGIN; SELECT FROM head FOR UPDATE").execute(&mut holder).await?;
    let gave_up = async || {
        Ok(std::fs::read_to_string(network.court.log_path())?
            .contains("gave no answer for 35 s")
            .then_some(()))
    };
    eventually("the writer to give up", gave_up).await?;
    holder.close().await?;
    // Well before PostgreSQL would end a transaction that was left open.
    timeout(Duration::from_secs(20), network.client.act(&buyer.key, donation(), None)).await??;
    Ok(())
}

/// Follows a node from entry 0 until it has `count` donations, and fails at any gap.
async fn follow(node: &Client, count: usize) -> Result<Vec<Entry>> {
    let (mut pages, mut entries, mut donations) = (node.log(0).await?, Vec::new(), 0);
    while donations < count {
        for bytes in pages.try_next().await?.context("the log ended")?.entries {
            let entry = Entry::decode(&bytes)?;
            assert_eq!(entry.index, entries.len() as u64);
            let command = Signed::<Command>::decode(&entry.command);
            donations += usize::from(command.is_ok_and(|command| command.body().action == donation()));
            entries.push(entry);
        }
    }
    Ok(entries)
}

async fn with_two_writers_every_follower_sees_every_entry_in_order(
    scene: &Scene,
    rig: &mut Rig,
) -> Result<()> {
    const SENDERS: usize = 8;
    const EACH: usize = 25;
    let send = async |sender: usize| {
        let (node, mut receipts) = (&rig.nodes[sender % 2].client, Vec::new());
        for _ in 0..EACH {
            receipts.push(node.submit(&node.sign(&scene.buyer.key, donation()), None).await?);
        }
        anyhow::Ok(receipts)
    };
    let followers = try_join_all((0..4).map(|number| follow(&rig.nodes[number % 2].client, SENDERS * EACH)));
    let (receipts, followed) = tokio::try_join!(try_join_all((0..SENDERS).map(send)), followers)?;
    let receipts = receipts.concat();
    for (seen, accepted) in
        followed.iter().flat_map(|seen| receipts.iter().map(move |accepted| (seen, accepted)))
    {
        assert_eq!(seen[accepted.entry.index as usize], accepted.entry);
    }
    rig.wait_for_replicas(followed[0].len() as u64).await
}

async fn hold_head(rig: &Rig) -> Result<PgConnection> {
    let mut holder = PgConnection::connect(&rig.database.primary.url(COURT_DATABASE)).await?;
    sqlx::raw_sql("BEGIN; SELECT FROM head FOR UPDATE").execute(&mut holder).await?;
    Ok(holder)
}

async fn await_waiters(rig: &Rig, count: usize) -> Result<()> {
    let waiting = format!("SELECT count(*) = {count} FROM pg_stat_activity WHERE wait_event_type = 'Lock'");
    let wait = async || Ok((rig.database.primary.query("postgres", &waiting).await? == "t").then_some(()));
    eventually("writers to wait for the head", wait).await
}

/// Holds the head, and gives a command to `node`, whose writer is waiting for the head when this returns.
async fn queue_behind_a_lock(
    scene: &Scene,
    rig: &Rig,
    node: &CourtNode,
) -> Result<(PgConnection, JoinHandle<assize_client::Result<Accepted>>)> {
    let holder = hold_head(rig).await?;
    let (client, signed) = (node.client.clone(), node.client.sign(&scene.buyer.key, donation()));
    let submitted = tokio::spawn(async move { client.submit(&signed, None).await });
    await_waiters(rig, 1).await?;
    Ok((holder, submitted))
}

async fn another_node_takes_over_from_a_killed_or_frozen_one_that_holds_the_head(
    scene: &Scene,
    rig: &mut Rig,
    traffic: &Traffic,
) -> Result<()> {
    for (is_killed, bound) in [(true, 5), (false, 40)] {
        let (holder, submitted) = queue_behind_a_lock(scene, rig, &rig.nodes[0]).await?;
        rig.nodes[0].process.pause()?;
        holder.close().await?;
        let holds = "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction' AND backend_xid IS NOT NULL";
        let has_the_head =
            async || Ok((rig.database.primary.query("postgres", holds).await? == "1").then_some(()));
        eventually("the frozen node to hold the head", has_the_head).await?;
        if is_killed {
            rig.nodes[0].process.kill()?;
        }
        timeout(Duration::from_secs(bound), traffic.donate(&rig.nodes[1].client)).await??;

        if is_killed {
            rig.nodes[0].process.restart()?
        } else {
            rig.nodes[0].process.resume()?
        }
        assert!(submitted.await?.is_err_and(|error| error.is_transient()));
        traffic.donate(&rig.nodes[0].client).await?;
    }
    Ok(())
}

async fn an_entry_written_while_a_node_cannot_listen_arrives_with_no_further_write(
    rig: &mut Rig,
    traffic: &Traffic,
) -> Result<()> {
    let writer = rig.nodes[1].client.clone();
    let last = traffic.donate(&writer).await?.entry.index;
    let mut pages = rig.nodes[0].client.log(last).await?;
    pages.try_next().await?.context("the log ended")?;

    // Frozen, the node cannot connect again before the entry's notice has come and gone.
    rig.nodes[0].process.pause()?;
    let cut =
        "SELECT count(pg_terminate_backend(pid, 5000)) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'";
    assert_eq!(rig.database.primary.query("postgres", cut).await?, "2");
    let written = traffic.donate(&writer).await?;
    rig.nodes[0].process.resume()?;

    let page = timeout(Duration::from_secs(10), pages.try_next()).await??.context("the log ended")?;
    assert_eq!(page.entries, [written.receipt.inclusion.entry]);
    Ok(())
}

async fn sigterm_finishes_the_commands_in_flight(scene: &Scene, rig: &mut Rig) -> Result<()> {
    let (holder, submitted) = queue_behind_a_lock(scene, rig, &rig.nodes[0]).await?;
    let (node, signalled) = (&mut rig.nodes[0], Instant::now());
    node.process.terminate()?;
    let refuses = async || Ok(tokio::net::TcpStream::connect(("127.0.0.1", node.port)).await.err());
    eventually("the node to refuse new connections", refuses).await?;
    sleep(Duration::from_millis(300)).await;
    holder.close().await?;

    let accepted = submitted.await?.with_context(|| format!("{:?} after the signal", signalled.elapsed()))?;
    node.process.wait_for_success().await?;
    let survivor = &rig.nodes[1].client;
    survivor.inclusion(accepted.entry.index, accepted.receipt.checkpoint.body()).await?;
    Ok(())
}

/// The second would undo whatever the first had accepted in between.
async fn of_two_nodes_that_would_set_a_tail_aside_only_one_does(scene: &Scene, rig: &Rig) -> Result<()> {
    let (client, primary) = (&scene.network.client, &rig.database.primary);
    let traffic = Traffic::new(client, &scene.buyer.key);
    let (sound, forked) =
        (scene.network.folder().join("sound.dump"), scene.network.folder().join("forked.dump"));
    let to_database = |condition| rig.nodes.iter().for_each(|node| node.to_database.set(condition));
    let to_court = |condition| rig.replicas.iter().for_each(|replica| replica.to_court.set(condition));
    let adoptions = || {
        let logs = rig.nodes.iter().map(|node| std::fs::read_to_string(node.process.log_path()));
        logs.map(|log| Ok(log?.matches("took the replicas' log").count())).sum::<Result<usize>>()
    };

    // One backup ends with an entry that no replica saw, and the network goes on without that entry.
    to_court(Condition::Closed);
    primary.dump(COURT_DATABASE, &sound).await?;
    traffic.donate(&rig.nodes[0].client).await?;
    primary.dump(COURT_DATABASE, &forked).await?;
    to_database(Condition::Closed);
    primary.restore(COURT_DATABASE, &sound).await?;
    to_database(Condition::Open);
    to_court(Condition::Open);
    let traffic = Traffic::new(client, &scene.buyer.key);
    try_join_all(rig.nodes.iter().map(|node| traffic.donate(&node.client))).await?;
    traffic.ensure_nothing_lost_or_repeated().await?;

    to_court(Condition::Closed);
    to_database(Condition::Closed);
    primary.restore(COURT_DATABASE, &forked).await?;
    let (holder, before) = (hold_head(rig).await?, adoptions()?);
    to_database(Condition::Open);
    await_waiters(rig, 2).await?;
    holder.close().await?;
    try_join_all(rig.nodes.iter().map(|node| traffic.donate(&node.client))).await?;
    assert_eq!(adoptions()? - before, 1);
    to_court(Condition::Open);
    traffic.ensure_nothing_lost_or_repeated().await
}
