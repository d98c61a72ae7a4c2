//! A network whose numbered agents can each be given a daemon.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use assize_agent::peer::{AskQuote, Call, Endpoints, Progress, Submit};
use assize_client::ReplayCache;
use assize_devnet::{Backend, Daemon, Network, NetworkOptions, Person, TOKEN, eventually, free_address};
use assize_protocol::Amount;
use assize_protocol::payment::Rail;
use assize_protocol::purchase::{Offer, Purchase};
use assize_rails::{EvmWallet, MoneroSettings, Wallet};
use assize_tests::Scene;
use assize_wire::PublicKey;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");
pub const PRICE: Amount = Amount::new(25 * TOKEN);
pub const FUNDS: u64 = 1_000;
const AGENTS: u32 = 10;

pub struct Bazaar {
    pub scene: Scene,
    /// Answers in capitals, and with 500 to a request that starts with `fail`.
    pub backend: Backend,
    /// Where each agent has registered that it listens.
    pub addresses: Vec<String>,
    peers: Endpoints,
}

impl Bazaar {
    pub async fn start(pool: usize, adjust: impl FnOnce(&mut NetworkOptions)) -> Result<Self> {
        let addresses = (0..AGENTS).map(|_| free_address()).collect::<Result<Vec<_>>>()?;
        let scene = Scene::start(PROGRAM, pool, |options| {
            options.agents = AGENTS;
            options.endpoints =
                addresses.iter().map(|address| format!("http://{address}").as_str().into()).collect();
            adjust(options);
        });
        let backend = Backend::start(|body| {
            (if body.starts_with(b"fail") { 500 } else { 200 }, body.to_ascii_uppercase())
        })?;
        Ok(Self { scene: scene.await?, backend, addresses, peers: Endpoints::new(true)? })
    }

    pub fn network(&self) -> &Network {
        &self.scene.network
    }

    pub fn key(&self, agent: u32) -> PublicKey {
        self.network().cast.agent(agent).key().public()
    }

    pub fn write(&self, name: &str, text: impl ToString) -> Result<PathBuf> {
        let path = self.network().folder().join(name);
        std::fs::write(&path, text.to_string())?;
        Ok(path)
    }

    /// With a new database, `agent_<number>`, and a wallet of [`FUNDS`] tokens.
    pub async fn settings(&self, agent: u32, monero: Option<MoneroSettings>) -> Result<Value> {
        let network = self.network();
        network
            .funded_wallet(&network.cast.agent(agent).service_wallet(), Amount::new(FUNDS * TOKEN))
            .await?;
        network.daemon_settings(&format!("agent_{agent}"), &network.cast.operator(), agent, monero).await
    }

    pub fn sell_section(&self, agent: u32) -> Value {
        let service = |capability: &str, deliver_within: u32, idempotent: bool| {
            json!({
                "capability": capability, "terms": "The request in capitals.", "prices": { "usdc": "25" },
                "deliver_within": deliver_within, "url": self.backend.url(), "idempotent": idempotent,
            })
        };
        let services =
            [service("translate", 120, false), service("brief", 8, false), service("repeatable", 120, true)];
        json!({ "listen": self.addresses[agent as usize], "services": services })
    }

    pub async fn launch(&self, name: &str, settings: Value) -> Result<Daemon> {
        self.network().start_daemon(Path::new(PROGRAM), name, settings).await
    }

    pub async fn buyer(&self, agent: u32, adjust: impl FnOnce(&mut Value)) -> Result<Daemon> {
        let mut settings = self.settings(agent, None).await?;
        adjust(&mut settings);
        self.launch(&format!("agent_{agent}"), settings).await
    }

    pub async fn seller(&self, agent: u32, adjust: impl FnOnce(&mut Value)) -> Result<Daemon> {
        self.buyer(agent, |settings| {
            settings["sell"] = self.sell_section(agent);
            adjust(settings);
        })
        .await
    }

    pub fn order(&self, seller: u32, capability: &str, request: &str) -> Value {
        json!({ "agent": self.key(seller), "capability": capability, "rail": "usdc", "max_price": "25", "request": request })
    }

    pub fn wallet(&self, agent: u32) -> Result<EvmWallet> {
        Ok(EvmWallet::new(self.network().node()?, &self.network().cast.agent(agent).service_wallet().evm())?)
    }

    /// What the chain says that the agent holds, in whole tokens.
    pub async fn tokens(&self, agent: u32) -> Result<u64> {
        let balance = Wallet::Evm(self.wallet(agent)?).balance(&self.network().rail()).await?;
        Ok(u64::try_from(balance.total)? / TOKEN)
    }

    /// How often the agent's code has been given this request.
    pub fn times_served(&self, request: &str) -> usize {
        self.backend.requests().iter().filter(|seen| *seen == request.as_bytes()).count()
    }

    pub async fn call<C: Call>(&self, address: &str, call: &C) -> assize_agent::Result<C::Reply> {
        self.peers.call(&format!("http://{address}"), call).await
    }

    /// A daemon's offer to a buyer that has no daemon, and can break the rules.
    pub async fn offer(&self, buyer: &Person, seller: u32, rail: Rail) -> Result<Offer> {
        let (client, cache) =
            (&self.network().client, ReplayCache::open(&self.network().folder().join("sessions"))?);
        // An epoch may end in the middle of a handshake.
        eventually("an offer", async || {
            let challenge = client.challenge(&buyer.key, self.key(seller), "translate").await?;
            let ask = AskQuote { challenge: challenge.signed.clone(), rail };
            let quoted = self.call(&self.addresses[seller as usize], &ask).await?;
            Ok(Some(Offer {
                handshake: client.accept(challenge, quoted.response, &cache).await?.0,
                quote: quoted.quote,
            }))
        })
        .await
    }

    /// A paid request that the seller has not seen.
    pub async fn paid_request(&self, buyer: &Person, seller: u32) -> Result<Purchase> {
        let offer = self.offer(buyer, seller, self.network().rail()).await?;
        let payment = self.network().pay(buyer, &offer, PRICE).await?;
        Ok(self.network().request(buyer, offer, payment))
    }

    /// The seller's first answer that is not "ask again", or its code.
    pub async fn submit(&self, seller: u32, purchase: &Purchase) -> Result<Result<Progress, String>> {
        let submit =
            Submit { offer: purchase.offer.clone(), request: purchase.request.clone(), presentation: None };
        eventually("the seller to decide", async || {
            match self.call(&self.addresses[seller as usize], &submit).await {
                Ok(progress) => Ok(progress.outcome.is_some().then_some(Ok(progress))),
                Err(error) if error.is_transient() => Err(error.into()),
                Err(error) => Ok(Some(Err(error.code().to_owned()))),
            }
        })
        .await
    }
}

/// The code of a call that must fail.
pub async fn refusal(request: RequestBuilder) -> Result<String> {
    let (_, answer) = Daemon::send(request).await?;
    Ok(answer["error"]["code"].as_str().with_context(|| format!("it was not refused: {answer}"))?.to_owned())
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}
