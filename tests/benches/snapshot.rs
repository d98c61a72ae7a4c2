//! A replica's work in PostgreSQL for an epoch, and for its first proofs and searches, with few agents and many.

use std::time::Instant;

use anyhow::{Result, ensure};
use assize_store::Store;
use assize_tests::load::{Timings, hundredths};
use assize_tests::{Scene, roster};
use serde_json::{Map, json};

const SIZES: [u64; 2] = [1_000, 1_000_000];
/// The fourth is the first that also deletes one.
const EPOCHS: u64 = 4;
const SAMPLES: u64 = 101;
const PAGE: usize = 50;

#[tokio::main]
async fn main() -> Result<()> {
    let Scene { mut network, .. } = Scene::start(env!("CARGO_BIN_EXE_assize-under-test"), 0, |_| ()).await?;
    network.servers().try_for_each(|process| process.kill())?;
    let (replica, mut report) = (network.cast.replica(0).key, Map::new());
    for agents in SIZES {
        let url = network.postgres.create_database(&format!("agents_{agents}")).await?;
        let store = Store::open(&url, network.client.genesis()).await?;
        roster::next_epoch(&store, &replica, roster::enrolments(agents)).await?;
        for _ in 2..EPOCHS {
            roster::next_epoch(&store, &replica, Vec::new()).await?;
        }
        let started = Instant::now();
        let snapshot = roster::next_epoch(&store, &replica, Vec::new()).await?;
        let epoch_s = hundredths(started.elapsed().as_secs_f64());

        let (mut proofs, mut searches) = (Timings(Vec::new()), Timings(Vec::new()));
        for agent in (0..SAMPLES).map(roster::agent) {
            let started = Instant::now();
            let proven = store.prove_agents(EPOCHS, &[agent]).await?;
            proofs.0.push(started.elapsed());
            ensure!(snapshot.contains(&proven[0]));

            let started = Instant::now();
            let page = store.providers(EPOCHS, &roster::CAPABILITY.into(), Some(agent), PAGE).await?;
            ensure!(store.prove_agents(EPOCHS, &page).await?.len() == page.len());
            searches.0.push(started.elapsed());
        }
        let figures = json!({ "epoch_s": epoch_s, "proof_ms": proofs.percentile_ms(50), "search_ms": searches.percentile_ms(50) });
        report.insert(agents.to_string(), figures);
    }
    println!("{}", json!(report));
    Ok(())
}
