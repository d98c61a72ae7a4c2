//! `assize registry audit` and `assize registry check-split`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use assize_client::Chain;
use assize_court::split::SplitViewProof;
use assize_wire::{Bytes, PublicKey, Wire, parse_hex};
use serde_json::{Value, json};

use crate::connect::CourtArgs;
use crate::connect::NetworkArg;
use crate::files;
use crate::terminal::print_report;

#[derive(clap::Args)]
pub struct ProofFile {
    /// Where to write the proof of a split view, if there is one
    #[arg(long, value_name = "FILE", default_value = "split-view.hex")]
    proof: PathBuf,
}

fn describe(proof: &SplitViewProof, signers: [Vec<PublicKey>; 2]) -> Value {
    let views = [&proof.split.one, &proof.split.other].into_iter().zip(signers);
    let views: Vec<_> =
        views.map(|(view, signers)| json!({ "snapshot": view.snapshot(), "signed_by": signers })).collect();
    json!({ "split_view": true, "epoch": proof.split.one.epoch(), "views": views })
}

impl ProofFile {
    pub fn report(&self, proof: &SplitViewProof, json: bool) -> Result<ExitCode> {
        files::create_secret(&self.proof, &Bytes::of(proof).to_string())
            .context("the replicas show two snapshots for one epoch, but the proof was not written")?;
        let mut report = describe(proof, proof.check(proof.genesis.network())?);
        report["proof"] = json!(self.proof);
        print_report(&report, json)?;
        Ok(ExitCode::FAILURE)
    }
}

#[derive(clap::Args)]
pub struct Audit {
    #[command(flatten)]
    court: CourtArgs,
    #[command(flatten)]
    proof: ProofFile,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub async fn run(self) -> Result<ExitCode> {
        let client = self.court.connect().await?;
        let (chains, split) = client.audit_snapshots().await?;
        if let Some(proof) = split {
            return self.proof.report(&proof, self.json);
        }
        let describe = |Chain { replica, entries, fault }: &Chain| json!({ "replica": replica, "epochs": entries.len(), "fault": fault.as_ref().map(ToString::to_string) });
        let replicas: Vec<_> = chains.iter().map(describe).collect();
        print_report(&json!({ "split_view": false, "replicas": replicas }), self.json)?;
        let whole = chains.iter().filter(|chain| chain.fault.is_none()).count();
        ensure!(whole >= client.lineage().current().quorum(), "only {whole} replicas gave their whole chain");
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct CheckSplit {
    /// The proof, in hex
    file: PathBuf,
    #[command(flatten)]
    pinned: NetworkArg,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl CheckSplit {
    pub fn run(self) -> Result<ExitCode> {
        let failure = || format!("{} is not a proof of a split view", self.file.display());
        let bytes = parse_hex(&files::read_text(&self.file)?).with_context(failure)?;
        let proof = SplitViewProof::decode(&bytes).with_context(failure)?;
        let (report, code) = match proof.check(self.pinned.network) {
            Ok(signers) => (describe(&proof, signers), ExitCode::SUCCESS),
            Err(reason) => (json!({ "split_view": false, "reason": reason.to_string() }), ExitCode::FAILURE),
        };
        print_report(&report, self.json)?;
        Ok(code)
    }
}
