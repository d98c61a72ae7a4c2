//! The runbooks for backups, failover and upgrades, step by step.

use std::time::Instant;

use anyhow::{Context, Result};
use assize_court::case::Category;
use assize_devnet::eventually;
use assize_tests::rig::{
    COURT_DATABASE, Condition, CourtNode, Traffic, donation, plain_http, restart_gracefully, url_of,
};
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};
use tokio::time::{Duration, sleep};

use crate::{Shell, start_rig};

async fn audit(shell: &Shell, court: &str) -> Result<()> {
    assert_eq!(shell.json(&format!("audit {court}"), 0).await?["valid"], true);
    Ok(())
}

/// What a node that is starting first says to a query for the cases.
async fn first_answer(node: &CourtNode) -> Result<Value> {
    let (http, query) = (plain_http()?, json!({ "query": "{ cases { nodes { id } } }" }));
    let ask = async || {
        Ok(http
            .post(format!("{}/graphql", url_of(node.port)))
            .timeout(Duration::from_secs(20))
            .json(&query)
            .send()
            .await
            .ok())
    };
    Ok(eventually("the node to listen", ask).await?.json().await?)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_court_gets_its_log_from_the_replicas_and_its_evidence_from_the_parties() -> Result<()> {
    let (scene, mut rig) = start_rig().await?;
    let (network, client, buyer) = (&scene.network, &scene.network.client, &scene.buyer.key);
    let (shell, backup) = (Shell::on(network), network.folder().join("backup.dump"));
    let traffic = Traffic::new(client, buyer);
    let file = async || {
        let (filing, report) = network.filing(&scene.misdelivery().await?, Category::Misdelivery);
        let filing = client.sign(buyer, filing);
        let accepted = client.send(&filing, Some(&report)).await?;
        traffic.keep(&accepted, Instant::now());
        anyhow::Ok((accepted.filed_case().context("no case")?, report, filing))
    };
    let (earlier, earlier_report, _) = file().await?;
    traffic.during(rig.database.primary.dump(COURT_DATABASE, &backup)).await?;
    let (later, later_report, _) = file().await?;
    let (last, last_report, last_filing) = file().await?;

    for node in &mut rig.nodes {
        node.process.terminate()?;
        node.process.wait_for_success().await?;
    }
    rig.database.primary.restore(COURT_DATABASE, &backup).await?;
    // This lock lets a node read the backup, and keeps it from writing what it has recovered.
    let mut holder = PgConnection::connect(&rig.database.primary.url(COURT_DATABASE)).await?;
    sqlx::raw_sql("BEGIN; LOCK topics IN EXCLUSIVE MODE").execute(&mut holder).await?;
    rig.nodes.iter_mut().try_for_each(|node| node.process.restart())?;
    for node in &rig.nodes {
        let answer = first_answer(node).await?;
        assert_eq!(answer["errors"][0]["extensions"]["code"], "unavailable", "{answer}");
    }
    holder.close().await?;
    for node in &mut rig.nodes {
        node.wait_until_ready().await?;
    }
    traffic.ensure_nothing_lost_or_repeated().await?;
    audit(&shell, &network.court_url).await?;

    assert!(client.evidence(buyer, earlier).await?.get(&earlier_report.digest()).is_some());
    assert!(client.evidence(buyer, later).await?.get(&later_report.digest()).is_none());
    client.upload(later, &later_report).await?;
    assert!(client.evidence(buyer, later).await?.get(&later_report.digest()).is_some());
    // A repeat of the filing does as well, and is what a daemon sends.
    assert_eq!(client.send(&last_filing, Some(&last_report)).await?.filed_case(), Some(last));
    assert!(client.evidence(buyer, last).await?.get(&last_report.digest()).is_some());

    // With no quorum to ask, a node serves the log that it has.
    rig.replicas[..3].iter_mut().try_for_each(|replica| replica.process.kill())?;
    rig.nodes[0].process.restart()?;
    assert_eq!(
        first_answer(&rig.nodes[0]).await?["data"]["cases"]["nodes"].as_array().map(Vec::len),
        Some(3)
    );
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failover_loses_no_receipt() -> Result<()> {
    let (scene, mut rig) = start_rig().await?;
    let (network, shell) = (&scene.network, Shell::on(&scene.network));
    let traffic = Traffic::new(&network.client, &scene.buyer.key);
    let (report, _) = shell.output("doctor --config node-0.toml", 0).await?;
    assert!(report.contains("a synchronous standby is attached"), "{report}");

    traffic
        .during(async {
            // The replicas hear nothing, so only the standby can save these receipts.
            rig.replicas.iter().for_each(|replica| replica.to_court.set(Condition::Closed));
            traffic.moves().await?;
            rig.database.replication.set(Condition::Silent);
            sleep(Duration::from_secs(1)).await;
            rig.fail_over().await?;
            rig.replicas.iter().for_each(|replica| replica.to_court.set(Condition::Open));
            for node in &rig.nodes {
                traffic.donate(&node.client).await?;
            }
            traffic.moves().await
        })
        .await?;
    traffic.ensure_nothing_lost_or_repeated().await?;
    shell.output("doctor --config node-1.toml", 0).await?;
    audit(&shell, &network.court_url).await
}

#[tokio::test(flavor = "multi_thread")]
async fn servers_restart_one_at_a_time_while_commands_flow() -> Result<()> {
    let (scene, mut rig) = start_rig().await?;
    let (client, buyer) = (&scene.network.client, &scene.buyer.key);
    let traffic = Traffic::new(client, buyer);
    traffic
        .during(async {
            rig.database.primary.dump(COURT_DATABASE, &scene.network.folder().join("backup.dump")).await?;
            for replica in &mut rig.replicas {
                restart_gracefully(&mut replica.process).await?;
                replica.wait_until_at(traffic.donate(client).await?.entry.index + 1).await?;
            }
            for node in &mut rig.nodes {
                node.process.terminate()?;
                node.process.wait_for_success().await?;
                // The other node carries the whole network meanwhile.
                client.act(buyer, donation(), None).await?;
                node.process.restart()?;
                node.wait_until_ready().await?;
            }
            traffic.moves().await
        })
        .await?;
    traffic.ensure_nothing_lost_or_repeated().await?;
    Shell::on(&scene.network).output("doctor --config node-0.toml", 0).await.map(drop)
}
