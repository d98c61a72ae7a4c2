//! An operator at the command line.

use std::process::Stdio;

use anyhow::{Context, Result};
use assize_devnet::{MINT_FEE, eventually};
use assize_rails::Wallet;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{assize, run, start};

#[tokio::test]
async fn an_operator_registers_through_a_crash_for_one_fee_is_found_and_revokes_itself() -> Result<()> {
    let network = start(2, 3).await?;
    let operator = network.cast.person("operator", 1);
    let agent = operator.seed.agent(0).key().public();
    let wallet = network
        .funded_wallet(&operator.seed.mint_fee_wallet(), MINT_FEE.checked_mul(2).context("overflow")?)
        .await?;
    network.key_file("newcomer", &operator)?;
    let chain = network.chain_settings();
    let rails = format!(
        "[[evm]]\nurl = {:?}\nchain_id = {}\ntoken = \"{}\"\n",
        network.anvil.url(),
        chain.chain_id,
        chain.pinned_token()?
    );
    std::fs::write(network.folder().join("rails.toml"), rails)?;
    let register = |flags: &str| {
        format!("agent register --key newcomer.key --rails rails.toml --capability translate {flags}")
    };
    let refusal = async |words: &str| anyhow::Ok(run(&network, words, 2).await?.to_string());

    assert!(refusal(&register("--yes --endpoint ftp://agent.example")).await?.contains("an endpoint is"));
    assert!(refusal(&register("")).await?.contains("add --yes"));
    let mut first_try = assize(&network, &register("--yes")).stderr(Stdio::piped()).spawn()?;
    let mut progress = BufReader::new(first_try.stderr.take().context("no pipe")?).lines();
    while progress.next_line().await?.context("it ended before it sent a fee")? != "The fee is sent" {}
    first_try.kill().await?;

    assert_eq!(run(&network, &register(""), 0).await?["agent"], json!(agent));
    network.listed(agent).await?;
    assert!(refusal(&register("--sequence 1")).await?.contains("superseded"));
    run(&network, &register("--capability proofread --endpoint https://agent.example"), 0).await?;
    assert_eq!(
        Wallet::Evm(wallet).balance(&network.rail()).await?.spendable,
        MINT_FEE.units(),
        "one of two fees is left"
    );
    let search = async |words: &str| run(&network, &format!("registry search {words}"), 0).await;
    let found =
        eventually("the new listing", async || Ok(search("proofread").await?["agents"].get(0).cloned()))
            .await?;
    assert_eq!((&found["agent"], &found["endpoint"]), (&json!(agent), &json!("https://agent.example")));

    let page = search("translate --limit 3").await?;
    let last_page =
        search(&format!("translate --limit 3 --after {}", page["next"].as_str().context("no next page")?))
            .await?;
    let paged =
        [&page, &last_page].into_iter().flat_map(|page| page["agents"].as_array().into_iter().flatten());
    let mut everyone = [&network.agents[..], &[agent]].concat();
    everyone.sort();
    assert_eq!(json!(paged.map(|entry| &entry["agent"]).collect::<Vec<_>>()), json!(everyone));
    assert!(last_page["next"].is_null());

    let revoke = "agent revoke --key newcomer.key --agent 0";
    assert!(refusal(revoke).await?.contains("add --yes"));
    run(&network, &format!("{revoke} --yes"), 0).await?;
    assert_eq!(search("proofread").await?["agents"], json!([]));
    assert!(refusal(&format!("{revoke} --yes")).await?.contains("already_revoked"));
    Ok(())
}
