//! `assize doctor` names each fault, and only that one.

use std::path::Path;

use anyhow::Result;
use assize_court::genesis::Genesis;
use assize_devnet::{Monero, Network, NetworkOptions, eventually, free_port};
use assize_store::Store;
use assize_tests::rig::{COURT_DATABASE, edit_settings, url_of};

use crate::{PROGRAM, Shell, start_rig};

async fn faults_after(
    network: &Network,
    config: &str,
    edit: impl FnOnce(&mut toml::Value),
) -> Result<Vec<String>> {
    edit_settings(network, config, "broken.toml", edit)?;
    Shell::on(network).faults("broken.toml").await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_finds_faults_of_settings_databases_and_standbys() -> Result<()> {
    let (scene, mut rig) = start_rig().await?;
    let (network, shell, nowhere) = (&scene.network, Shell::on(&scene.network), free_port()?);
    let (genesis, spare) = (network.client.genesis(), &network.postgres);
    let foreign = spare.create_database("foreign").await?;
    Store::open(&foreign, &Genesis { time: genesis.time + 1, ..genesis.clone() }).await?;
    for (key, value, fault) in [
        ("database_url", spare.url("absent"), "database"),
        ("database_url", rig.database.standby.url(COURT_DATABASE), "primary"),
        ("database_url", foreign, "database network"),
        ("listen", format!("127.0.0.1:{nowhere}"), "court"),
    ] {
        assert_eq!(
            faults_after(network, "node-0.toml", |settings| settings[key] = value.into()).await?,
            [fault]
        );
    }
    for (key, value, faults) in [
        ("url", url_of(nowhere).into(), ["node of chain 31337", "vault"]),
        ("chain_id", toml::Value::from(5), ["rails", "node of chain 5"]),
    ] {
        assert_eq!(
            faults_after(network, "node-0.toml", |settings| settings["rails"]["evm"][0][key] = value).await?,
            faults
        );
    }
    let other_seed = |settings: &mut toml::Value| settings["keys"][0]["file"] = "replica-0.key".into();
    assert_eq!(faults_after(network, "node-0.toml", other_seed).await?, ["keys"]);
    spare.set("fsync", "off").await?;
    let unsynced = |settings: &mut toml::Value| settings["database_url"] = spare.url("mint").into();
    assert_eq!(faults_after(network, "node-0.toml", unsynced).await?, ["fsync"]);
    shell.refuses("court serve --config broken.toml", "fsync off").await?;

    let (report, _) = shell.output("doctor --config replica-0.toml", 0).await?;
    assert!(report.contains("standby: none is synchronous"), "{report}");
    let primary = &rig.database.primary;
    primary.query("postgres", "CREATE ROLE plain LOGIN").await?;
    let as_plain = primary.url("postgres").replace("postgres@", "plain@");
    edit_settings(network, "node-0.toml", "plain.toml", |settings| {
        settings["database_url"] = as_plain.into()
    })?;
    let (report, _) = shell.output("doctor --config plain.toml", 0).await?;
    assert!(report.contains("grant pg_read_all_stats"), "{report}");
    primary.set("synchronous_commit", "local").await?;
    assert_eq!(shell.faults("node-0.toml").await?, ["standby"]);
    primary.set("synchronous_commit", "on").await?;

    let witness = Store::open(&rig.replica_database.url("replica_4"), genesis).await?;
    witness.put_note("fork", &[], &[]).await?;
    assert_eq!(shell.faults("node-0.toml").await?, [format!("replica {}", rig.replicas[4].inbound.url())]);

    rig.database.standby.kill()?;
    let is_missed = async || Ok(shell.faults("node-0.toml").await?.contains(&"standby".into()).then_some(()));
    eventually("the standby to be missed", is_missed).await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_tries_monero_nodes() -> Result<()> {
    let monero = Monero::start().await?;
    let wallet = monero.start_wallet_rpc().await?;
    let options = NetworkOptions { agents: 1, monero: Some(monero.settings(&wallet)?), ..Default::default() };
    let network = Network::start(Path::new(PROGRAM), options).await?;
    let (report, _) = Shell::on(&network).output("doctor --config court.toml", 0).await?;
    assert!(report.contains("monero daemon") && report.contains("monero wallet"), "{report}");
    for (key, value, fault) in [
        ("network", "stagenet", "monero daemon"),
        ("daemon_url", &*url_of(free_port()?), "monero daemon"),
        ("wallet_url", monero.url(), "monero wallet"),
    ] {
        let edit = |settings: &mut toml::Value| settings["rails"]["monero"][key] = value.into();
        assert_eq!(faults_after(&network, "court.toml", edit).await?, [fault]);
    }
    Ok(())
}
