//! Start-up, memory, a write, a page of each list and a proof, with 1,000,000 entries against 100,000.
//!
//! Both networks run at once and are measured in turn, so that the machine's moods fall on both.

use std::time::Instant;

use anyhow::{Context, Result};
use assize_court::command::Action;
use assize_protocol::Amount;
use assize_tests::history::{ENTRIES_A_CASE, History};
use assize_tests::load::{hundredths, median, resident_mib};
use assize_tests::restart::{answers, start_ms};
use assize_tests::{Scene, docket};
use serde_json::{Map, Value, json};

const SIZES: [u64; 2] = [100_000, 1_000_000];
const STARTS: u64 = 15;
const SAMPLES: u64 = 501;

/// Each is asked at places spread over the whole log, so that no cache flatters it.
fn queries(scene: &Scene, entries: u64, sample: u64) -> Vec<(&'static str, String)> {
    let entry = (entries - 5_000) * (sample * 37 % SAMPLES) / SAMPLES + 2_000;
    let (case, member) =
        (entry / ENTRIES_A_CASE, scene.members[sample as usize % scene.members.len()].public());
    vec![
        (
            "cases",
            format!(
                "{{ cases(after: \"{case}\") {{ nodes {{ id phase verdict rounds {{ seats {{ key choice }} }} }} }} }}"
            ),
        ),
        ("members", "{ members { nodes { key status } } }".into()),
        ("ledger", "{ ledger { nodes { account amount } } }".into()),
        ("entries", format!("{{ entries(after: \"{entry}\") {{ nodes {{ index canonical }} }} }}")),
        ("timeline", format!("{{ entries(case: {case}) {{ nodes {{ index events }} }} }}")),
        (
            "inbox",
            format!("{{ inbox(key: \"{member}\", after: \"{}\") {{ nodes {{ kind case }} }} }}", entry << 16),
        ),
        ("standings", format!("{{ standings(after: \"{case}\") {{ nodes {{ agent standing }} }} }}")),
        ("inclusion", format!("{{ inclusion(index: {entry}, size: {entries}) {{ canonical }} }}")),
        ("consistency", format!("{{ consistency(old: {entry}, new: {entries}) {{ canonical }} }}")),
    ]
}

async fn ms<T>(work: impl Future<Output = Result<T>>) -> Result<f64> {
    let started = Instant::now();
    work.await.map(|_| started.elapsed().as_secs_f64() * 1e3)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (mut scenes, http) = (Vec::new(), reqwest::Client::new());
    for entries in SIZES {
        eprintln!("writing {entries} entries");
        let mut scene = Scene::start(env!("CARGO_BIN_EXE_assize-under-test"), 22, docket::unhurried).await?;
        scene.grow(History { revocations: entries.div_ceil(ENTRIES_A_CASE), ..History::default() }).await?;
        scene
            .network
            .client
            .act(&scene.buyer.key, Action::FundTreasury { amount: Amount::new(1) }, None)
            .await?;
        scenes.push(scene);
    }

    let mut figures = std::collections::BTreeMap::<String, [Vec<f64>; 2]>::new();
    let mut note =
        |name: &str, size: usize, figure| figures.entry(name.into()).or_default()[size].push(figure);
    let in_turn = |samples| (0..samples).flat_map(|sample| [(sample, 0), (sample, 1)]);
    for (_, size) in in_turn(STARTS) {
        let network = &mut scenes[size].network;
        let ready = answers(http.get(format!("{}/ready", network.court_url)));
        note("start_ms", size, start_ms(&mut network.court, ready).await?);
    }
    for (_, size) in in_turn(SAMPLES) {
        let (scene, client) = (&scenes[size], &scenes[size].network.client);
        let donation = client.sign(&scene.buyer.key, Action::FundTreasury { amount: Amount::new(1) });
        note("write_ms", size, ms(async { Ok(client.submit(&donation, None).await?) }).await?);
    }
    // Apart from the writes, or the first queries after each would share the cores with five replicas following it.
    for (sample, size) in in_turn(SAMPLES) {
        let (scene, client) = (&scenes[size], &scenes[size].network.client);
        for (name, query) in queries(scene, SIZES[size], sample) {
            note(
                &format!("{name}_ms"),
                size,
                ms(async { Ok(client.graphql().request(&query, json!({}), None).await?) }).await?,
            );
        }
        note("court_mib", size, resident_mib(scene.network.court.pid())?);
        note("replica_mib", size, resident_mib(scene.network.replicas[0].pid())?);
    }

    let medians: Vec<_> = figures.into_iter().map(|(name, sizes)| (name, sizes.map(median))).collect();
    let (worst, ratio) = medians
        .iter()
        .map(|(name, [small, large])| (name, large / small))
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .context("no figures")?;
    let mut report: Map<_, _> =
        medians.iter().map(|(name, sizes)| (name.clone(), json!(sizes.map(hundredths)))).collect();
    report.extend([("worst".into(), json!(worst)), ("worst_ratio".into(), json!(hundredths(ratio)))]);
    println!("{}", Value::from(report));
    Ok(())
}
