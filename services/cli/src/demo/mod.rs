//! `assize demo`: one case from purchase to payout, on a network of real processes.

mod hearing;
mod market;

use std::fmt::Display;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use assize_court::case::{APPEAL_ROUND, FIRST_ROUND, Phase, Round};
use assize_court::command::Action;
use assize_court::evidence::Document;
use assize_court::tally::{Side, Tally};
use assize_credential::MintKey;
use assize_devnet::{Network, NetworkOptions, Person, TOKEN, statement};
use assize_protocol::{Amount, CaseId};
use assize_wire::{Keypair, PublicKey};
use serde_json::{Value, json};

use self::market::{Market, Rail, buyer_seed};
use crate::audit::{ensure_replaceable, save_log};
use crate::dev::unless_interrupted;
use crate::explain::{Tallies, TallyArgs};
use crate::terminal::{name_of, print_json, print_line};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    tallies: TallyArgs,
    /// How many members to admit. Below 22, arbiters sign the verdict that the votes would give
    #[arg(long, default_value_t = 22, value_parser = clap::value_parser!(u16).range(..=200))]
    pool: u16,
    /// What the purchase is paid in. Bonds and stakes are in USDC either way
    #[arg(long, value_enum, default_value_t = Rail::Usdc)]
    rail: Rail,
    /// Leave the first seat to you, in a browser: for an hour, or two minutes if other seats are absent
    #[arg(long)]
    interactive: bool,
    /// Save the log at the end, for `assize audit`
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// Print one JSON object, and tell the steps on standard error
    #[arg(long)]
    json: bool,
}

#[tokio::main]
pub async fn run(args: Args) -> Result<ExitCode> {
    let tallies = args.tallies.tallies()?;
    args.export.as_deref().map(ensure_replaceable).transpose()?;
    unless_interrupted(async {
        let started = Instant::now();
        let (network, market) =
            Market::open(&std::env::current_exe()?, options(&tallies, args.interactive), args.rail).await?;
        let mut demo = Demo {
            market,
            network,
            members: Vec::new(),
            started,
            quiet: args.json,
            interactive: args.interactive,
        };
        let result = demo.play(args.pool.into(), &tallies).await?;
        if let Some(file) = &args.export {
            let entries = save_log(&demo.network.client, file).await?;
            let id = demo.network.client.network();
            demo.say(format_args!(
                "Saved {entries} entries. Check them with: assize audit {} --network {id}",
                file.display()
            ))?;
        }
        if args.json {
            print_json(&result)?;
        }
        Ok(())
    })
    .await
}

/// A window that something will end early is long, so a slow machine cannot miss it. One that must
/// run out is short.
fn options(tallies: &Tallies, interactive: bool) -> NetworkOptions {
    let has_absent = |tally: &Tally| matches!(tally, Tally::Jury(votes) if votes.contains(&None));
    let mut options = NetworkOptions::default();
    if has_absent(&tallies.first) || tallies.appeal.as_ref().is_some_and(|(tally, _)| has_absent(tally)) {
        options.parameters.review_window = if interactive { 120 } else { 8 };
    } else if interactive {
        options.parameters.review_window = 3_600;
    }
    if tallies.appeal.is_some() {
        options.parameters.appeal_window = 120;
    }
    options
}

struct Demo {
    market: Market,
    network: Network,
    members: Vec<Person>,
    started: Instant,
    quiet: bool,
    interactive: bool,
}

fn short(name: impl ToString) -> String {
    name.to_string().chars().take(12).collect()
}

fn seats(round: &Round) -> Vec<PublicKey> {
    round.seats.iter().map(|seat| seat.key).collect()
}

impl Demo {
    fn say(&self, step: impl Display) -> Result<()> {
        let line = format!("{:5.1} s  {step}", self.started.elapsed().as_secs_f64());
        if self.quiet {
            eprintln!("{line}")
        } else {
            print_line(line)?
        }
        Ok(())
    }

    fn tokens(&self, amount: Amount) -> String {
        amount.to_tokens(self.network.client.genesis().charter.vault.decimals)
    }

    fn party(&self, side: Side) -> Keypair {
        if side == Side::Reporter {
            buyer_seed(&self.network).key()
        } else {
            self.network.cast.agent(0).key()
        }
    }

