//! Processes that die, databases that are lost, and outages.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use anyhow::Result;
use assize_client::{Accepted, Client, random};
use assize_court::ballot::SeatId;
use assize_court::case::Phase;
use assize_court::command::Action;
use assize_court::records::Account;
use assize_court::tally::{Choice, Verdict};
use assize_devnet::{Network, eventually};
use assize_protocol::Amount;
use assize_store::Store;
use assize_tests::Scene;
use assize_wire::Keypair;
use futures::future::join_all;
use tokio::time::sleep;

use crate::{PROGRAM, code};

fn donation() -> Action {
    Action::FundTreasury { amount: Amount::new(1) }
}

async fn treasury(client: &Client) -> Result<Amount> {
    Ok(client
        .ledger()
        .await?
        .into_iter()
        .find(|(account, _)| *account == Account::Treasury)
        .map_or(Amount::ZERO, |(_, held)| held))
}

/// The checkpoint in each receipt is a prefix of a cosigned log, and so is its entry.
async fn assert_receipts_hold(client: &Client, receipts: &[Accepted]) -> Result<()> {
    let last = receipts.iter().map(|accepted| accepted.receipt.checkpoint.body().size).max().unwrap();
    let (_, overlay) =
        eventually("a cosigned log", async || Ok(Some(client.cosigned_entry(last - 1).await?))).await?;
    for old in receipts.iter().map(|accepted| accepted.receipt.checkpoint.body()) {
        let new = &overlay.body().checkpoint;
        assert_eq!(client.consistency(old.size, new.size).await?.shows_prefix(old, new), Some(true));
    }
    Ok(())
}

async fn all_replicas_reach(network: &Network, size: u64) -> Result<()> {
    for number in 0..network.replicas.len() {
        let caught_up =
            async || Ok((network.replica_status(number).await?.cosigned_size >= size).then_some(()));
        eventually(&format!("replica {number} to catch up"), caught_up).await?;
    }
    Ok(())
}

#[tokio::test]
async fn every_receipt_holds_through_kills_under_load() -> Result<()> {
    let Scene { mut network, buyer, .. } = Scene::start(PROGRAM, 0, |_| ()).await?;
    let (client, receipts, done) = (network.client.clone(), RefCell::new(Vec::new()), Cell::new(false));
    let load = join_all((0..4).map(async |_| {
        while !done.get() {
            let signed = client.sign(&buyer.key, donation());
            let accepted = eventually("a receipt", async || Ok(Some(client.submit(&signed, None).await?)))
                .await
                .unwrap();
            receipts.borrow_mut().push(accepted);
            sleep(Duration::from_millis(30)).await;
        }
    }));
    let kills = async {
        for turn in 0..12 {
            let before = receipts.borrow().len();
            eventually("more receipts", async || Ok((receipts.borrow().len() > before + 8).then_some(())))
                .await?;
            sleep(Duration::from_millis(turn as u64 * 7)).await;
            match turn {
                5 => network.postgres.restart().await?,
                _ if turn % 2 == 0 => network.court.restart()?,
                _ => network.replicas[turn % 5].restart()?,
            }
        }
        done.set(true);
        anyhow::Ok(())
    };
    tokio::try_join!(kills, async { Ok(load.await) })?;

    let receipts = receipts.into_inner();
    assert_receipts_hold(&client, &receipts).await?;
    assert_eq!(treasury(&client).await?, Amount::new(receipts.len() as u64), "each command applied once");
    all_replicas_reach(&network, receipts.iter().map(|accepted| accepted.entry.index + 1).max().unwrap())
        .await
}

#[tokio::test]
async fn a_court_that_loses_its_database_gets_the_log_back_from_the_replicas() -> Result<()> {
    let Scene { mut network, buyer, .. } = Scene::start(PROGRAM, 0, |_| ()).await?;
    let client = network.client.clone();
    let before = client.act(&buyer.key, donation(), None).await?;
    for forbidden in [
        "UPDATE entries SET run = ''",
        "DELETE FROM entries",
        "TRUNCATE entries",
        "SET assize.recovering = on; DELETE FROM entries WHERE first = 0",
    ] {
        assert!(
            format!("{:#}", network.postgres.query("court", forbidden).await.unwrap_err())
                .contains("append-only"),
            "{forbidden}"
        );
    }

    network.court.kill()?;
    network.postgres.query("postgres", "DROP DATABASE court WITH (FORCE)").await?;
    network.postgres.create_database("court").await?;
    network.court.restart()?;
    let after = client.act(&buyer.key, donation(), None).await?;
    assert_receipts_hold(&client, &[before, after]).await?;
    assert_eq!(treasury(&client).await?, Amount::new(2));
    Ok(())
}

