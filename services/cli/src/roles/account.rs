//! `assize account`: a key's money and its place in the pool.

use std::process::ExitCode;

use anyhow::Result;
use assize_console::desk::Intent;
use assize_console::words::{name_of, relative};
use assize_protocol::payment::EvmAddress;
use assize_wire::PublicKey;
use serde_json::json;

use super::{Acting, DeskArgs};
use crate::terminal::{print_json, print_line};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show your open cases by deadline, your balance, your stake and your earnings
    Show {
        #[command(flatten)]
        desk: DeskArgs,
        /// Print one JSON object, with amounts in atomic units
        #[arg(long)]
        json: bool,
    },
    /// Deposit tokens from your funding wallet in the vault
    Deposit(Sum),
    /// Move tokens from your balance to your stake
    Stake(Sum),
    /// Give tokens to the treasury
    Donate(Sum),
    /// Withdraw tokens to an address, and with --rails, claim them on chain
    Withdraw {
        #[command(flatten)]
        sum: Sum,
        #[arg(long, value_name = "ADDRESS")]
        to: EvmAddress,
    },
    /// Claim on chain what was withdrawn to an address
    Claim {
        address: EvmAddress,
        #[command(flatten)]
        acting: Acting,
    },
    /// Name a key that may read your cases and vote, or without one, remove it
    VotingKey {
        voting_key: Option<PublicKey>,
        #[command(flatten)]
        acting: Acting,
    },
    /// Stay out of the pools of later cases
    Pause(Acting),
    /// Return to the pool
    Resume(Acting),
    /// Ask to leave the pool
    Leave(Acting),
    /// After leaving, move your stake to your balance
    Unstake(Acting),
}

#[derive(clap::Args)]
pub struct Sum {
    /// Such as 10000 or 12.5
    tokens: String,
    #[command(flatten)]
    acting: Acting,
}

impl Sum {
    async fn act(self, intent: impl FnOnce(assize_protocol::Amount) -> Intent) -> Result<ExitCode> {
        let desk = self.acting.desk.open().await?;
        self.acting.act(&desk, intent(desk.amount(&self.tokens)?), false).await
    }
}

#[tokio::main]
pub async fn run(command: Command) -> Result<ExitCode> {
    let (acting, intent) = match command {
        Command::Show { desk, json } => return show(&desk, json).await,
        Command::Deposit(sum) => return sum.act(Intent::Deposit).await,
        Command::Stake(sum) => return sum.act(Intent::Stake).await,
        Command::Donate(sum) => return sum.act(Intent::FundTreasury).await,
        Command::Withdraw { sum, to } => return sum.act(|amount| Intent::Withdraw { to, amount }).await,
        Command::Claim { address, acting } => (acting, Intent::Claim(address)),
        Command::VotingKey { voting_key, acting } => (acting, Intent::SetVotingKey(voting_key)),
        Command::Pause(acting) => (acting, Intent::Pause),
        Command::Resume(acting) => (acting, Intent::Resume),
        Command::Leave(acting) => (acting, Intent::Leave),
        Command::Unstake(acting) => (acting, Intent::Unstake),
    };
    acting.act(&acting.desk.open().await?, intent, false).await
}

async fn show(args: &DeskArgs, json: bool) -> Result<ExitCode> {
    let desk = args.open().await?;
    let overview = desk.overview().await?;
    if json {
        print_json(&json!(overview))?;
        return Ok(ExitCode::SUCCESS);
    }
    print_line(format_args!(
        "Account {} has a balance of {}.",
        overview.account,
        desk.tokens(overview.balance)
    ))?;
    if let Some(status) = overview.member {
        let [stake, earned, slashed] =
            [overview.stake, overview.earned, overview.slashed].map(|amount| desk.tokens(amount));
        print_line(format_args!(
            "It is a member ({}) with a stake of {stake}. It has earned {earned} and lost {slashed}.",
            name_of(status)
        ))?;
    }
    for case in overview.cases {
        let step = case.awaits.map_or_else(String::new, |step| format!(" You can {}.", name_of(step)));
        print_line(format_args!(
            "Case {}, as {}: {}, due {}.{step}",
            case.case,
            name_of(case.role),
            name_of(case.phase),
            relative(case.deadline)
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
