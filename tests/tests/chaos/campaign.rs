//! One campaign from start to finish.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use assize_devnet::eventually;
use assize_tests::Scene;
use assize_tests::rig::{CosignedLog, Rig, Traffic};
use futures::future::try_join_all;
use tokio::time::{sleep, timeout};

use crate::PROGRAM;
use crate::chain::Chain;
use crate::clocks::Clocks;
use crate::faults::Saboteur;
use crate::plan::{NODES, Plan, Round};
use crate::verdict::{self, Counts};
use crate::witness::Witness;
use crate::workload::Workload;

const POOL: usize = 24;
const OVERLAY_LIFETIME: Duration = Duration::from_secs(12);
/// A network that takes longer than this to come back has stalled, and the campaign ends there.
const STALL: Duration = Duration::from_secs(45);

#[derive(Default)]
struct Progress {
    faults: usize,
    max_recovery: Duration,
    max_until_cosigned: Duration,
}

/// Gives the counts, and whatever else went wrong.
pub async fn run(plan: &Plan) -> Result<(Counts, Vec<String>)> {
    let started = Instant::now();
    let mut scene = Scene::start(PROGRAM, POOL, |options| {
        options.agents = 1 + plan.doomed_agents;
        (options.timing.overlay_lifetime, options.timing.epoch) = (OVERLAY_LIFETIME.as_secs(), 20);
        options.parameters.review_window = 600;
    })
    .await?;
    let clocks = Clocks::new(scene.network.folder())?;
    let attach = |launch, name: &str| clocks.attach(launch, name);
    let rig = Rig::take_over(&mut scene.network, Path::new(PROGRAM), NODES, attach).await?;

    let network = &scene.network;
    let (chain, witness) = (Chain::take_over(network).await?, Witness::new(&network.client, &rig));
    let traffic = Traffic::new(&network.client, &scene.buyer.key);
    let workload = Workload::new(&scene, &traffic);
    let mut saboteur = Saboteur::new(rig, network, &chain, &witness, clocks).await?;
    saboteur.processes().for_each(|process| Clocks::tidy(process));

    let campaign = async {
        let (mut progress, mut complaints) = (Progress::default(), Vec::new());
        let rounds = async {
            for round in &plan.rounds {
                eprintln!("{:>5} s {:?}", started.elapsed().as_secs(), round.faults);
                play(round, &mut saboteur, &traffic, &mut progress).await?;
            }
            eventually("the workload", async || Ok(workload.has_done_everything().then_some(()))).await
        };
        let played = tokio::select! {
            played = rounds => played,
            failed = workload.run() => failed,
        };
        if let Err(error) = played {
            saboteur
                .processes()
                .for_each(|process| eprintln!("{:?}:\n{}", process.log_path(), process.log_tail()));
            complaints.push(format!("{error:#}"));
        }
        let counts =
            judge(&scene, &saboteur, &witness, (&traffic, &workload), progress, &mut complaints).await;
        eprintln!("{:>5} s in all", started.elapsed().as_secs());
        Ok((counts.with_context(|| format!("nothing could be counted, after: {complaints:?}"))?, complaints))
    };
    tokio::select! {
        judged = campaign => judged,
        failed = async { tokio::try_join!(chain.mine(), witness.watch()) } => bail!("the chain stopped: {failed:?}"),
    }
}

async fn play(
    round: &Round,
    saboteur: &mut Saboteur<'_>,
    traffic: &Traffic,
    progress: &mut Progress,
) -> Result<()> {
    for fault in &round.faults {
        saboteur.strike(*fault).await.with_context(|| format!("cannot inject {fault:?}"))?;
        progress.faults += 1;
    }
    sleep(round.hold).await;
    let mut faults = round.faults.clone();
    faults.sort_by_key(|fault| !fault.is_of_database());
    for fault in faults {
        saboteur.mend(fault).await.with_context(|| format!("cannot mend {fault:?}"))?;
    }

    // Every node must take a new command, or the balancer would hide one that never came back.
    let ended = Instant::now();
    let probes =
        timeout(STALL, try_join_all(saboteur.rig.nodes.iter().map(|node| traffic.donate(&node.client))))
            .await;
    let recovery = ended.elapsed();
    progress.max_recovery = progress.max_recovery.max(recovery);
    let last = probes.context("a court node takes no commands")??.iter().map(|probe| probe.entry.index).max();
    let flowing = traffic.moves();
    let following = async {
        timeout(STALL, saboteur.rig.wait_for_replicas(last.context("no node")? + 1)).await??;
        anyhow::Ok(ended.elapsed())
    };
    let (until_cosigned, flowed) = tokio::join!(following, flowing);
    let until_cosigned = flowed.and(until_cosigned.context("a replica has stopped cosigning"))?;
    progress.max_until_cosigned = progress.max_until_cosigned.max(until_cosigned);
    eprintln!("        accepted after {recovery:.2?}, cosigned everywhere after {until_cosigned:.2?}");

    saboteur.processes().for_each(|process| Clocks::tidy(process));
    saboteur.rig.database.wait_until_synchronous().await
}

async fn judge(
    scene: &Scene,
    saboteur: &Saboteur<'_>,
    witness: &Witness,
    (traffic, workload): (&Traffic, &Workload<'_>),
    progress: Progress,
    complaints: &mut Vec<String>,
) -> Result<Counts> {
    let (network, client) = (&scene.network, &scene.network.client);
    let ledger_mismatch = verdict::ledger_mismatch(network).await?;
    complaints.extend(verdict::audit(network).await.err().map(|error| error.to_string()));

    // The log that is read must reach past all that the witness has seen, which goes on watching.
    let closed_at = Instant::now();
    let log: CosignedLog = eventually("the final log", async || Ok(Some(traffic.final_log().await?))).await?;
    witness.seen.borrow_mut().retain(|(_, at)| *at < closed_at);

    let (receipts, attempts) = (traffic.receipts.borrow(), workload.handshakes.borrow());
    let (lost, excused) = verdict::missing(&receipts, &log, &saboteur.losses);
    let revoked = verdict::revocations(witness, &log);
    let lifetime = Duration::from_secs(client.genesis().charter.timing.overlay_lifetime);
    let late = verdict::late(&attempts, &revoked, lifetime);
    // A count of zero says nothing unless there was something to count.
    for (what, count) in [
        ("entries", log.entries.len()),
        ("receipts", receipts.len()),
        ("cosigned checkpoints seen", witness.seen.borrow().len()),
        ("verdicts", verdict::verdicts(&log)),
        ("payouts", workload.payouts.get() as usize),
        ("lies logged", crate::liar::LIES_LOGGED.load(std::sync::atomic::Ordering::Relaxed)),
        ("revocations", revoked.len()),
        ("handshakes accepted", attempts.iter().filter(|attempt| attempt.accepted).count()),
        ("handshakes tried a lifetime after a revocation", late.len()),
    ] {
        eprintln!("{count:>7} {what}");
        complaints.extend((count == 0).then(|| format!("there were no {what}")));
    }
    eprintln!("{excused:>7} receipts, never cosigned, that went with a restore");
    eprintln!(
        "{:>7.2} s at most until every replica had cosigned again",
        progress.max_until_cosigned.as_secs_f64()
    );
    Ok(Counts {
        faults: progress.faults,
        lost,
        duplicated: log.repeats(),
        forks: verdict::forks(witness, &log),
        ledger_mismatch,
        late_accepts: late.iter().filter(|attempt| attempt.accepted).count(),
        max_recovery: progress.max_recovery,
    })
}
