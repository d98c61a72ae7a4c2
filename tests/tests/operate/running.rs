//! `assize doctor`, settings from the environment, monitoring, and rebuilding state.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use assize_devnet::{Launch, Network, NetworkOptions, eventually};
use assize_protocol::Amount;
use serde_json::Value;

use crate::{PROGRAM, Shell};

async fn gauge(url: &str, name: &str) -> Result<u64> {
    let page = reqwest::get(format!("{url}/metrics")).await?.text().await?;
    let value = page.lines().find_map(|line| line.strip_prefix(&format!("assize_{name} ")));
    Ok(value.with_context(|| page.clone())?.parse()?)
}

async fn await_health(url: &str, status: u16) -> Result<()> {
    let probe = async || Ok((reqwest::get(format!("{url}/health")).await?.status() == status).then_some(()));
    eventually("a change of health", probe).await
}

#[tokio::test]
async fn faults_are_seen_and_state_is_rebuilt() -> Result<()> {
    let mut network =
        Network::start(Path::new(PROGRAM), NetworkOptions { agents: 1, ..Default::default() }).await?;
    let (shell, court) = (Shell::on(&network), network.court_url.clone());
    let replica = network.client.replicas()[0].url().to_owned();
    let buyer = network.cast.buyer().public();
    network.deposit(buyer, Amount::new(7)).await?;
    shell.output("doctor --config court.toml", 0).await?;
    shell.output("doctor --config replica-0.toml", 0).await?;
    assert_eq!((gauge(&court, "court_writing").await?, gauge(&replica, "replica_objecting").await?), (1, 0));
    assert!(gauge(&replica, "cosigned_size").await? > 1);

    let settings = fs::read_to_string(network.folder().join("replica-0.toml"))?;
    network.postgres.query("mint", "ALTER DATABASE mint SET synchronous_commit = off").await?;
    let broken = settings.replace("replica-0.key", "court-0.key").replace("/replica_0", "/mint");
    shell.save("broken.toml", broken.replace(network.anvil.url(), &court))?;
    assert_eq!(
        shell.faults("broken.toml").await?,
        ["synchronous_commit", "keys", "vault_node", "beacon_node", "vault"]
    );
    let misspelt = Shell::on(&network).with("ASSIZE_DATABSE_URL", "x");
    misspelt.refuses("replica serve --config replica-0.toml", "ASSIZE_DATABSE_URL").await?;

    network.replicas[..3].iter_mut().try_for_each(|replica| replica.kill())?;
    await_health(&court, 503).await?;
    assert!(gauge(&court, "overlay_age_seconds").await? >= 13);
    let seen = shell.faults("court.toml").await?;
    assert_eq!((seen.len(), &*seen[0]), (4, "clock"), "{seen:?}");

    network.court.kill()?;
    for (database, words) in [
        ("court", "court rebuild --config court.toml"),
        ("replica_0", "replica rebuild --config replica-0.toml"),
    ] {
        let rows = "SELECT count(*) FROM state";
        let before = network.postgres.query(database, rows).await?;
        network.postgres.query(database, "DELETE FROM state").await?;
        assert!(shell.json(words, 0).await?["size"].as_u64() > Some(1));
        assert_eq!(network.postgres.query(database, rows).await?, before);
    }

    let rest: Vec<_> = settings.lines().filter(|line| !line.starts_with("database_url")).collect();
    shell.save("partial.toml", rest.join("\n"))?;
    let from_environment = Launch::new(PROGRAM, network.folder().join("json.log"))
        .args(["replica", "serve", "--config"])
        .arg(network.folder().join("partial.toml"))
        .env("ASSIZE_DATABASE_URL", network.postgres.url("replica_0"))
        .env("ASSIZE_LOG_FORMAT", "json")
        .spawn()?;
    network.court.restart()?;
    await_health(&court, 200).await?;
    await_health(&replica, 200).await?;
    assert_eq!(network.client.account(buyer).await?.balance, Amount::new(7));
    let log = fs::read_to_string(from_environment.log_path())?;
    let lines: Vec<Value> = log.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    assert!(lines.iter().any(|line| line["message"] == "the replica is serving"), "{log}");
    Ok(())
}
