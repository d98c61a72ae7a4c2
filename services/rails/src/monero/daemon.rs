//! What `monerod` knows about a transaction.

use assize_wire::Hash;
use serde::Deserialize;
use serde_json::{Value, json};

use super::rpc::Server;
use crate::{MoneroNetwork, MoneroSettings, RailError, Unavailable};

#[derive(Clone)]
pub(super) struct Daemon {
    server: Server,
    pub network: MoneroNetwork,
}

pub(super) struct Transaction {
    /// `None` while it is in the pool.
    pub place: Option<Place>,
    pub is_locked: bool,
    pub is_block_reward: bool,
}

#[derive(Deserialize)]
pub(super) struct Place {
    pub block_height: u64,
    pub block_timestamp: u64,
    pub confirmations: u64,
}

#[derive(Deserialize)]
struct Info {
    nettype: String,
    synchronized: bool,
}

#[derive(Deserialize)]
struct Lookup {
    status: String,
    #[serde(default)]
    txs: Vec<Entry>,
    #[serde(default)]
    missed_tx: Vec<Hash>,
}

#[derive(Deserialize)]
struct Entry {
    tx_hash: Hash,
    in_pool: bool,
    as_json: String,
    #[serde(flatten)]
    place: Option<Place>,
}

#[derive(Deserialize)]
struct Body {
    unlock_time: u64,
    vin: Vec<Value>,
}

impl Daemon {
    pub fn new(settings: &MoneroSettings) -> Result<Self, RailError> {
        Ok(Self { server: Server::new(&settings.daemon_url, settings)?, network: settings.network })
    }

    /// `None` if a daemon that is up to date has never seen it.
    pub async fn transaction(&self, tx: Hash) -> Result<Option<Transaction>, Unavailable> {
        let info = self.info().await?;
        let request = json!({ "txs_hashes": [tx], "decode_as_json": true, "prune": true });
        let lookup: Lookup = self.server.post("get_transactions", request).await?;
        if lookup.status != "OK" {
            return Err(if lookup.status == "BUSY" { Unavailable::Behind } else { Unavailable::Junk });
        }
        let Some(entry) = lookup.txs.into_iter().find(|entry| entry.tx_hash == tx) else {
            return match (lookup.missed_tx.contains(&tx), info.synchronized) {
                (true, true) => Ok(None),
                (true, false) => Err(Unavailable::Behind),
                (false, _) => Err(Unavailable::Junk),
            };
        };

        let body: Body = serde_json::from_str(&entry.as_json).map_err(|_| Unavailable::Junk)?;
        Ok(Some(Transaction {
            place: if entry.in_pool { None } else { Some(entry.place.ok_or(Unavailable::Junk)?) },
            is_locked: body.unlock_time != 0,
            is_block_reward: body.vin.iter().any(|input| input.get("gen").is_some()),
        }))
    }

    pub async fn check_network(&self) -> Result<(), Unavailable> {
        self.info().await.map(drop)
    }

    pub async fn check_in_sync(&self) -> Result<(), Unavailable> {
        if self.info().await?.synchronized { Ok(()) } else { Err(Unavailable::Behind) }
    }

    async fn info(&self) -> Result<Info, Unavailable> {
        let info: Info = self.server.call("get_info", json!({})).await?;
        let expected = match self.network {
            MoneroNetwork::Mainnet => "mainnet",
            MoneroNetwork::Stagenet => "stagenet",
            MoneroNetwork::Testnet => "testnet",
            MoneroNetwork::Regtest => "fakechain",
        };
        if info.nettype != expected {
            let found = info.nettype.chars().filter(char::is_ascii_alphanumeric).take(20).collect();
            return Err(Unavailable::WrongChain { expected: expected.into(), found });
        }
        Ok(info)
    }
}
