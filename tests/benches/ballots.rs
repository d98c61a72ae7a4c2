//! Signed ballots accepted a second through GraphQL over HTTP, against Message DB's unsigned appends.

use anyhow::Result;
use assize_court::case::Phase;
use assize_tests::load::{self, Timings, hundredths, median};
use assize_tests::message_db::MessageDb;
use assize_tests::{Scene, docket};
use serde_json::json;

const CLIENTS: usize = 256;
const RUNS: usize = 3;
const CASES_A_RUN: usize = 4_000;
const CASES_WITH_REPLICAS: usize = 1_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut scene = Scene::start(env!("CARGO_BIN_EXE_assize-under-test"), 22, docket::unhurried).await?;
    let (url, yardstick) =
        (scene.network.court_url.clone(), MessageDb::install(&scene.network.postgres).await?);
    eprintln!("seating cases and signing ballots");
    let cases = scene.seat_cases(CASES_WITH_REPLICAS + RUNS * CASES_A_RUN).await?;
    let (followed, timed) = cases.split_at(CASES_WITH_REPLICAS);
    let runs: Vec<_> = timed.chunks(CASES_A_RUN).map(|cases| load::requests(&scene.ballots(cases))).collect();

    let (with_replicas, _) =
        load::send(&url, &load::requests(&scene.ballots(followed)), CLIENTS, None).await?;
    for case in followed {
        scene.network.reach(case.id, 0, Phase::AppealWindow).await?;
    }
    // A deployment has them on other machines.
    scene.network.replicas.iter_mut().try_for_each(|replica| replica.kill())?;

    let (mut ours, mut theirs, mut latencies) = (Vec::new(), Vec::new(), Vec::new());
    for requests in &runs {
        // Neither side pays for writing out the other's pages.
        scene.network.postgres.query("postgres", "CHECKPOINT").await?;
        let mut best = 0f64;
        for clients in [4, 8, 16, 32] {
            best = best.max(yardstick.rate(clients).await?);
        }
        scene.network.postgres.query("postgres", "CHECKPOINT").await?;
        let (rate, timings) = load::send(&url, requests, CLIENTS, None).await?;
        eprintln!("{rate:.0} ballots a second; Message DB at its best, {best:.0}");
        ours.push(rate);
        theirs.push(best);
        latencies.extend(timings.0);
    }
    let ratio = median(ours.iter().zip(&theirs).map(|(ours, theirs)| ours / theirs).collect());
    println!(
        "{}",
        json!({
            "ballots_per_second": median(ours).round(),
            "message_db_per_second": median(theirs).round(),
            "ratio": hundredths(ratio),
            "p99_ms": Timings(latencies).percentile_ms(99),
            "with_replicas_per_second": with_replicas.round(),
        })
    );
    Ok(())
}
