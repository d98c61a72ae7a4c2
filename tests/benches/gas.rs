//! The gas of one whole case: the bond's approval and deposit, one payout root, and the reporter's claim.

use std::path::Path;

use anyhow::Result;
use assize_court::case::Phase;
use assize_court::tally::Choice;
use assize_devnet::{Network, NetworkOptions};
use assize_tests::Scene;
use serde_json::json;

#[tokio::main]
async fn main() -> Result<()> {
    let network =
        Network::start(Path::new(env!("CARGO_BIN_EXE_assize-under-test")), NetworkOptions::default()).await?;
    let scene = Scene { members: network.admit_members(22).await?, buyer: network.cast.buyer(), network };
    let (network, buyer) = (&scene.network, &scene.buyer);
    let bond = network.deposit(buyer.public(), network.client.parameters().await?.report_bond).await?;
    let file = scene.seated_case().await?;
    scene.vote(file.case.id, &scene.seats(&file), Choice::Harm).await?;
    network.reach(file.case.id, 0, Phase::Final).await?;
    let (_, payout) =
        network.withdraw(&buyer.key, network.client.account(buyer.public()).await?.balance).await?;
    println!(
        "{}",
        json!({ "gas_per_case": bond + payout, "approve_and_deposit": bond, "root_and_claim": payout })
    );
    Ok(())
}
