use std::{fs::File, process::Stdio};

use anyhow::Result;
use assize::key::KeySettings;
use assize::wallet::disclosure::{Disclosure, Subject};
use assize_devnet::AnvilOptions;
use assize_protocol::payment::{EvmAddress, PayerProof, PaymentCommitment};
use assize_rails::{Outcome, Rails};
use assize_wire::{Bytes, Hash, PublicKey, Signed, Wire, parse_hex};

use crate::desk::{ASSIZE, Desk, text};
use crate::usdc::{NETWORK, Usdc, seed};

pub const OWN: &str = "--key seed --rails rails";
const STRANGER: EvmAddress = EvmAddress([0xcd; 20]);

async fn funded() -> Result<Usdc> {
    let chain = Usdc::start(AnvilOptions::default()).await?;
    chain.funded(&seed().funding_wallet()).await?;
    Ok(chain)
}

pub fn disclose(desk: &Desk, wallet: &str, out: &str) {
    let verifier = desk.identity("verifier");
    desk.json(&format!(
        "wallet disclose {wallet} {OWN} --verifier {verifier} --network {NETWORK} --out {out} -y"
    ));
}

pub fn check(file: &str, subject: PublicKey) -> String {
    format!("wallet check {file} --identity verifier --subject {subject} --network {NETWORK} --rails rails")
}

/// All that the verifier learns.
pub fn opened(desk: &Desk, file: &str) -> Result<Signed<Disclosure>> {
    let file =
        KeySettings { file: desk.path(file), passphrase_file: None, identities: vec![desk.path("verifier")] };
    Ok(Signed::decode(&parse_hex(&file.read_secret()?)?)?)
}

/// Has agent 1 sign another agent's views as its own, and returns the command that checks that.
pub fn passed_off(desk: &Desk, mut disclosure: Disclosure) -> String {
    let claimant = seed().agent(1).key();
    disclosure.statement.subject = Subject::Agent(claimant.public());
    desk.write("claimed", Bytes::of(&claimant.sign(disclosure)));
    check("claimed", claimant.public())
}

#[tokio::test]
async fn funds_go_from_funding_to_an_agent_and_on_to_a_sub_agent() -> Result<()> {
    let chain = funded().await?;
    let desk = &chain.desk;
    desk.json(&format!("wallet send {OWN} --from funding --to agent:3 --amount 12.5 --yes"));
    let purchase = Hash([5; 32]);
    let pay =
        format!("wallet pay {OWN} --agent 3 --to {STRANGER} --amount 0.000001 --purchase {purchase} --yes");
    desk.assert_fails(&pay, "agent:3 has no gas");
    desk.json(&format!("wallet send {OWN} --from funding --to agent:3 --amount 0.000000001 --gas --yes"));
    desk.assert_fails(&pay, "for lack of gas");
    desk.json(&format!("wallet send {OWN} --from funding --to agent:3 --amount 0.25 --gas --yes"));
    assert_eq!(
        desk.json(&format!("wallet show agent:3 {OWN}"))["agent:3"]["usdc:31337"]["gas"],
        "0.250000001"
    );

    let paid = desk.json(&pay);
    let shown = desk.json(&format!("wallet show funding agent:3 {OWN}"));
    assert_eq!(shown["funding"]["usdc:31337"]["balance"], "87.5");
    assert_eq!(shown["agent:3"]["usdc:31337"]["balance"], "12.499999");
    chain.anvil.finalize().await?;
    let commitment = PaymentCommitment::decode(&parse_hex(text(&paid["commitment"]))?)?;
    let proof = PayerProof::decode(&parse_hex(text(&paid["proof"]))?)?;
    let outcome =
        Rails::new(&toml::from_str(&desk.read("rails"))?)?.verify(&commitment, &proof, &purchase).await;
    assert!(matches!(outcome, Outcome::Confirmed(_)), "{outcome:?}");
    Ok(())
}

