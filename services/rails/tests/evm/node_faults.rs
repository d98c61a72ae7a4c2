//! Every payment here is real and final. No fault of the node may turn it into a rejection.

use alloy::primitives::B256;
use anyhow::Result;
use assize_devnet::{Anvil, AnvilOptions};
use assize_protocol::payment::TxReference;
use assize_rails::{Outcome, Pending, Unavailable};
use serde_json::{Value, json};

use crate::chain::Chain;
use crate::proxy::{API_KEY, Proxy, fail_with};
use crate::shop::{Shop, assert_paid_by, signed};

#[tokio::test]
async fn a_frozen_or_dead_node_is_unavailable() -> Result<()> {
    let mut shop = Shop::open().await?;
    let payment = shop.final_payment().await?;
    let patient = shop.settings.timeout_seconds;
    shop.settings.timeout_seconds = 1.try_into()?;
    shop.chain.anvil.process().pause()?;
    assert_eq!(shop.verify(&payment).await, Outcome::Unavailable(Unavailable::Timeout));
    shop.settings.timeout_seconds = patient;
    shop.chain.anvil.process().resume()?;
    assert_paid_by(shop.verify(&payment).await, shop.buyer.address());

    shop.chain.anvil.process().kill()?;
    shop.settings.url = format!("{}/{API_KEY}", shop.chain.anvil.url()).parse()?;
    let outcome = shop.verify(&payment).await;
    assert!(matches!(outcome, Outcome::Unavailable(Unavailable::Unreachable(_))), "{outcome:?}");
    assert!(!format!("{outcome:?} {:?}", shop.settings).contains(API_KEY));
    Ok(())
}

#[tokio::test]
async fn a_node_on_another_chain_is_unavailable_and_a_lagging_one_is_pending() -> Result<()> {
    let mut shop = Shop::open().await?;
    let payment = shop.final_payment().await?;

    let lagging = Anvil::start(AnvilOptions::default()).await?;
    shop.settings.url = lagging.url().parse()?;
    assert_eq!(shop.verify(&payment).await, Outcome::Pending(Pending::NotFound));

    let foreign = Anvil::start(AnvilOptions { chain_id: 5, ..AnvilOptions::default() }).await?;
    shop.settings.url = foreign.url().parse()?;
    let wrong_chain = Unavailable::WrongChain { expected: "31337".into(), found: "5".into() };
    assert_eq!(shop.verify(&payment).await, Outcome::Unavailable(wrong_chain));
    Ok(())
}

#[tokio::test]
async fn the_committed_block_tells_a_pruned_index_from_an_unmined_transfer() -> Result<()> {
    let anvil = Anvil::start_with_flags(AnvilOptions::default(), &["--transaction-block-keeper=8"]).await?;
    let mut shop = Shop::on(Chain::on(anvil).await?).await?;
    shop.settings.indexed_blocks = 8;
    let payment = shop.final_payment().await?;
    assert_paid_by(shop.verify(&payment).await, shop.buyer.address());

    shop.chain.anvil.mine(20).await?;
    assert_eq!(shop.verify(&payment).await, Outcome::Unavailable(Unavailable::Pruned));
    let mut recent = payment.commitment;
    recent.reference = TxReference::Evm { tx: assize_wire::Hash([1; 32]), log: 0, block: 25 };
    assert_eq!(shop.verify(&signed(recent, &shop.buyer)).await, Outcome::Pending(Pending::NotFound));
    Ok(())
}

#[tokio::test]
async fn a_hosted_nodes_odd_replies_never_reject() -> Result<()> {
    const RECEIPT: &str = "eth_getTransactionReceipt";
    let (not_canonical, unavailable) = (Outcome::Pending(Pending::NotCanonical), Outcome::Unavailable);
    let no_tag = unavailable(Unavailable::NoFinalityTag("finalized"));
    let faults: [(_, fn(&mut Value), _); 8] = [
        (RECEIPT, |reply| reply["result"]["blockHash"] = json!(B256::ZERO), not_canonical.clone()),
        (RECEIPT, |reply| reply["result"]["blockHash"] = json!(B256::repeat_byte(1)), not_canonical),
        (
            RECEIPT,
            |reply| fail_with(reply, 4444, "pruned history unavailable"),
            unavailable(Unavailable::Pruned),
        ),
        (RECEIPT, |reply| fail_with(reply, -32005, "limit exceeded"), unavailable(Unavailable::RateLimited)),
        (RECEIPT, |reply| reply["result"]["logs"] = Value::Null, unavailable(Unavailable::Junk)),
        (
            RECEIPT,
            |reply| reply["result"]["transactionHash"] = json!(B256::ZERO),
            unavailable(Unavailable::Junk),
        ),
        ("finalized", |reply| reply["result"] = Value::Null, no_tag.clone()),
        ("finalized", |reply| fail_with(reply, -32000, "finalized block not found"), no_tag),
    ];

    let mut shop = Shop::open().await?;
    let payment = shop.final_payment().await?;
    for (marker, edit, expected) in faults {
        shop.settings.url = Proxy::editing(shop.chain.anvil.url(), marker, edit).await?.url;
        assert_eq!(shop.verify(&payment).await, expected);
    }
    Ok(())
}

#[tokio::test]
async fn error_pages_are_unavailable_and_do_not_leak_the_key() -> Result<()> {
    let echo = json!({ "jsonrpc": "2.0", "id": 0, "error": { "code": -32000, "message": format!("bad key {API_KEY}") } });
    let pages = [
        (429, format!("slow down, {API_KEY}"), Unavailable::RateLimited),
        (502, format!("<html>/v2/{API_KEY}</html>"), Unavailable::HttpStatus(502)),
        (200, format!("<html>/v2/{API_KEY}</html>"), Unavailable::Junk),
        (200, echo.to_string(), Unavailable::Rpc { code: -32000, message: "bad key ***".into() }),
    ];

    let mut shop = Shop::open().await?;
    let payment = shop.final_payment().await?;
    for (status, body, expected) in pages {
        shop.settings.url =
            Proxy::start(shop.chain.anvil.url(), move |_, _| (status, body.clone())).await?.url;
        assert_eq!(shop.verify(&payment).await, Outcome::Unavailable(expected));
    }
    Ok(())
}

#[tokio::test]
async fn a_failed_wallet_check_is_not_a_wrong_payer() -> Result<()> {
    let mut shop = Shop::open().await?;
    let needs_the_node = signed(shop.final_payment().await?.commitment, &shop.payee);
    let edit = |reply: &mut Value| fail_with(reply, -32000, "missing trie node");
    shop.settings.url = Proxy::editing(shop.chain.anvil.url(), "eth_call", edit).await?.url;
    assert!(matches!(shop.verify(&needs_the_node).await, Outcome::Unavailable(Unavailable::Rpc { .. })));
    Ok(())
}