    async fn play(&mut self, pool: usize, tallies: &Tallies) -> Result<Value> {
        let id = self.network.client.network();
        self.say(format_args!(
            "PostgreSQL, anvil, the mint, the court, five replicas and two agent daemons are running network {}.",
            short(id)
        ))?;
        let credential_bits = MintKey::try_from(&self.network.client.lineage().current().mint.key)?.bits();
        self.say(format_args!(
            "An operator bought two blind {credential_bits}-bit credentials from the mint, and registered two agents."
        ))?;
        self.members = self.network.admit_members(pool).await?;
        let (network, client) = (&self.network, &self.network.client);
        let parameters = client.parameters().await?;
        self.say(format_args!(
            "Governance admitted {pool} members, and each staked {} tokens in the vault.",
            self.tokens(parameters.minimum_stake)
        ))?;

        let (buyer, handshake_before) = (self.party(Side::Reporter), self.market.handshake().await?);
        self.say(format_args!(
            "A buyer's handshake with an agent went through all nine checks: {handshake_before}."
        ))?;
        let (purchase, rail) = (self.market.buy().await?, self.market.rail);
        let field =
            |name: &str| purchase[name].as_str().with_context(|| format!("the purchase has no {name}"));
        let payment_tx = format!("{}{}", if rail == Rail::Usdc { "0x" } else { "" }, field("payment_tx")?);
        self.say(format_args!(
            "The buyer paid the quoted {} {} for a translation (transaction {}), and the agent delivered filler.",
            field("price")?,
            rail.ticker(),
            short(&payment_tx)
        ))?;

        // A little over the bond, so that the buyer has something to withdraw whatever the verdict.
        network
            .deposit(
                buyer.public(),
                parameters.report_bond.checked_add(Amount::new(100 * TOKEN)).context("overflow")?,
            )
            .await?;
        let case = self.market.report(&purchase).await?;
        self.say(format_args!("The buyer bonded {} tokens. The court checked the evidence and the payment, and opened case {case}.", self.tokens(parameters.report_bond)))?;

        let first_verdict = tallies.first.first_verdict();
        let mut proof = self.hear(case, FIRST_ROUND, &tallies.first, first_verdict).await?;
        if let Some((tally, side)) = &tallies.appeal {
            let (appellant, bond) = (self.party(*side), parameters.bond(APPEAL_ROUND)?);
            network.deposit(appellant.public(), bond).await?;
            let grounds = Document::Statement(statement("The first panel misread the delivery."));
            client
                .act(&appellant, Action::Appeal { case, bond, grounds: grounds.digest() }, Some(&grounds))
                .await?;
            self.say(format_args!(
                "The {} appealed, and bonded {} tokens.",
                name_of(side),
                self.tokens(bond)
            ))?;
            proof = self.hear(case, APPEAL_ROUND, tally, tally.appeal_verdict(first_verdict)).await?;
        }
        let handshake_after = self.market.handshake().await?;
        self.say(format_args!("The buyer's next handshake with the agent: {handshake_after}."))?;

        let epoch = network.snapshot_of_standings().await?.epoch;
        let (_, session, _) = network.shake_hands(&network.cast.buyer(), &network.cast.agent(1)).await?;
        let count = session.operator_revocation_count;
        self.say(format_args!("In epoch {epoch}, a handshake with the operator's other agent shows a revocation count of {count}."))?;

        let file = network.reach(case, APPEAL_ROUND, Phase::Final).await?;
        self.pay_out(case, &file.rounds).await?;
        let (vault_balance, ledger_total) = network.vault_and_ledger().await?;
        self.say(format_args!(
            "The vault holds {} tokens, and the ledger owes {}.",
            self.tokens(vault_balance),
            self.tokens(ledger_total)
        ))?;
        Ok(json!({
            "network": id,
            "verdict": file.case.verdict,
            "forum": file.rounds[0].forum(),
            "panel": seats(&file.rounds[0]),
            "appeal_panel": file.rounds.get(1).map(seats),
            "rail": rail,
            "payment_tx": payment_tx,
            "overlay_signatures": proof.signatures,
            "verdict_to_overlay_ms": proof.delay.as_micros() as f64 / 1e3,
            "handshake_before": handshake_before,
            "handshake_after": handshake_after,
            "credential_bits": credential_bits,
            "operator_revocation_count": count,
            "vault_balance": vault_balance,
            "ledger_total": ledger_total,
        }))
    }

    /// A juror who voted withdraws its earnings. If none did, the buyer withdraws its balance.
    async fn pay_out(&self, case: CaseId, rounds: &[Round]) -> Result<()> {
        let voter = rounds.iter().flat_map(|round| &round.seats).find(|seat| seat.choice().is_some());
        let (who, key) = match voter {
            Some(seat) => ("A juror", self.key_of(&seat.key)?),
            None => ("The buyer", self.party(Side::Reporter)),
        };
        let amount = self.network.client.account(key.public()).await?.balance;
        let (payee, _) = self.network.withdraw(&key, amount).await?;
        let claimed = self.network.vault()?.claimed(payee.0.into()).await?.try_into()?;
        self.say(format_args!(
            "Case {case} is final. {who} withdrew {} tokens on chain, under a root that the replicas signed.",
            self.tokens(claimed)
        ))
    }

    fn key_of(&self, seat: &PublicKey) -> Result<Keypair> {
        let mut everyone = self.members.iter().cloned().chain(self.network.cast.arbiters());
        Ok(everyone.find(|person| person.public() == *seat).context("a stranger has a seat")?.key)
    }
}
