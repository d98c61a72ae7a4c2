//! A batch that locks nothing, since it presumes that its cache is true, must never write when it is not.

use anyhow::Result;
use assize_client::Client;
use assize_court::case::Phase;
use assize_court::command::{Action, Tick};
use assize_court::tables::TICKS;
use assize_court::tally::Choice;
use assize_court::verified::Verified;
use assize_devnet::eventually;
use assize_store::{Appender, Store, StoreError};
use assize_tests::{Scene, docket};

use crate::PROGRAM;

/// A refusal is left for the commit to confirm, as a court's writer leaves it.
async fn write(appender: &mut Appender, command: &Verified) -> Result<bool, StoreError> {
    let mut batch = appender.begin_for(&[command], 0).await?;
    let is_accepted = match batch.apply(command).await {
        Err(StoreError::Refused(_)) => false,
        applied => applied.map(|_| true)?,
    };
    batch.commit().await.map(|_| is_accepted)
}

#[tokio::test]
async fn a_writer_that_was_overtaken_writes_nothing_and_refuses_nothing() -> Result<()> {
    let Scene { mut network, .. } = Scene::start(PROGRAM, 0, |_| ()).await?;
    network.servers().try_for_each(|process| process.kill())?;
    let (client, replica) = (&network.client, network.cast.replica(0).key);
    let tick = |sequence: u64| {
        let tick = Tick { sequence: 1_000_000 + sequence, ..Tick::default() };
        Verified::new(client.sign(&replica, Action::Tick(Box::new(tick)))).unwrap()
    };
    let store = Store::open(&network.postgres.url("court"), client.genesis()).await?;
    let (mut ours, mut theirs) = (store.appender(), store.appender());
    let is_overtaken = |outcome| matches!(outcome, Err(StoreError::Overtaken));
    assert!(write(&mut ours, &tick(1)).await? && write(&mut ours, &tick(2)).await?);

    assert!(write(&mut theirs, &tick(4)).await?);
    let (before, stale) = (store.head().await?.checkpoint, tick(3));
    assert!(is_overtaken(write(&mut ours, &stale).await));
    assert_eq!((store.head().await?.checkpoint, store.find_command(stale.id()).await?), (before, None));
    assert_eq!(store.read(|view| TICKS.load(view, replica.public())).await?.sequence, 1_000_004);
    assert!(!write(&mut ours, &stale).await?);

    // A rollback makes acceptable what the cache would refuse.
    theirs.rebuild(client.genesis(), before.size - 1).await?.commit().await?;
    assert!(is_overtaken(write(&mut ours, &stale).await));
    assert!(write(&mut ours, &stale).await?);

    // A rebuild ends at the same log, but with rows that a waiting statement cannot see.
    let (rebuilt, next) = (theirs.rebuild(client.genesis(), u64::MAX).await?, tick(5));
    let release = async {
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'";
        let waits = async || Ok((network.postgres.query("postgres", waiting).await? == "1").then_some(()));
        eventually("the writer to wait", waits).await?;
        anyhow::Ok(rebuilt.commit().await?)
    };
    let (written, released) = tokio::join!(write(&mut ours, &next), release);
    released?;
    assert!(is_overtaken(written) && write(&mut ours, &next).await?);
    Ok(())
}

#[tokio::test]
async fn ballots_sent_to_two_nodes_at_once_are_each_accepted_the_first_time() -> Result<()> {
    let scene = Scene::start(PROGRAM, 22, docket::unhurried).await?;
    let (network, (_node, url)) = (&scene.network, scene.network.add_court_node("second")?);
    let nodes = [network.client.clone(), Client::with_genesis(&url, network.client.genesis().clone())?];
    let cases = scene.seat_cases(8).await?;
    eventually("the second node", async || {
        Ok(Some(reqwest::get(format!("{url}/ready")).await?.error_for_status()?))
    })
    .await?;
    for pair in scene.ballots(&cases).chunks(2) {
        tokio::try_join!(nodes[0].submit(&pair[0], None), nodes[1].submit(&pair[1], None))?;
    }
    for case in cases {
        let file = network.reach(case.id, 0, Phase::AppealWindow).await?;
        assert!(file.current_round().seats.iter().all(|seat| seat.choice() == Some(Choice::Harm)));
    }
    Ok(())
}
