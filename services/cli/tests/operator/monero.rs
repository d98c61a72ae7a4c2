//! A regtest chain takes long to start, so one test runs every Monero scenario on it.

use std::time::Duration;

use anyhow::{Result, bail};
use assize::wallet::disclosure::View;
use assize::wallet::{RailArgs, WalletName};
use assize_credential::Fee;
use assize_devnet::{Monero, MoneroWalletRpc};
use assize_mint::operator::{CredentialOrder, ObtainError, obtain_credential};
use assize_protocol::{Amount, payment::Rail};
use assize_rails::{MoneroKeys, MoneroNetwork::Regtest};
use assize_wire::Wire;

use crate::desk::Desk;
use crate::usdc::seed;
use crate::wallet::{OWN, check, disclose, opened, passed_off};
use crate::works::Works;

const DEPTH: u64 = 10;
const TENTH: u64 = 100_000_000_000;

fn keys(name: WalletName) -> MoneroKeys {
    MoneroKeys::from_seed(&name.of(&seed()).monero(), Regtest)
}

fn rails(chain: &Monero, server: &MoneroWalletRpc) -> String {
    let (daemon, wallet) = (chain.url(), server.url());
    format!(
        "[monero]\ndaemon_url = '{daemon}'\nwallet_url = '{wallet}'\nnetwork = 'regtest'\nconfirmations = {DEPTH}"
    )
}

#[tokio::test]
async fn wallets_disclosures_and_the_fee_in_monero() -> Result<()> {
    let (desk, chain) = (Desk::new(), Monero::start().await?);
    let (own_server, other_server) = tokio::try_join!(chain.start_wallet_rpc(), chain.start_wallet_rpc())?;
    desk.write("seed", hex::encode(seed().0));
    desk.write("rails", rails(&chain, &own_server));
    chain.fund(&keys(WalletName::Funding).address().to_string(), &[10 * TENTH; 2]).await?;

    desk.json(&format!("wallet send {OWN} --from funding --to agent:0 --amount 0.5 -y"));
    desk.json(&format!("wallet send {OWN} --from funding --to mint-fee --amount 0.3 -y"));
    desk.assert_fails(
        &format!("wallet send {OWN} --from funding --to 4abc --amount 0.1 -y"),
        "cannot pay 4abc",
    );
    chain.mine(DEPTH).await?;

    let fee = Fee {
        rail: Rail::Monero,
        amount: Amount::new(TENTH),
        address: MoneroKeys::from_seed(&[9; 32], Regtest).address(),
    };
    let works = Works::start(&desk, fee, &rails(&chain, &other_server)).await?;
    let flags = RailArgs { rails: desk.path("rails"), rail: None, restore_height: 0 };
    let (wallet, path) = (flags.chain()?.wallet(&seed().mint_fee_wallet())?, desk.path("progress"));
    let order = works.order(&wallet, &path);
    let unmined = obtain_credential(CredentialOrder { patience: Duration::ZERO, ..order }, drop).await;
    assert!(matches!(unmined, Err(ObtainError::StillWaiting(_))), "{unmined:?}");

    let sub_agent = keys(WalletName::Agent(1)).address();
    desk.json(&format!("wallet pay {OWN} --agent 0 --to {sub_agent} --amount 0.2 -y"));
    chain.mine(DEPTH).await?;
    obtain_credential(order, drop).await?.verify(&(&works.info.key).try_into()?)?;
    drop(works);

    disclose(&desk, "agent:0", "revenue");
    assert_eq!(desk.json(&format!("wallet show agent:1 {OWN}"))["agent:1"]["monero"]["spendable"], "0.2");
    desk.write("rails", rails(&chain, &other_server));
    a_disclosure_shows_one_agents_revenue(&desk)?;
    a_disclosure_opens_no_other_wallet(&desk)
}

fn a_disclosure_shows_one_agents_revenue(desk: &Desk) -> Result<()> {
    let found = &desk.json(&check("revenue", seed().agent(0).key().public()))["rails"]["monero"];
    assert_eq!(found["received"]["total"], "0.5");
    assert_eq!(found["declared_sent"]["total"], "0.2");
    desk.assert_fails(&passed_off(desk, opened(desk, "revenue")?.body().clone()), "own key has not signed");
    Ok(())
}

fn a_disclosure_opens_no_other_wallet(desk: &Desk) -> Result<()> {
    let disclosure = opened(desk, "revenue")?;
    let [View::Monero { view_key, .. }] = &disclosure.body().views[..] else { bail!("not one Monero view") };
    let bytes = disclosure.encode();
    let holds = |part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    assert!(holds(keys(WalletName::Agent(0)).view_key()));

    for other in [WalletName::Funding, WalletName::MintFee, WalletName::Agent(1)] {
        let other = keys(other);
        assert!(MoneroKeys::view_only(&other.address(), view_key, Regtest).is_err());
        assert!(!holds(other.view_key()) && !holds(other.address().to_string().as_bytes()));
    }
    let (seed, agent) = (seed(), seed().agent(0));
    for secret in [&seed.0, &agent.0, &agent.service_wallet().monero()] {
        assert!(!holds(secret.as_slice()));
    }
    assert!(!holds(&seed.pseudonym().public().0) && !holds(&seed.agent(1).key().public().0));
    Ok(())
}
