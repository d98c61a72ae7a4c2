//! Daemons on Monero, and the demo on it.

use anyhow::{Context, Result};
use assize_client::now;
use assize_court::case::Category;
use assize_devnet::{Daemon, Monero, Person, eventually};
use assize_protocol::payment::{Address, Rail};
use assize_protocol::purchase::{Purchase, ServiceRequest};
use assize_rails::{MoneroKeys, MoneroNetwork, MoneroWallet, Order, Wallet};
use serde_json::{Value, json};

use crate::bazaar::{Bazaar, PROGRAM, text};
use crate::crashes::{Trap, Write};

const XMR: u64 = 10u64.pow(12);

#[tokio::test]
async fn the_demo_runs_a_case_on_monero() -> Result<()> {
    let output =
        tokio::process::Command::new(PROGRAM).args(["demo", "--rail", "monero", "--json"]).output().await?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let result: Value = serde_json::from_slice(&output.stdout)?;
    assert_eq!((text(&result["rail"]), text(&result["handshake_after"])), ("monero", "revoked"));
    assert_eq!(result["vault_balance"], result["ledger_total"]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn daemons_trade_and_refund_on_monero() -> Result<()> {
    let chain = Monero::start().await?;
    let servers = futures::future::try_join_all((0..3).map(|_| chain.start_wallet_rpc())).await?;
    let nodes = servers.iter().map(|server| chain.settings(server)).collect::<Result<Vec<_>>>()?;
    let bazaar = Bazaar::start(0, |options| {
        options.monero = Some(nodes[0].clone());
        options.parameters.reply_window = 600;
    })
    .await?;
    let network = bazaar.network();
    let keys = |agent| {
        MoneroKeys::from_seed(&network.cast.agent(agent).service_wallet().monero(), MoneroNetwork::Regtest)
    };
    chain.fund(&keys(1).address().to_string(), &[XMR; 3]).await?;

    let mut settings = bazaar.settings(0, Some(nodes[1].clone())).await?;
    settings["sell"] = bazaar.sell_section(0);
    settings["sell"]["services"][0]["prices"] = json!({ "monero": "0.1" });
    settings["sell"]["services"][0]["deliver_within"] = 600.into();
    let seller = bazaar.launch("agent_0", settings).await?;
    let mut buyer = bazaar.launch("agent_1", bazaar.settings(1, Some(nodes[2].clone())).await?).await?;
    let mut order = bazaar.order(0, "translate", "hidden");
    order["rail"] = "monero".into();

    // The transfer is out, and the daemon dies before it can note that.
    let start = buyer.buy("crash", &order, 180);
    Trap::set(&bazaar, 1).await?.kill(&mut buyer, "sent", Write::Lost, start).await?;
    buyer.restart().await?;
    assert_eq!(
        chain.mine_during(Daemon::expect_ok(buyer.buy("crash", &order, 180))).await?["content"],
        "HIDDEN"
    );
    drop(buyer);
    let wallet = |agent: u32| {
        anyhow::Ok(Wallet::Monero(MoneroWallet::new(&nodes[agent as usize + 1], keys(agent), 0)?))
    };
    assert_eq!(wallet(0)?.balance(&Rail::Monero).await?.total, u128::from(XMR / 10));

    let payer = Person { key: network.cast.agent(1).key(), ..bazaar.scene.buyer.clone() };
    let mut offer = bazaar.offer(&payer, 0, Rail::Monero).await?;
    // The same quote with a deadline that a test can wait for.
    let session = network.cast.agent(0).session(&offer.quote.body().transcript.0);
    offer.quote =
        session.sign(assize_protocol::purchase::Quote { deliver_within: 1, ..offer.quote.body().clone() });
    let quote = offer.quote.body();
    let transfer = Order {
        rail: Rail::Monero,
        recipient: quote.recipient.clone(),
        amount: quote.price,
        purchase: offer.purchase_digest(),
    };
    let payment = wallet(1)?.pay(&transfer).await?;
    chain.mine(10).await?;
    let unsent = network.request(&payer, offer, payment);
    let request = |refund_address: Address, content: &str| {
        let content = assize_wire::Bytes(content.into());
        let body = ServiceRequest {
            refund_address: Some(refund_address),
            content,
            time: now(),
            ..unsent.request.body().clone()
        };
        Purchase { request: payer.key.sign(body), ..unsent.clone() }
    };
    let unrefundable = request(Address::Monero("nowhere".into()), "withheld");
    assert_eq!(bazaar.submit(0, &unrefundable).await?.unwrap_err(), "seller_bad_refund_address");

    let withheld = request(keys(1).address(), "withheld");
    network.deposit(payer.public(), network.client.parameters().await?.report_bond).await?;
    let case = eventually("the deadline", async || {
        network.file(&payer, &withheld, Category::NonDelivery).await.map(Some)
    })
    .await?;
    let before = wallet(1)?.balance(&Rail::Monero).await?.total;
    let claim = Daemon::expect_ok(seller.post(&format!("/v1/cases/{case}/refund?wait=180"), &json!({})));
    assert_eq!(chain.mine_during(claim).await?["ending"], "refunded");
    let gained =
        wallet(1)?.balance(&Rail::Monero).await?.total.checked_sub(before).context("the buyer lost money")?;
    assert_eq!(gained, u128::from(XMR / 10));
    assert_eq!(
        bazaar.submit(0, &request(keys(1).address(), "again")).await?.unwrap_err(),
        "seller_payment_replay"
    );
    Ok(())
}
