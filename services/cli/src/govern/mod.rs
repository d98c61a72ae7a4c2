//! `assize govern`: decisions and handovers, signed one key at a time.

mod draft;
mod paper;
mod post;
mod words;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use assize_court::secrets::ReplicaSecrets;
use assize_protocol::authorities::Lineage;
use assize_wire::Keypair;
use serde_json::{Value, json};

use self::draft::Draft;
use self::paper::{Missing, Motion, Paper};
use crate::connect::{CourtArgs, NetworkArg};
use crate::files;
use crate::key::KeyArgs;
use crate::terminal::{self, Consent};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Turn a draft in TOML into a proposal file for the signers
    Propose {
        draft: PathBuf,
        /// The proposal file. It must not exist
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        court: CourtArgs,
    },
    /// Tell what a proposal says and who has signed it, offline
    Show {
        /// One or more copies of the proposal
        #[arg(required = true)]
        copies: Vec<PathBuf>,
        #[command(flatten)]
        pinned: NetworkArg,
    },
    /// Add a signature to a proposal file, offline
    Sign(Sign),
    /// Gather the signatures of several copies in a new file, offline
    Merge {
        #[arg(required = true)]
        copies: Vec<PathBuf>,
        /// The merged file. It must not exist
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        pinned: NetworkArg,
    },
    /// Merge signed copies and send them to the court. Exits 1 if signatures are missing
    Submit {
        #[arg(required = true)]
        copies: Vec<PathBuf>,
        #[command(flatten)]
        court: CourtArgs,
    },
    /// Change the vault's signers on chain, as a submitted handover says. Anyone may pay the gas
    Post(post::Post),
}

#[derive(clap::Args)]
struct Sign {
    proposal: PathBuf,
    /// Which of the seed's keys signs
    #[arg(long, value_enum, default_value = "governor")]
    role: Role,
    #[command(flatten)]
    pinned: NetworkArg,
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Role {
    Governor,
    Replica,
}

impl Sign {
    fn run(self) -> Result<Paper> {
        let mut paper = Paper::read(&self.proposal, self.pinned.network)?;
        let for_vault = paper.missing().vault;
        ensure!(
            for_vault == 0 || self.role == Role::Replica,
            "the replicas sign for the vault first, and {for_vault} more must do so"
        );
        for line in words::describe(&paper) {
            eprintln!("{}", terminal::escape(&line));
        }
        self.consent.confirm(if for_vault > 0 {
            "Sign this change for the vault. With enough such signatures anyone can make it on chain, even without governance.".into()
        } else {
            format!("Sign this proposal, {}.", paper.motion.id())
        })?;
        let seed = self.key.unlock()?;
        let (replica, digest) = (ReplicaSecrets::from_seed(&seed.0), paper.motion.digest());
        match self.role {
            Role::Governor => paper.add_signature(seed.account().endorse(&digest))?,
            Role::Replica if for_vault > 0 => paper.sign_for_vault(&replica.vault)?,
            Role::Replica => paper.add_signature(replica.key.endorse(&digest))?,
        }
        paper.save_into(&self.proposal)?;
        Ok(paper)
    }
}

fn report(paper: &Paper) -> Value {
    let missing = paper.missing();
    let next = match missing {
        Missing { vault: 1.., .. } => "replicas sign for the vault, with `assize govern sign --role replica`",
        Missing { governors: 1.., .. } => "governors sign, with `assize govern sign`",
        Missing { replicas: 1.., .. } => {
            "replicas sign the handover, with `assize govern sign --role replica`"
        }
        _ => "anyone runs `assize govern submit`",
    };
    json!({
        "proposal": paper.motion.id(), "says": words::describe(paper), "signed_by": paper.signers(),
        "missing": missing, "next": next,
    })
}

async fn submit(copies: &[PathBuf], court: &CourtArgs) -> Result<(Value, ExitCode)> {
    let paper = Paper::read_merged(copies, court.pinned.network)?;
    let mut report = report(&paper);
    if paper.missing() != Missing::default() {
        report["submitted"] = false.into();
        return Ok((report, ExitCode::FAILURE));
    }
    let must_post = paper.vault_change().is_some();
    // The authority is in the proposal's own signatures, so any key can carry it.
    let carrier = Keypair::from_secret(&assize_client::random());
    let index = court.connect().await?.act(&carrier, paper.motion.into_action(), None).await?.entry.index;
    report["submitted"] = true.into();
    report["entry"] = index.into();
    report["next"] = json!(must_post.then(|| format!("anyone runs `assize govern post --entry {index}`")));
    Ok((report, ExitCode::SUCCESS))
}

#[tokio::main]
pub async fn run(Args { command, json }: Args) -> Result<ExitCode> {
    let mut exit_code = ExitCode::SUCCESS;
    let report = match command {
        Command::Propose { draft: path, out, court } => {
            files::ensure_absent(&out)?;
            let (draft, client): (Draft, _) = (files::read_toml(&path)?, court.connect().await?);
            let motion: Motion =
                draft.into_motion(&client).await.with_context(|| path.display().to_string())?;
            let paper = Paper {
                genesis: client.genesis().clone(),
                lineage: Lineage::clone(&client.lineage()),
                motion,
            };
            paper.create(&out)?;
            report(&paper)
        }
        Command::Show { copies, pinned } => report(&Paper::read_merged(&copies, pinned.network)?),
        Command::Sign(sign) => report(&sign.run()?),
        Command::Merge { copies, out, pinned } => {
            let paper = Paper::read_merged(&copies, pinned.network)?;
            paper.create(&out)?;
            report(&paper)
        }
        Command::Submit { copies, court } => {
            let outcome;
            (outcome, exit_code) = submit(&copies, &court).await?;
            outcome
        }
        Command::Post(post) => post.run().await?,
    };
    terminal::print_report(&report, json)?;
    Ok(exit_code)
}
