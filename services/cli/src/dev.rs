//! `assize dev`: a development network that runs until it is stopped.

use std::process::ExitCode;

use anyhow::Result;
use assize_court::parameters::Parameters;
use assize_devnet::{Network, NetworkOptions, Person, TOKEN};
use assize_protocol::Amount;
use assize_rails::RailsSettings;
use futures::future::try_join_all;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use crate::terminal::{print_json, print_line};

const FUNDS: Amount = Amount::new(100_000 * TOKEN);
const RAILS_FILE: &str = "rails.toml";

#[derive(clap::Args)]
pub struct Args {
    /// How many staked members to admit. Below 22, arbiters hear the cases
    #[arg(long, default_value_t = 22, value_parser = clap::value_parser!(u16).range(..=1_000))]
    pool: u16,
    /// Print one JSON object once the network is ready
    #[arg(long)]
    json: bool,
}

/// Runs `work` until it ends or a signal comes. Either way it is dropped, which stops its processes
/// and removes its files.
pub async fn unless_interrupted(work: impl Future<Output = Result<()>>) -> Result<ExitCode> {
    let (mut interrupt, mut terminate, mut hang_up) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        done = work => done.map(|()| ExitCode::SUCCESS).map_err(crate::prerequisites::advise),
        _ = interrupt.recv() => Ok(ExitCode::from(130)),
        _ = terminate.recv() => Ok(ExitCode::from(143)),
        _ = hang_up.recv() => Ok(ExitCode::from(129)),
    }
}

#[tokio::main]
pub async fn run(args: Args) -> Result<ExitCode> {
    unless_interrupted(async {
        let mut options = NetworkOptions::default();
        // Long enough for a person to act in.
        options.parameters = Parameters {
            reply_window: 30,
            review_window: 600,
            opening_window: 30,
            appeal_window: 120,
            answer_window: 30,
            ..options.parameters
        };
        let network = Network::start(&std::env::current_exe()?, options).await?;
        let members = network.admit_members(args.pool.into()).await?;
        fund(&network).await?;
        let summary = describe(&network, &members)?;
        if args.json {
            print_json(&summary)?;
        } else {
            print_summary(&summary)?;
        }
        std::future::pending().await
    })
    .await
}

/// Gives the buyer's and the operator's wallets tokens and gas, and writes the settings that reach them.
async fn fund(network: &Network) -> Result<()> {
    let seeds = [network.cast.buyer().seed, network.cast.operator().seed];
    let wallets: Vec<_> = seeds
        .iter()
        .flat_map(|seed| [seed.funding_wallet(), seed.mint_fee_wallet(), seed.agent(0).service_wallet()])
        .collect();
    try_join_all(wallets.iter().map(|wallet| network.funded_wallet(wallet, FUNDS))).await?;
    let rails = RailsSettings { evm: vec![network.chain_settings().clone()], monero: None };
    Ok(std::fs::write(network.folder().join(RAILS_FILE), toml::to_string(&rails)?)?)
}

fn describe(network: &Network, members: &[Person]) -> Result<Value> {
    let (cast, genesis) = (&network.cast, network.client.genesis());
    let roles = [
        ("governor", cast.governors()),
        ("arbiter", cast.arbiters()),
        ("member", members.to_vec()),
        ("buyer", vec![cast.buyer()]),
        ("operator", vec![cast.operator()]),
    ];
    let people = roles.iter().flat_map(|(role, people)| {
        people.iter().enumerate().map(move |(number, person)| (format!("{role}-{number}"), person))
    });
    let keys = people.map(|(name, person)| {
        Ok(json!({ "file": network.key_file(&name, person)?, "name": name, "key": person.public() }))
    });
    Ok(json!({
        "network": network.client.network(),
        "court": network.court_url,
        "replicas": genesis.authorities.replicas.iter().map(|replica| &replica.url).collect::<Vec<_>>(),
        "chain": network.anvil.url(),
        "vault": genesis.charter.vault.address,
        "token": genesis.charter.vault.token,
        "database": network.postgres.url("court"),
        "folder": network.folder(),
        "rails": network.folder().join(RAILS_FILE),
        "mint": genesis.authorities.mint.url,
        "agents": network.agents,
        "keys": keys.collect::<Result<Vec<_>>>()?,
    }))
}

fn print_summary(summary: &Value) -> Result<()> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for name in [
        "network", "court", "replicas", "mint", "chain", "vault", "token", "database", "folder", "rails",
        "agents",
    ] {
        for value in summary[name].as_array().map_or(std::slice::from_ref(&summary[name]), Vec::as_slice) {
            print_line(format_args!("{name:12} {}", text(value)))?;
        }
    }
    for key in summary["keys"].as_array().into_iter().flatten() {
        print_line(format_args!("{:12} {}", text(&key["name"]), text(&key["key"])))?;
    }
    Ok(print_line(
        "Each name has an unencrypted seed file in the folder. Ctrl-C stops the network and removes it all.",
    )?)
}
