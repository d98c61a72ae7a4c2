//! The counts, worked out from what outsiders hold: receipts, overlays, handshakes, the chain and the auditor.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use assize_court::event::{CaseEvent, Event};
use assize_devnet::{Network, TOKEN};
use assize_protocol::standing::Standing;
use assize_tests::rig::{CosignedLog, Held};
use assize_wire::PublicKey;
use tokio::process::Command;
use tokio::time::sleep;

use crate::PROGRAM;
use crate::faults::Loss;
use crate::witness::Witness;
use crate::workload::Attempt;

const RECOVERY_BOUND: Duration = Duration::from_secs(10);
/// How long deposits are given to become final and be credited.
const SETTLING: Duration = Duration::from_secs(20);

pub struct Counts {
    pub faults: usize,
    pub lost: usize,
    pub duplicated: usize,
    pub forks: usize,
    pub ledger_mismatch: f64,
    pub late_accepts: usize,
    pub max_recovery: Duration,
}

impl Counts {
    pub fn out_of_bounds(&self, least_faults: usize) -> impl Iterator<Item = String> {
        let checks = [
            ("faults", self.faults >= least_faults),
            ("lost", self.lost == 0),
            ("duplicated", self.duplicated == 0),
            ("forks", self.forks == 0),
            ("ledger_mismatch", self.ledger_mismatch == 0.0),
            ("late_accepts", self.late_accepts == 0),
            ("max_recovery_s", self.max_recovery < RECOVERY_BOUND),
        ];
        checks.into_iter().filter(|(_, holds)| !holds).map(|(name, _)| format!("{name} is out of bounds"))
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { faults, lost, duplicated, forks, ledger_mismatch, late_accepts, max_recovery } = self;
        write!(f, r#"{{"faults":{faults},"lost":{lost},"duplicated":{duplicated},"forks":{forks},"#)?;
        write!(f, r#""ledger_mismatch":{ledger_mismatch},"late_accepts":{late_accepts},"#)?;
        write!(f, r#""max_recovery_s":{:.2}}}"#, max_recovery.as_secs_f64())
    }
}

/// The receipts that the log does not honour: those that are lost, and those that a restore was free to lose.
pub fn missing(receipts: &[Held], log: &CosignedLog, losses: &[Loss]) -> (usize, usize) {
    let is_excused = |held: &&Held| {
        losses
            .iter()
            .any(|loss| held.asked_at < loss.ended && held.receipt.inclusion.index >= loss.cosigned_size)
    };
    let (excused, lost): (Vec<_>, Vec<_>) =
        receipts.iter().filter(|held| !log.honours(&held.receipt)).partition(is_excused);
    (lost.len(), excused.len())
}

/// The final log is cosigned too, so a cosigned checkpoint that it lacks conflicts with it.
pub fn forks(witness: &Witness, log: &CosignedLog) -> usize {
    witness.seen.borrow().iter().filter(|(checkpoint, _)| !log.contains(checkpoint)).count()
}

/// When each revocation was first seen cosigned. Nobody appeals, so none is lifted.
pub fn revocations(witness: &Witness, log: &CosignedLog) -> BTreeMap<PublicKey, Instant> {
    let (seen, mut revoked) = (witness.seen.borrow(), BTreeMap::new());
    for entry in &log.entries {
        for event in &entry.events {
            if let Event::StandingChanged(change) = event
                && change.standing == Standing::Revoked
                && let Some((_, at)) =
                    seen.iter().find(|(seen, _)| seen.size > entry.index && log.contains(seen))
            {
                revoked.entry(change.agent).or_insert(*at);
            }
        }
    }
    revoked
}

/// The handshakes begun more than `lifetime` after their agent's revocation.
pub fn late<'a>(
    attempts: &'a [Attempt],
    revoked: &BTreeMap<PublicKey, Instant>,
    lifetime: Duration,
) -> Vec<&'a Attempt> {
    attempts
        .iter()
        .filter(|attempt| revoked.get(&attempt.agent).is_some_and(|at| attempt.began > *at + lifetime))
        .collect()
}

pub fn verdicts(log: &CosignedLog) -> usize {
    let events = log.entries.iter().flat_map(|entry| &entry.events);
    events.filter(|event| matches!(event, Event::Case { what: CaseEvent::Decided { .. }, .. })).count()
}

/// In tokens. Nobody may be sending to the chain any more.
pub async fn ledger_mismatch(network: &Network) -> Result<f64> {
    let deadline = Instant::now() + SETTLING;
    loop {
        let (held, owed) = network.vault_and_ledger().await?;
        if held == owed || Instant::now() > deadline {
            return Ok(held.units().abs_diff(owed.units()) as f64 / TOKEN as f64);
        }
        sleep(Duration::from_millis(250)).await;
    }
}

/// `assize audit` runs the whole log again, and checks its deposits and beacons against the chain.
pub async fn audit(network: &Network) -> Result<()> {
    let mut audit = Command::new(PROGRAM);
    audit.args(["audit", &network.court_url, "--vault-node", network.anvil.url(), "--network"]);
    let output = audit.arg(network.client.network().to_string()).kill_on_drop(true).output().await?;
    ensure!(output.status.success(), "the audit failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(())
}
