//! The daemon that runs beside an agent's own code, and buys and sells for it.
//!
//! Each step is stored before it has any effect outside, and can be stored only once. A job is the
//! function that takes a purchase or a sale from its stored steps to its end, so a restart, a retry
//! and a second daemon on the same database all just run it again.

mod api;
mod buy;
mod error;
mod filing;
mod jobs;
pub mod peer;
mod purse;
mod sell;
mod settings;
mod store;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use assize_client::Client;
use assize_database::Database;
use assize_limits::Site;
use assize_protocol::keys::AgentSeed;
use assize_rails::RailsSettings;
use assize_wire::Keypair;

pub use error::{Error, Result};
pub use settings::{ApiSettings, BuySettings, SellSettings};

use crate::buy::Buyer;
use crate::jobs::Jobs;
use crate::purse::Purses;
use crate::sell::Seller;

pub struct Setup {
    pub database_url: String,
    pub client: Client,
    pub seed: AgentSeed,
    pub rails: RailsSettings,
    pub monero_restore_height: u64,
    pub api: ApiSettings,
    pub buy: Option<BuySettings>,
    pub sell: Option<SellSettings>,
}

struct Agent {
    seed: AgentSeed,
    key: Keypair,
    client: Client,
    pool: Database,
    purses: Purses,
    jobs: Jobs,
    buyer: Option<Buyer>,
    seller: Option<Seller>,
}

impl Agent {
    fn buyer(&self) -> Result<&Buyer> {
        self.buyer.as_ref().ok_or_else(|| Error::refused("not_buying", "the settings have no [buy] section"))
    }

    fn seller(&self) -> Result<&Seller> {
        self.seller
            .as_ref()
            .ok_or_else(|| Error::refused("not_selling", "the settings have no [sell] section"))
    }
}

fn bind(address: std::net::SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address)
        .map_err(|error| Error::settings(format_args!("cannot listen on {address}: {error}")))
}

/// Serves until a signal stops it.
pub async fn serve(setup: Setup) -> Result<()> {
    let Setup { database_url, client, seed, rails, monero_restore_height, api, buy, sell } = setup;
    let (key, token) = (seed.key(), api.token()?);
    let purses = Purses::new(&rails, &client.genesis().charter.rails, &seed, monero_restore_height)?;
    let buyer = buy.map(|settings| Buyer::new(settings, &key)).transpose()?;
    let shop = sell.as_ref().map(|settings| (settings.listen, settings.proxies.clone()));
    let seller = sell.map(|settings| Seller::new(settings, &key, &purses)).transpose()?;
    let pool = store::open(&database_url, client.network(), key.public()).await?;
    let agent = Arc::new(Agent { seed, key, client, pool, purses, jobs: Jobs::new(), buyer, seller });

    let failed = |error: io::Error| Error::later("server_failed", error);
    let peers = shop.map(|(address, proxies)| {
        sell::http::serve(agent.clone(), Site::new(bind(address)?, proxies)).map_err(failed)
    });
    let peers = peers.transpose()?;
    let local = api::serve(agent.clone(), token, bind(api.listen)?).map_err(failed)?;
    tracing::info!(agent = %agent.key.public(), api = %api.listen, "the agent is serving");
    let servers = futures::future::try_join_all(peers.into_iter().chain([local]));
    tokio::select! {
        served = servers => served.map(drop).map_err(failed),
        ((), never) = futures::future::join(agent.purses.scan(), agent.resume_jobs()) => match never {},
    }
}
