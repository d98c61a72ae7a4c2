//! `assize govern`, with each key in a file of its own.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use assize_court::command::{Action, Decision};
use assize_devnet::{Network, NetworkOptions, TOKEN, eventually};
use assize_protocol::Amount;
use assize_tests::rig::{edit_settings, restart_gracefully};
use serde_json::{Value, json};

use crate::{PROGRAM, Shell};

async fn start() -> Result<(Network, Shell)> {
    let network =
        Network::start(Path::new(PROGRAM), NetworkOptions { agents: 1, ..Default::default() }).await?;
    for (number, governor) in network.cast.governors().iter().enumerate() {
        network.key_file(&format!("governor-{number}"), governor)?;
    }
    let shell = Shell::on(&network);
    Ok((network, shell))
}

async fn restart_court(network: &mut Network) -> Result<()> {
    let client = network.client.clone();
    restart_gracefully(&mut network.court).await?;
    network.court.wait_until_ready(async || Ok(client.refresh_lineage().await?)).await
}

async fn propose(shell: &Shell, name: &str, draft: &str) -> Result<Value> {
    shell.save("draft.toml", draft)?;
    shell.json(&format!("govern propose draft.toml --out {name}"), 0).await
}

async fn sign(shell: &Shell, name: &str, role: &str, numbers: std::ops::Range<usize>) -> Result<()> {
    for number in numbers {
        shell.json(&format!("govern sign {name} --role {role} --key {role}-{number}.key --yes"), 0).await?;
    }
    Ok(())
}

async fn pass(shell: &Shell, name: &str, draft: &str) -> Result<Value> {
    propose(shell, name, draft).await?;
    sign(shell, name, "governor", 0..2).await?;
    shell.json(&format!("govern submit {name}"), 0).await
}

