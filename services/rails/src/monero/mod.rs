//! Monero, through `monerod` and `monero-wallet-rpc`.

mod daemon;
mod disclosure;
pub(crate) mod keys;
pub(crate) mod out_proof;
mod rpc;
pub(crate) mod verifier;
pub(crate) mod wallet;

use serde::de::IgnoredAny;
use serde_json::json;

use crate::{MoneroSettings, RailError};

impl MoneroSettings {
    /// Whether the daemon answers, is on this network and is in sync.
    pub async fn check_daemon(&self) -> Result<(), RailError> {
        Ok(daemon::Daemon::new(self)?.check_in_sync().await?)
    }

    /// Whether a wallet server answers, with a method that no daemon has. No wallet is opened.
    pub async fn check_wallet_server(&self) -> Result<(), RailError> {
        let server = rpc::Server::new(&self.wallet_url, self)?;
        Ok(server.call::<IgnoredAny>("get_languages", json!({})).await.map(drop)?)
    }
}
