use anyhow::Result;
use assize_protocol::Amount;
use assize_protocol::payment::Rail;
use assize_rails::{MoneroKeys, MoneroNetwork, MoneroWallet, Order, PreparedPayment, RailError, Wallet};
use assize_wire::Wire;

use crate::market::{DEPTH, Market, PRICE, address, assert_confirmed, order, rails, settings, verify};

pub async fn a_stored_payment_pays_once_through_crashes(market: &mut Market) -> Result<()> {
    let payer = market.buyer.payer();
    let before = market.payee.wallet.balance().await?.total;
    let prepared = PreparedPayment::decode(&payer.prepare(&market.order()).await?.encode())?;
    market.buyer.server.restart().await?;

    let payment = payer.broadcast(&prepared).await?;
    market.buyer.server.restart().await?;
    assert_eq!(payer.broadcast(&prepared).await?, payment);
    market.chain.mine(DEPTH).await?;
    let funds = payer.balance(&Rail::Monero).await?;
    assert_eq!(payer.broadcast(&prepared).await?, payment);

    assert_confirmed(market.verify(&payment).await);
    assert_eq!(market.payee.wallet.balance().await?.total, before + u128::from(PRICE));
    // A wallet takes several refreshes to give up on a transaction that it misses from the pool.
    for _ in 0..3 {
        assert_eq!(payer.balance(&Rail::Monero).await?, funds);
    }
    Ok(())
}

pub async fn a_view_only_wallet_verifies_and_cannot_pay(market: &mut Market) -> Result<()> {
    let owner = &market.payee.keys;
    let keys = MoneroKeys::view_only(&owner.address(), owner.view_key(), MoneroNetwork::Regtest)?;
    let settings = settings(&market.chain, &market.court_server);
    let watcher = MoneroWallet::new(&settings, keys, 0)?;

    assert_confirmed(verify(&rails(settings).with_monero_payee(watcher.clone())?, &market.settled).await);
    assert!(watcher.balance().await?.total >= u128::from(PRICE));
    let refusal = Wallet::Monero(watcher).prepare(&market.order()).await.unwrap_err();
    assert_eq!(refusal.to_string(), "a view-only wallet cannot pay");
    Ok(())
}

pub async fn a_payment_that_cannot_be_made_names_the_cause(market: &mut Market) -> Result<()> {
    let refusal = async |order| market.buyer.payer().prepare(&order).await.unwrap_err();
    let too_much = refusal(Order { amount: Amount::new(10_000 * PRICE), ..market.order() }).await;
    assert!(matches!(too_much, RailError::InsufficientFunds(_)), "{too_much:?}");
    assert!(refusal(order(address("nowhere"))).await.to_string().contains("cannot pay nowhere"));
    Ok(())
}
