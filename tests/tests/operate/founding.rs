//! `assize genesis`, from keys as the other commands print them.

use anyhow::{Context, Result};
use assize_client::Client;
use assize_court::genesis::{Genesis, Timing};
use assize_devnet::{Anvil, AnvilOptions, Launch, Postgres, TOKEN, eventually, free_port};
use assize_protocol::Amount;
use assize_wire::{Bytes, Wire, parse_hex};
use serde_json::json;

use crate::{PROGRAM, Shell};

#[tokio::test]
async fn a_network_founded_from_public_keys_cosigns_its_log() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let shell = Shell::at(folder.path()).with("ASSIZE_RAILS", "rails.toml");
    let (anvil, postgres, mint) = tokio::try_join!(
        Anvil::start(AnvilOptions::ticking()),
        Postgres::start(),
        shell.json("mint ceremony --out mint.key --record record.json --unencrypted", 0)
    )?;
    let (token, node) = (anvil.deploy_token().await?, anvil.url());
    let mut accounts = Vec::new();
    for number in 0..6 {
        shell.json(&format!("key new --out {number}.key --unencrypted"), 0).await?;
        accounts.push(shell.json(&format!("key inspect --key {number}.key"), 0).await?["account"].take());
    }
    let payer = shell.json("key inspect --key 5.key", 0).await?["funding_wallet"]["evm"].take();
    anvil.give_gas(payer.as_str().context("no address")?.parse()?).await?;

    let ports = [free_port()?, free_port()?, free_port()?, free_port()?];
    let mut keys = format!("[court]\n{}", shell.public_keys("3.key", "court").await?);
    for (number, port) in ports[..3].iter().enumerate() {
        let replica = shell.public_keys(&format!("{number}.key"), "replica").await?;
        keys += &format!("[[replicas]]\n{replica}url = 'http://127.0.0.1:{port}'\n");
    }
    let (accounts, mint_key) = (json!(accounts), &mint["key"]);
    let standard = format!(
        "arbiters = {accounts}\n{keys}[governance]\nkeys = {accounts}\nthreshold = 4
        [mint]\nkey = {mint_key}\nurl = 'https://mint.example'
        fees = [{{ rail = {{ usdc = {{ chain_id = 31337, token = '{token}' }} }}, amount = '5', address = {payer} }}]
        [vault]\nchain_id = 31337\ntoken = '{token}'"
    );
    let chain = format!("url = '{node}'\nchain_id = 31337\ntoken = '{token}'");
    shell.save("rails.toml", format!("[[evm]]\n{chain}"))?;
    let read = |name: &str| {
        anyhow::Ok(Genesis::decode(&parse_hex(&std::fs::read_to_string(folder.path().join(name))?)?)?)
    };

    shell.save("founders.toml", &standard)?;
    shell.refuses("genesis founders.toml", "give --key").await?;
    shell.refuses("genesis founders.toml --key 5.key", "--yes").await?;
    let founded = shell.json("genesis founders.toml --key 5.key --yes --out standard.hex", 0).await?;
    let genesis = read("standard.hex")?;
    assert_eq!(founded["network"], json!(genesis.network()));
    assert_eq!(
        (genesis.charter.timing, genesis.parameters.ballot_fee),
        (Timing::STANDARD, Amount::new(250 * TOKEN))
    );
    shell.refuses("genesis founders.toml --out standard.hex", "never overwritten").await?;

    let (vault, other_token) = (genesis.charter.vault.address, anvil.deploy_token().await?);
    let strangers = anvil.deploy_vault(token, &[token]).await?;
    let other_vault = anvil.deploy_vault(other_token, &[token]).await?;
    let development = format!("timing = 'development'\n{standard}\naddress = '{vault}'");
    for (founders, cause) in [
        (format!("{standard}\naddress = '{strangers}'"), "not the replicas' vault signers"),
        (format!("{standard}\naddress = '{other_vault}'"), "holds the token"),
        (format!("{standard}\nadress = '{vault}'"), "adress"),
        (standard.replace("threshold = 4", "threshold = 7"), "threshold"),
        (format!("beacon_chain_id = 1\n{development}"), "refused on ethereum"),
    ] {
        shell.save("founders.toml", founders)?;
        shell.refuses("genesis founders.toml", cause).await?;
    }
    shell.save("founders.toml", development)?;
    shell.json("genesis founders.toml", 0).await?;
    let genesis = read("genesis.hex")?;

    let court_url = format!("http://127.0.0.1:{}", ports[3]);
    let mut servers = Vec::new();
    for (number, port) in ports.iter().enumerate() {
        let (role, own) = match number {
            3 => (
                "court",
                format!(
                    "keys = [{{ file = '3.key' }}]\nsecret = {{ file = '4.key' }}\n[[rails.evm]]\n{chain}"
                ),
            ),
            _ => (
                "replica",
                format!(
                    "key = {{ file = '{number}.key' }}\ncourt_url = '{court_url}'\nvault_node = '{node}'\nbeacon_node = '{node}'"
                ),
            ),
        };
        let (name, database) =
            (format!("{number}.toml"), postgres.create_database(&format!("server_{number}")).await?);
        shell.save(
            &name,
            format!(
                "listen = '127.0.0.1:{port}'\ndatabase_url = '{database}'\ngenesis = 'genesis.hex'\n{own}"
            ),
        )?;
        let launch = Launch::new(PROGRAM, folder.path().join(format!("{number}.log")));
        servers.push(launch.args([role, "serve", "--config"]).arg(folder.path().join(name)).spawn()?);
    }
    let client = Client::with_genesis(&court_url, genesis.clone())?;
    let overlay = eventually("a cosigned checkpoint", async || Ok(client.overlay().await?)).await?;
    assert_eq!(overlay.body().checkpoint.network, genesis.network());
    drop(servers);

    let mut on_base = genesis;
    on_base.charter.vault.chain_id = 8453;
    shell.save("genesis.hex", Bytes::of(&on_base))?;
    shell.refuses("replica serve --config 0.toml", "refused on base").await?;
    shell.refuses("court serve --config 3.toml", "refused on base").await
}