#[tokio::test]
async fn two_of_three_governors_decide() -> Result<()> {
    let (network, shell) = start().await?;
    let (client, buyer) = (&network.client, network.cast.buyer());
    let (payee, funds) = (network.cast.person("payee", 0).public(), Amount::new(20 * TOKEN));
    network.deposit(buyer.public(), funds).await?;
    client.act(&buyer.key, Action::FundTreasury { amount: funds }, None).await?;

    propose(&shell, "a", &format!("[spend]\nto = '0x{payee}'\namount = '12.5'")).await?;
    fs::copy(shell.folder.join("a"), shell.folder.join("b"))?;
    shell.refuses("govern sign a --key governor-0.key", "Pay 12.5 tokens from the treasury").await?;
    shell.refuses("govern sign a --key replica-0.key --yes", "not a key that signs").await?;
    shell.refuses(&format!("govern show a --network {payee}"), "it is for network").await?;
    assert_eq!(shell.json("govern show a", 0).await?["missing"]["governors"], 2);
    sign(&shell, "a", "governor", 0..1).await?;
    assert_eq!(shell.json("govern submit a a b", 1).await?["missing"]["governors"], 1);
    sign(&shell, "b", "governor", 2..3).await?;
    shell.json("govern submit a b", 0).await?;
    shell.output("govern submit a b", 2).await?;
    assert_eq!(client.account(payee).await?.balance, Amount::new(12_500_000));

    let member =
        format!("[[admit_members]]\nkey = '{payee}'\noperator = \"Zoë\\u001b[2J\"\nkind = 'server_attestor'");
    pass(&shell, "member", &member).await?;
    assert_eq!(&*client.member(payee).await?.context("not admitted")?.operator, "Zoë\u{1b}[2J");
    assert!(!shell.output("govern show member", 0).await?.0.contains('\u{1b}'));
    shell.refuses("govern submit a member", "another proposal").await?;

    pass(&shell, "fee", "[set_parameters]\nballot_fee = 300\nreply_window = 7").await?;
    let parameters = client.parameters().await?;
    assert_eq!((parameters.ballot_fee, parameters.reply_window), (Amount::new(300 * TOKEN), 7));

    let arbiters: Vec<_> = network.cast.people("successor", 6).iter().map(|person| person.public()).collect();
    let appointed = pass(&shell, "bench", &format!("appoint_arbiters = {}", json!(arbiters))).await?;
    let (inclusion, overlay) =
        client.cosigned_entry(appointed["entry"].as_u64().context("no entry")?).await?;
    let events = inclusion.verify(&overlay.body().checkpoint).context("not logged")?.events;
    assert!(matches!(events[..], [assize_court::event::Event::ArbitersAppointed { .. }]), "{events:?}");

    for (draft, cause) in [
        ("[set_parameters]\nbalot_fee = 1", "balot_fee"),
        ("[set_parameters]\nballot_fee = 0.1", "in quotes"),
        ("[set_parameters]\nballot_fee = '0.0000001'", "6 decimal places"),
        ("appoint_arbiters = []", "6 to 64"),
        ("[hand_over]", "changes nothing"),
        ("", "exactly one"),
    ] {
        shell.save("draft.toml", draft)?;
        shell.refuses("govern propose draft.toml --out never", cause).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_replica_is_replaced_and_then_the_court_key_changes() -> Result<()> {
    let (mut network, shell) = start().await?;
    let mut next_key = None;
    edit_settings(&network, "court.toml", "court.toml", |settings| {
        next_key = settings["keys"].as_array_mut().and_then(Vec::pop);
    })?;
    restart_court(&mut network).await?;
    let (newcomer, client) = (network.add_replica().await?, network.client.clone());
    let generation = async |wanted| {
        eventually("the handover", async || {
            Ok(client.overlay().await?.filter(|overlay| overlay.body().generation == wanted))
        })
        .await
    };
    let (leaver, keys) =
        (network.cast.replica(0).key.public(), shell.public_keys("replica-5.key", "replica").await?);
    let draft = format!(
        "[hand_over]\nremove_replicas = ['{leaver}']\n[[hand_over.add_replicas]]\n{keys}url = '{}'",
        newcomer.url
    );
    let proposed = propose(&shell, "a", &draft).await?;
    assert_eq!(proposed["missing"], json!({ "vault": 4, "governors": 2, "replicas": 4 }));
    shell.refuses("govern sign a --key governor-0.key --yes", "for the vault first").await?;
    shell.refuses("govern sign a --role replica --key replica-5.key --yes", "present replicas").await?;

    fs::copy(shell.folder.join("a"), shell.folder.join("b"))?;
    sign(&shell, "a", "replica", 1..3).await?;
    sign(&shell, "b", "replica", 3..5).await?;
    assert_eq!(shell.json("govern merge a b --out both", 0).await?["missing"]["vault"], 0);
    sign(&shell, "both", "governor", 1..3).await?;
    sign(&shell, "both", "replica", 1..4).await?;
    assert_eq!(shell.json("govern submit a both", 1).await?["missing"]["replicas"], 1);
    sign(&shell, "both", "replica", 4..5).await?;
    let entry = shell.json("govern submit both", 0).await?["entry"].take();

    let chain = network.chain_settings();
    shell.save(
        "rails.toml",
        format!("[[evm]]\nurl = '{}'\nchain_id = {}", network.anvil.url(), chain.chain_id),
    )?;
    network.funded_wallet(&network.cast.governors()[0].seed.funding_wallet(), Amount::ZERO).await?;
    let post = "govern post --rails rails.toml --key governor-0.key --yes --entry";
    shell.refuses(&format!("{post} 1"), "not a handover").await?;
    shell.json(&format!("{post} {entry}"), 0).await?;
    generation(1).await?;
    assert!(client.lineage().current().replicas.contains(&newcomer));
    shell.refuses(&format!("{post} {entry}"), "in effect already").await?;

    // With two of the old five gone, the next handover and its cosigning need the newcomer.
    network.replicas[..2].iter_mut().try_for_each(|replica| replica.kill())?;
    edit_settings(&network, "court.toml", "court.toml", |settings| {
        settings["keys"].as_array_mut().expect("it is a list").extend(next_key);
    })?;
    restart_court(&mut network).await?;
    let draft = format!("[hand_over.court]\n{}", shell.public_keys("court-1.key", "court").await?);
    assert_eq!(propose(&shell, "court", &draft).await?["missing"]["vault"], 0);
    sign(&shell, "court", "governor", 0..2).await?;
    sign(&shell, "court", "replica", 2..6).await?;
    shell.json("govern submit court", 0).await?;
    generation(2).await?;
    assert_eq!(client.lineage().current().court, network.cast.court(1).public());

    // No round is open, so the old seed can go at once.
    edit_settings(&network, "court.toml", "court.toml", |settings| {
        settings["keys"].as_array_mut().expect("it is a list").remove(0);
    })?;
    restart_court(&mut network).await?;
    let accepted = network.govern(Decision::AppointArbiters(client.genesis().arbiters.clone())).await?;
    assert_eq!(accepted.receipt.checkpoint.signer(), network.cast.court(1).key.public());
    Ok(())
}
