//! The demo's buyer and seller: two daemons, on either rail.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use assize_devnet::{Backend, Daemon, Monero, MoneroWalletRpc, Network, NetworkOptions, TOKEN, free_address};
use assize_exhibits::Currency;
use assize_protocol::keys::AgentSeed;
use assize_protocol::{Amount, CaseId};
use assize_rails::{MoneroKeys, MoneroNetwork};
use assize_wire::PublicKey;
use serde_json::{Value, json};

const ONE_XMR: u64 = 10u64.pow(12);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Rail {
    Usdc,
    Monero,
}

impl Rail {
    pub fn ticker(self) -> &'static str {
        if self == Self::Usdc { Currency::Usdc } else { Currency::Monero }.ticker()
    }

    fn price(self) -> &'static str {
        if self == Self::Usdc { "25" } else { "0.1" }
    }
}

/// The chain, and a wallet server each for the court, the seller and the buyer.
type MoneroNodes = (Monero, [MoneroWalletRpc; 3]);

pub struct Market {
    pub rail: Rail,
    buyer: Daemon,
    seller_key: PublicKey,
    _seller: (Daemon, Backend),
    monero: Option<MoneroNodes>,
}

pub fn buyer_seed(network: &Network) -> AgentSeed {
    network.cast.buyer().seed.agent(0)
}

async fn start_monero() -> Result<MoneroNodes> {
    let monero = Monero::start().await?;
    let wallets =
        tokio::try_join!(monero.start_wallet_rpc(), monero.start_wallet_rpc(), monero.start_wallet_rpc())?;
    Ok((monero, wallets.into()))
}

impl Market {
    /// Starts a network on which the first agent sells translations, and delivers filler.
    pub async fn open(program: &Path, mut options: NetworkOptions, rail: Rail) -> Result<(Network, Self)> {
        let monero = if rail == Rail::Monero { Some(start_monero().await?) } else { None };
        let nodes_of = |party: usize| {
            monero.as_ref().map(|(chain, wallets)| chain.settings(&wallets[party])).transpose()
        };
        let listen = free_address()?;
        options.endpoints = vec![format!("http://{listen}").as_str().into()];
        options.monero = nodes_of(0)?;
        let network = Network::start(program, options).await?;

        let backend = Backend::start(|_| (200, b"Lorem ipsum dolor sit amet.".to_vec()))?;
        let seller = async {
            let mut settings =
                network.daemon_settings("seller", &network.cast.operator(), 0, nodes_of(1)?).await?;
            settings["sell"] = json!({ "listen": listen, "services": [{
                "capability": "translate", "terms": "Translate the request from English into German.",
                "prices": { crate::terminal::name_of(rail): rail.price() }, "deliver_within": 600, "url": backend.url(),
            }] });
            network.start_daemon(program, "seller", settings).await
        };
        let buyer = async {
            let settings = network.daemon_settings("buyer", &network.cast.buyer(), 0, nodes_of(2)?).await?;
            network.start_daemon(program, "buyer", settings).await
        };
        let wallet = buyer_seed(&network).service_wallet();
        let funding = async {
            let Some((chain, _)) = &monero else {
                return network.funded_wallet(&wallet, Amount::new(100 * TOKEN)).await.map(drop);
            };
            chain
                .fund(
                    &MoneroKeys::from_seed(&wallet.monero(), MoneroNetwork::Regtest).address().to_string(),
                    &[ONE_XMR],
                )
                .await
        };
        let (seller, buyer, ()) = tokio::try_join!(seller, buyer, funding)?;
        let seller_key = network.cast.agent(0).key().public();
        Ok((network, Self { rail, buyer, seller_key, _seller: (seller, backend), monero }))
    }

    fn enquiry(&self) -> Value {
        json!({ "agent": self.seller_key, "capability": "translate", "rail": self.rail })
    }

    pub async fn handshake(&self) -> Result<&'static str> {
        let (status, answer) = Daemon::send(self.buyer.post("/v1/quotes", &self.enquiry())).await?;
        match answer["error"]["code"].as_str() {
            None if status == 200 => Ok("accepted"),
            Some("revoked_in_overlay" | "revoked_in_snapshot") => Ok("revoked"),
            _ => bail!("the handshake failed: {answer}"),
        }
    }

    /// The purchase, as the buyer's daemon shows it.
    pub async fn buy(&self) -> Result<Value> {
        let mut order = self.enquiry();
        order["max_price"] = self.rail.price().into();
        order["request"] = "The goods remain ours until they are paid for.".into();
        let buying = Daemon::expect_ok(self.buyer.buy("demo", &order, 120));
        let purchase = match &self.monero {
            Some((chain, _)) => chain.mine_during(buying).await?,
            None => buying.await?,
        };
        ensure!(purchase["state"] == "delivered", "the purchase was not delivered: {purchase}");
        Ok(purchase)
    }

    pub async fn report(&self, purchase: &Value) -> Result<CaseId> {
        let id = purchase["id"].as_str().context("the purchase has no id")?;
        let complaint = json!({ "category": "misdelivery", "text": "I paid for a translation into German and did not get one." });
        let filed =
            Daemon::expect_ok(self.buyer.post(&format!("/v1/purchases/{id}/report"), &complaint)).await?;
        filed["case"].as_u64().context("the report opened no case")
    }
}
