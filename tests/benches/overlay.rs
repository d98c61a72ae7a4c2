//! From a verdict to a client holding the quorum's overlay, idle and under load.
//!
//! The clock starts before the last opening is sent, so each figure includes that commit too.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use assize_client::random;
use assize_court::case::Phase;
use assize_court::command::{Action, Command};
use assize_court::event::Event;
use assize_court::tally::Choice;
use assize_tests::Scene;
use assize_tests::docket::{self, SeatedCase};
use assize_tests::load::{self, Timings};
use assize_wire::Signed;
use futures::TryStreamExt;
use futures::future::try_join_all;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

const VERDICTS: usize = 200;
const PROBE_CASES: usize = 1_000;
const LOAD_CASES: usize = 3_000;
const CLIENTS: usize = 64;
/// A queue at its very capacity only grows, so the load is this share of what the replicas followed.
const LOAD: f64 = 0.9;

/// Brings a case to within one opening of its verdict, and gives that opening.
async fn all_but_decide(scene: &Scene, case: &SeatedCase) -> Result<Signed<Command>> {
    let (client, mut openings) = (&scene.network.client, Vec::new());
    for juror in &case.jurors {
        let seat = scene.seat_id(case.id, juror);
        let (mut ballot, _) = seat.cast(juror, Choice::Harm, None, client.lineage().current(), random())?;
        // With shares that they can use, the replicas would reach the verdict at a time of their own.
        ballot.shares.rotate_left(1);
        openings.push(client.sign(
            juror,
            Action::Open(seat.open(&ballot.commitment, seat.salt(juror)).context("no opening")?),
        ));
        client.submit(&client.sign(juror, Action::Ballot(ballot)), None).await?;
    }
    let last = openings.pop().context("no jurors")?;
    for opening in openings {
        client.submit(&opening, None).await?;
    }
    Ok(last)
}

/// Each is sent at its time, however late the ones before it are, so that all fall within the load.
async fn time_verdicts(scene: &Scene, openings: &[Signed<Command>], pause: Duration) -> Result<Timings> {
    let (client, covered, first) = (&scene.network.client, watch::Sender::new(0), Instant::now());
    let following = client.overlays().await?.try_for_each(|overlay| {
        covered.send_replace(overlay.body().checkpoint.size);
        std::future::ready(Ok(()))
    });
    let time = async |(turn, opening)| {
        let started = first + pause * turn;
        sleep_until(started).await;
        let entry = client.submit(opening, None).await?.entry;
        ensure!(entry.events.iter().any(|event| matches!(event, Event::StandingChanged(_))), "no revocation");
        covered.subscribe().wait_for(|size| *size > entry.index).await?;
        Ok(started.elapsed())
    };
    tokio::select! {
        timings = try_join_all((1..).zip(openings).map(time)) => Ok(Timings(timings?)),
        ended = following => bail!("the overlays ended: {ended:?}"),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let scene = Scene::start(env!("CARGO_BIN_EXE_assize-under-test"), 22, docket::unhurried).await?;
    let url = &scene.network.court_url;
    eprintln!("seating cases and signing ballots");
    let mut openings = Vec::new();
    for case in scene.seat_cases(2 * VERDICTS).await? {
        openings.push(all_but_decide(&scene, &case).await?);
    }
    let (probe, background) = (scene.seat_cases(PROBE_CASES).await?, scene.seat_cases(LOAD_CASES).await?);
    // Case by case, so that the replicas open ballots all through the run, as they would in real use.
    let in_turn = |cases: &[SeatedCase]| {
        load::requests(&cases.chunks(10).flat_map(|cases| scene.ballots(cases)).collect::<Vec<_>>())
    };
    let (probe_requests, background) = (in_turn(&probe), in_turn(&background));
    let idle = time_verdicts(&scene, &openings[..VERDICTS], Duration::from_millis(50)).await?;

    let started = Instant::now();
    load::send(url, &probe_requests, CLIENTS, None).await?;
    let last = probe.iter().map(|case| case.id).max().context("no cases")?;
    scene.network.reach(last, 0, Phase::AppealWindow).await?;
    let rate = LOAD * probe_requests.len() as f64 / started.elapsed().as_secs_f64();

    let pause = Duration::from_secs_f64(background.len() as f64 / rate / VERDICTS as f64);
    let (loaded, (sent, _)) = tokio::try_join!(
        time_verdicts(&scene, &openings[VERDICTS..], pause),
        load::send(url, &background, CLIENTS, Some(rate))
    )?;
    println!(
        "{}",
        json!({
            "p50_ms": idle.percentile_ms(50),
            "p99_ms": idle.percentile_ms(99),
            "loaded_p50_ms": loaded.percentile_ms(50),
            "loaded_p99_ms": loaded.percentile_ms(99),
            "loaded_ballots_per_second": sent.round(),
        })
    );
    Ok(())
}
