//! `assize doctor`: tries a server's settings against everything that they name, and changes nothing.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use assize_client::replica::GetStatus;
use assize_client::{Client, now};
use assize_court::genesis::Genesis;
use assize_court::secrets::{CourtSecrets, ReplicaSecrets};
use assize_rails::{EvmNode, Rails};
use assize_store::{Examination, SynchronousStandby};
use futures::future::join_all;
use serde::Serialize;
use serde_json::json;

use super::settings::{CourtSettings, ReplicaSettings};
use super::{own_url, read_fit_genesis};
use crate::{files, terminal, vault};

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    /// A court's or a replica's settings
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    check: String,
    fault: Option<String>,
    mend: Option<&'static str>,
    /// Worth knowing, and no fault.
    note: Option<&'static str>,
}

impl Finding {
    fn new(check: impl Into<String>, fault: Option<String>, mend: &'static str) -> Self {
        Self { check: check.into(), mend: fault.is_some().then_some(mend), fault, note: None }
    }
}

async fn check(
    name: impl Into<String>,
    mend: &'static str,
    probe: impl Future<Output = Result<()>>,
) -> Finding {
    let outcome = tokio::time::timeout(PATIENCE, probe).await.context("no answer").flatten();
    Finding::new(name, outcome.err().map(|error| format!("{error:#}")), mend)
}

fn standby(seen: &Examination) -> Finding {
    let faulty = |fault: &str, mend| Finding::new("standby", Some(fault.into()), mend);
    let note = match seen.standby {
        SynchronousStandby::NotAskedFor => {
            "none is synchronous, so losing this server loses what no backup holds"
        }
        _ if ["local", "remote_write"].contains(&&*seen.synchronous_commit) => {
            return faulty("commits do not wait for its disk", "Set synchronous_commit = on.");
        }
        SynchronousStandby::Missing => {
            return faulty(
                "synchronous_standby_names asks for one and none is attached, so every commit hangs",
                "Start the standby, with an application_name that the setting lists.",
            );
        }
        SynchronousStandby::Hidden => "one is connected; grant pg_read_all_stats to see if it is synchronous",
        SynchronousStandby::Attached => "a synchronous standby is attached",
    };
    Finding { note: Some(note), ..Finding::new("standby", None, "") }
}

async fn database(url: &str, genesis: &Genesis) -> Vec<Finding> {
    let mut seen = None;
    let reached =
        check("database", "Start PostgreSQL, create the database, and check database_url.", async {
            seen = Some(assize_store::examine(url).await?);
            Ok(())
        })
        .await;
    let Some(seen) = seen else { return vec![reached] };
    let mut findings = vec![reached];
    for (name, fault, mend) in [
        ("primary", seen.is_standby.then(|| "it is a standby".into()), "Point database_url at the primary."),
        (
            "fsync",
            (!seen.fsync).then(|| "it is off".into()),
            "Set fsync = on in postgresql.conf, and reload.",
        ),
        (
            "synchronous_commit",
            (seen.synchronous_commit == "off").then(|| "it is off, which the server has to override".into()),
            "Set synchronous_commit = on for the server, the database and the role.",
        ),
        (
            "database network",
            seen.network
                .filter(|held| *held != genesis.network())
                .map(|held| format!("it holds network {held}")),
            "Use this network's own database, or an empty one.",
        ),
    ] {
        findings.push(Finding::new(name, fault, mend));
    }
    findings.extend((!seen.is_standby).then(|| standby(&seen)));
    findings
}

async fn chain_node(name: String, node: &EvmNode) -> Finding {
    check(name, "Name a running node of this chain that serves the `finalized` tag.", async {
        node.check_chain().await?;
        Ok(node.final_beacon(now()).await.map(drop)?)
    })
    .await
}

async fn contract(node: &EvmNode, client: &Client) -> Finding {
    let mend =
        "Check that the node is in sync. During a handover, wait until the change of signers is final.";
    check("vault", mend, async {
        vault::check(node, &client.genesis().charter.vault, client.lineage().current()).await.map(drop)
    })
    .await
}

/// Asks every replica how it is, and learns the handovers from them, since the court may be down.
async fn peers(client: &Client) -> Vec<Finding> {
    let founders = client.replicas();
    let call = assize_client::replica::GetHandovers { after: 0 };
    for handovers in join_all(founders.iter().map(|replica| replica.call(&call))).await.into_iter().flatten()
    {
        client.learn_handovers(&handovers);
    }
    let mend =
        "Ask its operator to run `assize doctor`. If it objects, run `assize audit` on the court's log.";
    let replicas = client.replicas();
    join_all(replicas.iter().map(|replica| {
        check(format!("replica {}", replica.url()), mend, async {
            let status = replica.call(&GetStatus {}).await?;
            if let Some(objection) = status.objection {
                bail!("it refuses the court's entries: {objection}");
            }
            ensure!(status.forks == 0, "it holds proof that the court showed two histories");
            Ok(())
        })
    }))
    .await
}

