//! What a chain can do to a purchase.

use anyhow::Result;
use assize_devnet::{Anvil, AnvilOptions, Daemon, TOKEN, eventually};
use assize_rails::{EvmNode, EvmWallet, Wallet};
use serde_json::{Value, json};

use crate::bazaar::{Bazaar, PRICE, text};

pub async fn a_reorged_payment_is_sent_again(bazaar: &Bazaar) -> Result<()> {
    // The same chain id and token as the network's, on a node that mines only when it is told to.
    let anvil = Anvil::start(AnvilOptions::default()).await?;
    let (token, address) = (anvil.deploy_token().await?, bazaar.wallet(8)?.address());
    let use_it = |settings: &mut Value| settings["rails"]["evm"][0]["url"] = anvil.url().into();
    let (_seller, buyer) = tokio::try_join!(bazaar.seller(7, use_it), bazaar.buyer(8, use_it))?;
    let order = bazaar.order(7, "translate", "reorged");

    let broke = Daemon::expect_ok(buyer.buy("broke", &order, 60)).await?;
    assert_eq!((text(&broke["state"]), text(&broke["reason"]["code"])), ("unpaid", "insufficient_funds"));
    anvil.give_gas(address).await?;
    anvil.mint(token, address, (100 * TOKEN).into()).await?;
    anvil.finalize().await?;
    assert_eq!(Daemon::expect_ok(buyer.buy("broke", &order, 60)).await?, broke);

    let is_shallow = async || {
        let (_, purchase) = Daemon::send(buyer.buy("reorged", &order, 0)).await?;
        Ok((purchase["reason"]["code"] == "transfer_shallow").then_some(()))
    };
    eventually("the payment to be mined", is_shallow).await?;
    assert_eq!(bazaar.times_served("reorged"), 0);
    anvil.rpc("anvil_reorg", json!([1, []])).await?;
    let is_delivered = async || {
        anvil.mine(1).await?;
        let (_, purchase) = Daemon::send(buyer.buy("reorged", &order, 0)).await?;
        Ok((purchase["state"] == "delivered").then_some(()))
    };
    eventually("the delivery", is_delivered).await?;

    let node = EvmNode::new(&anvil.url().parse()?, anvil.chain_id())?;
    let sellers = Wallet::Evm(EvmWallet::new(node, &bazaar.network().cast.agent(7).service_wallet().evm())?);
    assert_eq!(sellers.balance(&bazaar.network().rail()).await?.total, PRICE.units());
    Ok(())
}

pub async fn a_payment_on_an_old_quote_is_refunded(bazaar: &Bazaar) -> Result<()> {
    let _seller = bazaar.seller(9, |settings| settings["sell"]["quote_lifetime"] = 1.into()).await?;
    let (network, buyer) = (bazaar.network(), &bazaar.scene.buyer);
    let offer = bazaar.offer(buyer, 9, network.rail()).await?;
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    let payment = network.pay(buyer, &offer, PRICE).await?;
    let purchase = network.request(buyer, offer, payment);
    let refunded =
        async || Ok(bazaar.submit(9, &purchase).await?.ok().filter(|progress| progress.refund.is_some()));
    let progress = eventually("the refund", refunded).await?;
    assert!(progress.acknowledgement.is_none());
    assert!(
        matches!(progress.outcome, Some(assize_agent::peer::Outcome::Failed(reason)) if &*reason.code == "quote_expired")
    );
    Ok(())
}
