//! From a commit to the last of 1,000 subscribers, one of whom has stopped reading.
//!
//! The clock starts before the command is sent, so each figure includes that commit too.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use assize_court::command::Action;
use assize_protocol::Amount;
use assize_tests::load::Timings;
use assize_tests::{Scene, docket};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

const SUBSCRIBERS: usize = 1_000;
const COMMITS: usize = 200;
/// Their entries come to far more than a socket's buffers hold.
const BACKLOG_CASES: usize = 3_000;
const QUERY: &str =
    "subscription($from: Long!) { log(from: $from) { canonicalEntries checkpoint { size canonical } } }";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let scene = Scene::start(env!("CARGO_BIN_EXE_assize-under-test"), 22, docket::unhurried).await?;
    let (client, api) = (&scene.network.client, scene.network.client.graphql());
    scene.seat_cases(BACKLOG_CASES).await?;
    let size: u64 = api.get("{ network { logSize } }", json!({}), "/network/logSize").await?;
    let subscribing = stream::iter(1..SUBSCRIBERS).map(|_| api.subscribe(QUERY, json!({ "from": size })));
    let mut readers: Vec<_> =
        subscribing.buffer_unordered(32).map_ok(|pages| (pages, 0)).try_collect().await?;
    let mut stalled = api.subscribe(QUERY, json!({ "from": 0 })).await?;
    stalled.try_next().await?;

    let mut timings = Vec::new();
    for _ in 0..=COMMITS {
        let donation = client.sign(&scene.buyer.key, Action::FundTreasury { amount: Amount::new(1) });
        let started = Instant::now();
        let index = client.submit(&donation, None).await?.entry.index;
        try_join_all(readers.iter_mut().map(async |(pages, seen)| {
            while *seen <= index {
                *seen = pages
                    .try_next()
                    .await?
                    .and_then(|page| page["log"]["checkpoint"]["size"].as_u64())
                    .context("the stream ended")?;
            }
            anyhow::Ok(())
        }))
        .await?;
        timings.push(started.elapsed());
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    // The first turn also finishes each subscriber's handshake.
    let timings = Timings(timings.split_off(1));
    println!(
        "{}",
        json!({ "subscribers": SUBSCRIBERS, "p50_ms": timings.percentile_ms(50), "p99_ms": timings.percentile_ms(99) })
    );
    Ok(())
}
