//! The registry on real processes: PostgreSQL, anvil, the mint, a court node and five replicas.

mod commands;
mod plans;
mod replicas;
mod split_views;
mod standings;

use std::fmt::Debug;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use assize_client::ClientError;
use assize_devnet::{Network, NetworkOptions};
use serde_json::Value;
use tokio::process::Command;

const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");

fn code<T: Debug>(outcome: Result<T, ClientError>) -> String {
    outcome.expect_err("it was accepted").code().to_owned()
}

async fn start(epoch: u64, agents: u32) -> Result<Network> {
    let mut options = NetworkOptions { agents, ..NetworkOptions::default() };
    options.timing.epoch = epoch;
    Network::start(Path::new(PROGRAM), options).await
}

/// `assize` with these words, in the network's folder.
fn assize(network: &Network, words: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command.args(words.split_whitespace()).arg("--json").current_dir(network.folder());
    command
        .env("ASSIZE_COURT", &network.court_url)
        .env("ASSIZE_NETWORK", network.client.network().to_string());
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

/// The command's JSON, or with exit code 2, its standard error as a string.
async fn run(network: &Network, words: &str, exit_code: i32) -> Result<Value> {
    let output = assize(network, words).output().await?;
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(exit_code), "{words}: {errors}");
    if exit_code == 2 {
        Ok(errors.into())
    } else {
        serde_json::from_slice(&output.stdout).context(errors.into_owned())
    }
}
