//! What a Monero wallet shows an auditor: its history, and that a spend key is behind it.

use assize_wire::Hash;
use serde::Deserialize;
use serde_json::json;

use crate::{History, MoneroWallet, Movement, RailError};

/// The server leaves out an empty list.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Transfers {
    #[serde(rename = "in")]
    incoming: Vec<Transfer>,
    out: Vec<Transfer>,
    pending: Vec<Transfer>,
}

#[derive(Deserialize)]
struct Transfer {
    txid: Hash,
    height: u64,
    amount: u64,
    unlock_time: u64,
    #[serde(default)]
    confirmations: u64,
}

#[derive(Deserialize)]
struct MessageSignature {
    signature: String,
}

#[derive(Deserialize)]
struct MessageCheck {
    good: bool,
    #[serde(default)]
    signature_type: String,
}

impl MoneroWallet {
    /// Income counts once it is `confirmations` deep, and never if it has an unlock time.
    /// A view-only wallet sees nothing sent, and takes its own change for income.
    pub async fn history(&self, confirmations: u64) -> Result<History, RailError> {
        let request = json!({ "in": true, "out": true, "pending": true, "all_accounts": true });
        let Transfers { incoming, out, pending } = self.call("get_transfers", request).await?;
        let is_settled =
            |transfer: &&Transfer| transfer.unlock_time == 0 && transfer.confirmations >= confirmations;
        let movement = |transfer: &Transfer| Movement {
            tx: transfer.txid,
            block: transfer.height,
            amount: transfer.amount.into(),
        };
        Ok(History {
            received: incoming.iter().filter(is_settled).map(movement).collect(),
            sent: out.iter().chain(&pending).map(movement).collect(),
        })
    }

    /// Monero's own message signature, by the spend key, over the digest in lower-case hex.
    pub async fn sign_digest(&self, digest: &Hash) -> Result<String, RailError> {
        let reply: MessageSignature =
            self.call("sign", json!({ "data": digest, "signature_type": "spend" })).await?;
        Ok(reply.signature)
    }

    /// A signature by the view key does not count, since anyone who was shown the wallet can make one.
    pub async fn is_signed_by_owner(&self, digest: &Hash, signature: &str) -> Result<bool, RailError> {
        let request =
            json!({ "data": digest, "address": self.address().to_string(), "signature": signature });
        let check: MessageCheck = self.call("verify", request).await?;
        Ok(check.good && check.signature_type == "spend")
    }
}
