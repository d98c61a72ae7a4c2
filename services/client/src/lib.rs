//! The Rust client. It pins a network id and believes nothing about the log, the keys or an agent's
//! standing that it cannot verify from that.

mod agents;
mod commands;
mod error;
mod graphql;
mod handshake;
mod mutations;
mod queries;
mod registry;
pub mod replica;
mod subscriptions;
mod transparency;
mod voting;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock, RwLock};
use std::time::{SystemTime, UNIX_EPOCH};

use assize_court::genesis::Genesis;
use assize_court::split::SplitViewProof;
use assize_protocol::authorities::Lineage;
use assize_protocol::overlay::Registry;
use assize_protocol::{NetworkId, Timestamp};
use assize_wire::Wire;
use serde_json::json;

pub use agents::Providers;
pub use assize_replay::ReplayCache;
pub use commands::Accepted;
pub use error::{ClientError, Failure, Result};
pub use graphql::GraphQl;
pub use handshake::Challenge;
pub use mutations::mutation;
pub use queries::{Account, CaseFile, Evidence, InboxItem};
pub use subscriptions::LogPage;
pub use transparency::Chain;

/// This machine's clock.
pub fn now() -> Timestamp {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs())
}

/// Bytes from the operating system's generator.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system supplies randomness");
    bytes
}

/// Cheap to clone; clones share what they have verified.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    court: GraphQl,
    genesis: Genesis,
    network: NetworkId,
    lineage: RwLock<Arc<Lineage>>,
    registry: tokio::sync::Mutex<Option<Registry>>,
    /// The size of the longest checkpoint that this client has seen cosigned, by whatever way.
    cosigned_size: AtomicU64,
    /// Once two quorums have been seen to differ, no registry is trusted.
    split_view: OnceLock<SplitViewProof>,
}

impl Client {
    /// Fetches the genesis from the court at `url`, and checks that it is the one of `network`.
    pub async fn connect(url: &str, network: NetworkId) -> Result<Self> {
        let court = GraphQl::new(url)?;
        let genesis: Genesis =
            court.canonical("{ network { genesis } }", json!({}), "/network/genesis").await?;
        if genesis.network() != network {
            return Err(ClientError::Untrustworthy(format!(
                "the court at {url} serves network {}",
                genesis.network()
            )));
        }
        let client = Self::over(court, genesis);
        client.refresh_lineage().await?;
        Ok(client)
    }

    /// Makes no request, so it works while the court is down.
    pub fn with_genesis(url: &str, genesis: Genesis) -> Result<Self> {
        Ok(Self::over(GraphQl::new(url)?, genesis))
    }

    fn over(court: GraphQl, genesis: Genesis) -> Self {
        let lineage = genesis.lineage();
        Self(Arc::new(Shared {
            court,
            network: lineage.network(),
            lineage: RwLock::new(Arc::new(lineage)),
            genesis,
            registry: Default::default(),
            cosigned_size: AtomicU64::new(0),
            split_view: OnceLock::new(),
        }))
    }

    pub fn network(&self) -> NetworkId {
        self.0.network
    }

    pub fn genesis(&self) -> &Genesis {
        &self.0.genesis
    }

    /// For queries that this client has no method for.
    pub fn graphql(&self) -> &GraphQl {
        &self.0.court
    }
}

fn decode<T: Wire>(bytes: &[u8]) -> Result<T> {
    T::decode(bytes).map_err(|error| ClientError::Untrustworthy(format!("a reply is not canonical: {error}")))
}