#[tokio::test]
async fn a_replica_gives_up_a_lost_tail_only_for_a_cosigned_history_and_keeps_the_proof() -> Result<()> {
    let Scene { mut network, buyer, .. } = Scene::start(PROGRAM, 0, |_| ()).await?;
    let client = network.client.clone();
    network.replicas[1..].iter_mut().try_for_each(|replica| replica.kill())?;
    let signed = client.sign(&buyer.key, donation());
    let lost = client.submit(&signed, None).await?.entry.index;
    eventually("one replica to have the entry", async || {
        Ok((network.replica_status(0).await?.size > lost).then_some(()))
    })
    .await?;
    network.replicas[0].kill()?;

    // The court comes back from a backup that lacks the entry, and the other four go on with it.
    network.court.kill()?;
    let store = Store::open(&network.postgres.url("court"), client.genesis()).await?;
    store.appender().rebuild(client.genesis(), lost).await?.commit().await?;
    network.replicas[1..].iter_mut().chain([&mut network.court]).try_for_each(|process| process.restart())?;
    client.act(&buyer.key, donation(), None).await?;
    let again = client.send(&signed, None).await?.entry.index;
    assert!(again > lost);

    network.replicas[0].restart()?;
    all_replicas_reach(&network, again + 1).await?;
    assert_eq!((network.replica_status(0).await?.forks, network.replica_status(1).await?.forks), (1, 0));
    assert_eq!(treasury(&client).await?, Amount::new(2));
    Ok(())
}

#[tokio::test]
async fn an_outage_closes_handshakes_and_costs_no_juror_its_turn() -> Result<()> {
    let mut scene = Scene::start(PROGRAM, 22, |options| {
        (options.parameters.review_window, options.timing.overlay_lifetime) = (12, 10)
    })
    .await?;
    let (client, file) = (scene.network.client.clone(), scene.seated_case().await?);
    let (case, jurors, agent) = (file.case.id, scene.seats(&file), scene.network.cast.agent(1));
    let stakes = client.account(jurors[0].public()).await?.stake;
    for number in 0..5 {
        let knows = async || {
            Ok((scene.network.replica_status(number).await?.size
                > client.timeline(case).await?.last().unwrap().index)
                .then_some(()))
        };
        eventually("the replicas to know the panel", knows).await?;
    }
    scene.network.court.kill()?;

    // The replicas serve the overlay for as long as it lasts, and then everything fails closed.
    scene.network.shake_hands(&scene.buyer, &agent).await?;
    let ballot = |key: &Keypair| {
        let seat = SeatId { network: client.network(), case, round: 0, juror: key.public() };
        client.sign(
            key,
            Action::Ballot(
                seat.cast(key, Choice::Harm, None, client.lineage().current(), random()).unwrap().0,
            ),
        )
    };
    // This ballot never goes to the court, and the replicas that hold it are killed too.
    client.relay(&ballot(&jurors[0])).await?;
    scene.network.replicas.iter_mut().try_for_each(|replica| replica.restart())?;
    sleep(Duration::from_secs(file.parameters.review_window + 2)).await;
    assert_eq!(code(scene.network.shake_hands(&scene.buyer, &agent).await.map(drop)), "overlay_stale");

    scene.network.court.restart()?;
    eventually("handshakes to work again", async || {
        Ok(Some(scene.network.shake_hands(&scene.buyer, &agent).await?))
    })
    .await?;
    scene.vote(case, &jurors[1..], Choice::Harm).await?;
    let file = scene.network.reach(case, 0, Phase::Final).await?;
    assert_eq!(
        (file.case.verdict, file.rounds[0].tally().count(Choice::Harm)),
        (Some(Verdict::Revocation), 7)
    );
    for juror in &jurors {
        assert_eq!(client.account(juror.public()).await?.stake, stakes);
    }
    eventually("the relay to empty", async || {
        Ok((scene.network.replica_status(0).await?.relayed == 0).then_some(()))
    })
    .await
}