async fn court_and_clock(client: &Client, url: &str) -> Vec<Finding> {
    let mend = "Start the court, and check its address and that both use the same genesis.";
    let reached = check("court", mend, async {
        client.learn_handovers(Client::connect(url, client.network()).await?.lineage().handovers());
        Ok(())
    })
    .await;
    if reached.fault.is_some() {
        return vec![reached];
    }
    let mend = "Set this machine's clock by NTP. If it is right, bring a quorum of replicas back.";
    let clock = check("clock", mend, async {
        let overlay = client.overlay().await?.context("the replicas have cosigned nothing yet")?;
        let (theirs, ours, timing) = (overlay.body().time, now(), client.genesis().charter.timing);
        ensure!(theirs <= ours + timing.skew, "this clock is {} s behind the replicas'", theirs - ours);
        ensure!(
            ours < theirs + timing.overlay_validity(),
            "by this clock the overlay is {} s old",
            ours - theirs
        );
        Ok(())
    });
    vec![reached, clock.await]
}

const MEND_KEYS: &str =
    "Name the right seed file and its passphrase. A new key has no say until a handover names it.";

async fn court(config: &Path) -> Result<Vec<Finding>> {
    let settings = CourtSettings::load(config)?;
    let (genesis, url) = (read_fit_genesis(&settings.genesis)?, own_url(settings.listen));
    let client = Client::with_genesis(&url, genesis.clone())?;
    let mut findings = database(&settings.database_url, &genesis).await;
    findings.extend(court_and_clock(&client, &url).await);
    findings.extend(peers(&client).await);
    let keys = check("keys", MEND_KEYS, async {
        settings.secret.unlock()?;
        let held = settings.keys.iter().map(|key| Ok(CourtSecrets::from_seed(&key.unlock()?.0).public()));
        let wanted = client.lineage().current().court.clone();
        ensure!(
            held.collect::<Result<Vec<_>>>()?.contains(&wanted),
            "none is the court's key, {}",
            wanted.key
        );
        Ok(())
    });
    findings.push(keys.await);
    let rails =
        check("rails", "Give each rail of the genesis a node, with its token and full finality.", async {
            let rails = Rails::final_only(&settings.rails)?;
            let lacking = genesis.charter.rails.iter().find(|rail| !rails.supports(rail));
            lacking.map_or(Ok(()), |rail| bail!("no node is set for {}", json!(rail)))
        });
    findings.push(rails.await);
    for chain in &settings.rails.evm {
        let node = chain.node()?;
        findings.push(chain_node(format!("node of chain {}", chain.chain_id), &node).await);
        if chain.chain_id == genesis.charter.vault.chain_id {
            findings.push(contract(&node, &client).await);
        }
    }
    if let Some(monero) = &settings.rails.monero {
        let mend = "Start monerod on the network that the settings name, let it sync, and check daemon_url.";
        findings.push(check("monero daemon", mend, async { Ok(monero.check_daemon().await?) }).await);
        let mend = "Start monero-wallet-rpc with --wallet-dir, and check wallet_url and its login.";
        findings.push(check("monero wallet", mend, async { Ok(monero.check_wallet_server().await?) }).await);
    }
    Ok(findings)
}

async fn replica(config: &Path) -> Result<Vec<Finding>> {
    let settings = ReplicaSettings::load(config)?;
    let genesis = read_fit_genesis(&settings.genesis)?;
    let client = Client::with_genesis(&settings.court_url, genesis.clone())?;
    let mut findings = database(&settings.database_url, &genesis).await;
    findings.extend(court_and_clock(&client, &settings.court_url).await);
    findings.extend(peers(&client).await);
    let keys = check("keys", MEND_KEYS, async {
        let (secrets, lineage) = (ReplicaSecrets::from_seed(&settings.key.unlock()?.0), client.lineage());
        let is_listed =
            lineage.current().replicas.iter().any(|listed| *listed == secrets.public(listed.url.clone()));
        ensure!(is_listed, "the keys of {} are not those of a present replica", secrets.key.public());
        Ok(())
    });
    findings.push(keys.await);
    let vault_node = EvmNode::new(&settings.vault_node, genesis.charter.vault.chain_id)?;
    let beacon_node = EvmNode::new(&settings.beacon_node, genesis.charter.beacon_chain_id)?;
    findings.push(chain_node("vault_node".into(), &vault_node).await);
    findings.push(chain_node("beacon_node".into(), &beacon_node).await);
    findings.push(contract(&vault_node, &client).await);
    Ok(findings)
}

#[tokio::main]
pub async fn run(Args { config, json }: Args) -> Result<ExitCode> {
    let written: toml::Table = files::read_toml(&config)?;
    let is_court = ["keys", "secret", "rails"].iter().any(|key| written.contains_key(*key));
    let findings = if is_court { court(&config).await? } else { replica(&config).await? };
    let healthy = findings.iter().all(|finding| finding.fault.is_none());
    if json {
        terminal::print_json(&json!({ "healthy": healthy, "checks": findings }))?;
    } else {
        for Finding { check, fault, mend, note } in &findings {
            let note = note.map(|note| format!(": {note}")).unwrap_or_default();
            match fault.as_ref().zip(*mend) {
                None => terminal::print_line(format_args!("ok     {check}{note}"))?,
                Some((fault, mend)) => terminal::print_line(format_args!("FAULT  {check}: {fault}. {mend}"))?,
            }
        }
    }
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
