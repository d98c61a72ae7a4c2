//! The payment here is real and deep. No fault of ours may turn it into a rejection.

use anyhow::Result;
use assize_devnet::MoneroWalletRpc;
use assize_rails::{MoneroNetwork, MoneroSettings, MoneroWallet, Outcome, Rails, RailsSettings, Unavailable};
use serde_json::json;

use crate::market::{Market, assert_confirmed, rails, settings, verify};

pub async fn a_wallet_server_can_ask_for_a_login(market: &mut Market) -> Result<()> {
    let server = MoneroWalletRpc::start(market.chain.url(), Some("court:p@ssword")).await?;
    let with_login = |login: &str| -> Result<MoneroSettings> {
        let wallet_url = server.url().replace("//", &format!("//{login}")).parse()?;
        Ok(MoneroSettings { wallet_url, ..settings(&market.chain, &server) })
    };
    for login in ["", "court:wrong@"] {
        let outcome = verify(&rails(with_login(login)?), &market.settled).await;
        assert_eq!(outcome, Outcome::Unavailable(Unavailable::HttpStatus(401)));
    }
    let settings = with_login("court:p%40ssword@")?;
    let payee = MoneroWallet::new(&settings, market.payee.keys.clone(), 0)?;
    assert_confirmed(verify(&rails(settings).with_monero_payee(payee)?, &market.settled).await);
    Ok(())
}

pub async fn a_daemon_on_another_network_is_unavailable(market: &mut Market) -> Result<()> {
    let mainnet =
        MoneroSettings { network: MoneroNetwork::Mainnet, ..settings(&market.chain, &market.court_server) };
    let wrong_chain = Unavailable::WrongChain { expected: "mainnet".into(), found: "fakechain".into() };
    assert_eq!(verify(&rails(mainnet), &market.settled).await, Outcome::Unavailable(wrong_chain));
    let without_monero = Rails::new(&RailsSettings::default())?;
    assert_eq!(
        verify(&without_monero, &market.settled).await,
        Outcome::Unavailable(Unavailable::NotConfigured)
    );
    Ok(())
}

pub async fn a_wallet_restored_too_late_is_unavailable(market: &mut Market) -> Result<()> {
    let server = market.chain.start_wallet_rpc().await?;
    let settings = settings(&market.chain, &server);
    let height = market.chain.rpc("get_block_count", json!({})).await?["count"].as_u64().expect("a number");
    let late = MoneroWallet::new(&settings, market.payee.keys.clone(), height - 1)?;
    let outcome = verify(&rails(settings).with_monero_payee(late)?, &market.settled).await;
    assert_eq!(outcome, Outcome::Unavailable(Unavailable::WalletBehind));
    Ok(())
}

pub async fn a_dead_daemon_is_unavailable(market: &mut Market) -> Result<()> {
    // Only the wallet server has lost its daemon, and it says so with the code of a malformed proof.
    let nowhere = format!("http://127.0.0.1:{}", assize_devnet::free_port()?);
    let cut_off = MoneroWalletRpc::start(&nowhere, None).await?;
    let outcome = verify(&rails(settings(&market.chain, &cut_off)), &market.settled).await;
    assert!(matches!(outcome, Outcome::Unavailable(Unavailable::Rpc { code: -1, .. })), "{outcome:?}");

    market.chain.kill()?;
    for rails in [&market.court, &market.provider] {
        let outcome = verify(rails, &market.settled).await;
        assert!(matches!(outcome, Outcome::Unavailable(Unavailable::Unreachable(_))), "{outcome:?}");
    }

    market.chain.restart().await?;
    market.court_server.restart().await?;
    for rails in [&market.court, &market.provider] {
        // A wallet server may spend one call finding out that its old connection is dead.
        match verify(rails, &market.settled).await {
            Outcome::Unavailable(_) => assert_confirmed(verify(rails, &market.settled).await),
            outcome => assert_confirmed(outcome),
        }
    }
    Ok(())
}
