//! The queries, mutations, console pages and commands, on a small network and a large one.

mod api;
mod operators;
mod people;
mod starts;
mod trading;
mod wallets;

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, Result};
use assize_client::random;
use assize_court::case::{Category, Phase};
use assize_court::command::{Action, Decision, Filing};
use assize_court::evidence::{Document, Exhibit, MAX_DOCUMENT_BYTES, Report, Statement};
use assize_court::parameters::Parameters;
use assize_devnet::{Person, free_address, statement};
use assize_protocol::CaseId;
use assize_rails::RailsSettings;
use assize_tests::history::History;
use assize_tests::load::{hundredths, median};
use assize_tests::{Scene, docket};
use assize_wire::{Bytes, PublicKey};
use serde_json::json;

const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");
/// How often whatever changes nothing is timed.
const SAMPLES: usize = 5;
/// Shorter than the history's, so that new cases come first on every desk.
const REVIEW_WINDOW: u64 = 43_200;
/// Each history, with the bytes of its exhibits. The rest of a document needs a little room.
const SIZES: [(History, usize); 2] = [
    (History { revocations: 100, more_members: 0, open_cases: 10 }, 1 << 10),
    (
        History { revocations: 100_000, more_members: 9_978, open_cases: 10_000 },
        MAX_DOCUMENT_BYTES - (16 << 10),
    ),
];

struct Bench {
    scene: Scene,
    exhibit: Bytes,
    /// Milliseconds, by what was timed.
    figures: std::cell::RefCell<BTreeMap<String, Vec<f64>>>,
}

impl Bench {
    async fn time<T, E: Into<anyhow::Error>>(
        &self,
        name: &str,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let started = Instant::now();
        let outcome = work.await.map_err(Into::into).with_context(|| name.to_owned())?;
        self.note(name, started.elapsed().as_secs_f64() * 1e3);
        Ok(outcome)
    }

    fn note(&self, name: &str, ms: f64) {
        self.figures.borrow_mut().entry(name.into()).or_default().push(ms);
    }

    fn statement(&self) -> Statement {
        let exhibit =
            Exhibit { name: "log".into(), media_type: "text/plain".into(), content: self.exhibit.clone() };
        Statement { exhibits: vec![exhibit], ..statement("See the log.") }
    }

    /// A report with the exhibit, on a new purchase, and its filing.
    async fn report(&self) -> Result<(Action, Document)> {
        let purchase = self.scene.misdelivery().await?;
        let report = Document::Report(Box::new(Report { purchase, statement: self.statement() }));
        let (agent, bond) =
            (self.scene.agent().public(), self.scene.network.client.genesis().parameters.report_bond);
        Ok((
            Action::File(Filing { agent, bond, category: Category::Misdelivery, evidence: report.digest() }),
            report,
        ))
    }

    /// Cases filed from now on get these windows.
    async fn set_windows(&self, reply_window: u64, review_window: u64) -> Result<()> {
        let network = &self.scene.network;
        let parameters = Parameters { reply_window, review_window, ..network.client.parameters().await? };
        network.govern(Decision::SetParameters(parameters)).await?;
        Ok(())
    }

    async fn seats(&self, case: CaseId) -> Result<Vec<Person>> {
        let file = self.scene.network.reach(case, 0, Phase::Review).await?;
        let holder = |key: PublicKey| self.scene.holder_of(&key);
        Ok(file.current_round().seats.iter().map(|seat| holder(seat.key)).collect())
    }
}

async fn measure((history, exhibit_bytes): (History, usize)) -> Result<BTreeMap<String, Vec<f64>>> {
    let shop = free_address()?;
    let mut scene = Scene::start(PROGRAM, 0, |options| {
        options.endpoints = vec![format!("http://{shop}").as_str().into()];
        docket::unhurried(options);
        options.timing.outage_step = 5;
    })
    .await?;
    // With no pool yet, these go to arbiters.
    let before_arbiters = [scene.seated_case().await?.case.id, scene.seated_case().await?.case.id];
    let bond = scene.network.client.genesis().parameters.report_bond;
    scene.network.deposit(scene.buyer.public(), bond.checked_mul(100).context("overflow")?).await?;
    scene.network.deposit(scene.agent().public(), bond.checked_mul(10).context("overflow")?).await?;
    scene.members = scene.network.admit_members(22).await?;
    eprintln!("writing {} revocations and {} open cases", history.revocations, history.open_cases);
    scene.grow(history).await?;
    eprintln!("measuring");

    let exhibit = Bytes(std::iter::repeat_with(random::<1_024>).flatten().take(exhibit_bytes).collect());
    let mut bench = Bench { scene, exhibit, figures: Default::default() };
    let rails = RailsSettings { evm: vec![bench.scene.network.chain_settings().clone()], monero: None };
    bench.write("own.toml", toml::to_string(&rails)?)?;
    assize_devnet::eventually("the network", async || Ok(Some(bench.set_windows(1, REVIEW_WINDOW).await?)))
        .await?;
    bench.trading(&shop, history.open_cases).await?;
    bench.api(before_arbiters[0]).await?;
    bench.people(before_arbiters[1]).await?;
    bench.wallets(history.open_cases / 10).await?;
    bench.servers().await?;
    bench.operators().await?;
    bench.abandonments().await?;
    bench.rebuild().await?;
    // These bring their own nodes.
    bench.scene.network.servers().try_for_each(|server| server.kill())?;
    bench.monero_wallets(history.open_cases.div_ceil(1_000)).await?;
    bench.networks(22 + history.more_members).await?;
    Ok(bench.figures.into_inner())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut report = BTreeMap::<String, Vec<f64>>::new();
    for size in SIZES {
        for (name, figures) in measure(size).await? {
            report.entry(name).or_default().push(hundredths(median(figures)));
        }
    }
    report.iter().for_each(|(name, ms)| eprintln!("{name:48} {:>10.1} {:>10.1} ms", ms[0], ms[1]));
    println!("{}", json!(report));
    Ok(())
}