#[tokio::test]
async fn nothing_is_spent_without_consent_or_on_bad_input() -> Result<()> {
    let chain = funded().await?;
    let (desk, send) = (&chain.desk, format!("wallet send {OWN} --from funding"));
    for (flags, cause) in [
        (format!("--to {STRANGER} --amount 1"), "add --yes"),
        (format!("--to {STRANGER} --amount 0.0000001 -y"), "6 decimal places"),
        (format!("--to {STRANGER} --amount 101 -y"), "cannot pay"),
        (format!("--to {STRANGER} --amount 1 --rail monero -y"), "has no rail monero"),
        (format!("--to 0xC{} --amount 1 -y", &STRANGER.to_string()[3..]), "checksum"),
        (format!("--to {} --amount 1 -y", chain.token), "would be lost"),
        ("--to mintfee --amount 1 -y".into(), "funding, mint-fee or agent"),
    ] {
        desk.assert_fails(&format!("{send} {flags}"), cause);
    }
    desk.assert_fails(
        &format!("wallet pay {OWN} --agent 0 --to mint-fee --amount 1 -y"),
        "go through funding",
    );

    let answer = |answer| desk.converse(&format!("{send} --to {STRANGER} --amount 2"), &[("[y/N] ", answer)]);
    assert!(answer("").contains(&format!("Send 2 USDC from funding to {STRANGER}")));
    assert_eq!(chain.balance(STRANGER).await?, 0);
    answer("y");
    assert_eq!(chain.balance(STRANGER).await?, 2_000_000);

    desk.write("rails", desk.read("rails") + "finalty = 'safe'");
    desk.assert_fails(&format!("wallet show {OWN}"), "line 5: unknown field `finalty`");
    Ok(())
}

#[tokio::test]
async fn an_interrupted_transfer_blocks_another_and_resumes_as_one() -> Result<()> {
    let chain = funded().await?;
    let (desk, send) =
        (&chain.desk, format!("wallet send {OWN} --from funding --to {STRANGER} --amount 3 -y"));
    // The money goes, and the command dies before it can say so.
    let full_disk = File::options().write(true).open("/dev/full")?;
    assert!(
        !desk
            .program(ASSIZE)
            .args(send.split(' '))
            .stdout(full_disk)
            .stderr(Stdio::null())
            .status()?
            .success()
    );
    assert_eq!(chain.balance(STRANGER).await?, 3_000_000);

    desk.assert_fails(&send, "unfinished transfer");
    assert!(text(&desk.json(&format!("wallet resume {OWN}"))["sent"]).starts_with("3 USDC from funding"));
    assert_eq!(chain.balance(STRANGER).await?, 3_000_000);
    desk.assert_fails(&format!("wallet resume {OWN}"), "no transfer is unfinished");
    Ok(())
}

#[tokio::test]
async fn a_disclosure_shows_one_wallet_to_one_verifier() -> Result<()> {
    let chain = funded().await?;
    let (desk, agent) = (&chain.desk, seed().agent(0).key().public());
    for (to, amount) in [("agent:0", 1), ("agent:0", 2), ("agent:1", 10), ("mint-fee", 20)] {
        desk.json(&format!("wallet send {OWN} --from funding --to {to} --amount {amount} -y"));
    }
    chain.anvil.finalize().await?;
    let received = |command: &str| desk.json(command)["rails"]["usdc:31337"]["received"]["total"].clone();
    disclose(desk, "agent:0", "revenue");
    assert_eq!(received(&check("revenue", agent)), "3");
    desk.assert_fails(&check("revenue", seed().agent(1).key().public()), "about another key");
    desk.assert_fails(&passed_off(desk, opened(desk, "revenue")?.body().clone()), "own key has not signed");

    disclose(desk, "mint-fee", "audit");
    assert_eq!(received(&check("audit", seed().pseudonym().public())), "20");
    // The auditor's identity has replaced the first verifier's.
    desk.assert_fails(&check("revenue", agent), "not encrypted to any");
    Ok(())
}
