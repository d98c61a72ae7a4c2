//! A Monero wallet, held open by a `monero-wallet-rpc` of its own.

use std::sync::Arc;

use assize_protocol::payment::{Address, Rail, TxReference};
use assize_wire::{Bytes, Hash};
use monero_rpc::{TransferOptions, TransferPriority, WalletClient};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tokio::sync::{Mutex, MutexGuard};

use super::daemon::Daemon;
use super::keys::payable;
use super::rpc::{NO_WALLET_OPEN, NOT_ENOUGH_MONEY, Server, UNKNOWN_TRANSACTION, WRONG_ADDRESS};
use crate::outcome::Check;
use crate::wallet::Signed;
use crate::{
    Balance, MoneroKeys, MoneroSettings, MoneroTxKey, Order, Payment, PreparedPayment, RailError, Rejection,
    Unavailable,
};

/// Cheap to clone.
#[derive(Clone)]
pub struct MoneroWallet(Arc<Inner>);

struct Inner {
    keys: MoneroKeys,
    restore_height: u64,
    daemon: Daemon,
    server: Server,
    client: WalletClient,
    in_use: Mutex<()>,
}

#[derive(Deserialize)]
struct OpenWallet {
    address: String,
}

/// The reply's `transfer` field holds only the first of these.
#[derive(Deserialize)]
struct Transfers {
    transfers: Vec<Transfer>,
}

#[derive(Deserialize)]
struct Transfer {
    #[serde(rename = "type")]
    kind: String,
    address: String,
    amount: u64,
}

impl MoneroWallet {
    /// Makes no request. The server's file is created on first use, and sees nothing below `restore_height`.
    pub fn new(settings: &MoneroSettings, keys: MoneroKeys, restore_height: u64) -> Result<Self, RailError> {
        if payable(&keys.address(), settings.network).is_none() {
            return Err(RailError::Invalid(format!(
                "the keys are not for the Monero network {:?}",
                settings.network
            )));
        }
        let (daemon, server) = (Daemon::new(settings)?, Server::new(&settings.wallet_url, settings)?);
        let client = server.wallet_client()?;
        Ok(Self(Arc::new(Inner { keys, restore_height, daemon, server, client, in_use: Mutex::default() })))
    }

    pub fn address(&self) -> Address {
        self.0.keys.address()
    }

    /// A view-only wallet cannot see spending, so its balance is all that it ever received, change included.
    pub async fn balance(&self) -> Result<Balance, RailError> {
        let _open = self.open_and_refresh().await?;
        let reply = self.typed(self.0.client.get_balance(0, None)).await?;
        Ok(Balance {
            total: reply.balance.as_pico().into(),
            spendable: reply.unlocked_balance.as_pico().into(),
        })
    }

    pub(crate) fn check_rail(rail: &Rail) -> Result<(), RailError> {
        match rail {
            Rail::Monero => Ok(()),
            other => Err(RailError::Invalid(format!("a Monero wallet cannot use the rail {other:?}"))),
        }
    }

    pub(crate) async fn prepare_payment(&self, order: &Order) -> Result<PreparedPayment, RailError> {
        let recipient = self.recipient_of(order)?;
        let amount = u64::try_from(order.amount.units()).map_err(|_| {
            RailError::Invalid(format!("{} is above the largest Monero amount", order.amount))
        })?;
        let destinations = [(recipient, monero::Amount::from_pico(amount))].into();
        let options = TransferOptions { do_not_relay: Some(true), ..TransferOptions::default() };

        let _open = self.open_and_refresh().await?;
        let signed = match self
            .typed(self.0.client.transfer(destinations, TransferPriority::Default, options))
            .await
        {
            Err(Unavailable::Rpc { code, message }) if NOT_ENOUGH_MONEY.contains(&code) => {
                return Err(RailError::InsufficientFunds(message));
            }
            reply => reply?,
        };

        // A proof for any other key would fail, and only after the money had gone.
        let key = MoneroTxKey::new(&signed.tx_key.0)?;
        let public_key = key.public_key(&recipient).to_bytes();
        if !signed.tx_blob.0.array_windows().any(|window| *window == public_key) {
            return Err(Unavailable::Junk.into());
        }
        let tx = Hash(signed.tx_hash.0.0);
        let proof = key.prove(tx, &recipient, &order.purchase)?;
        let signed = Signed::Monero { metadata: Bytes(signed.tx_metadata.0), proof };
        Ok(PreparedPayment { order: order.clone(), tx, signed })
    }

    pub(crate) async fn broadcast_payment(&self, prepared: &PreparedPayment) -> Result<Payment, RailError> {
        let PreparedPayment { order, tx, signed: Signed::Monero { metadata, proof } } = prepared else {
            return Err(RailError::Invalid("a Monero wallet cannot send an EVM payment".into()));
        };
        self.recipient_of(order)?;

        let _open = self.open_and_refresh().await?;
        // Relaying a mined transaction makes the wallet think that it failed, and count its inputs as unspent.
        if self.0.daemon.transaction(*tx).await?.is_none() {
            self.typed(self.0.client.relay_tx(metadata.to_string())).await?;
            // Otherwise a crash before the next block would let the wallet pick the same inputs again.
            self.0.server.call::<IgnoredAny>("store", json!({})).await?;
        }
        Ok(Payment { commitment: order.commitment(TxReference::Monero { tx: *tx }), proof: proof.clone() })
    }

    /// What a mined transaction brought to one of this wallet's addresses.
    pub(super) async fn income(&self, tx: Hash, address: monero::Address) -> Check<u128> {
        let _open = self.open_and_refresh().await?;
        let account = match self.typed(self.0.client.get_address_index(address)).await {
            Err(Unavailable::Rpc { code: WRONG_ADDRESS, .. }) => return Err(Rejection::WrongRecipient.into()),
            index => index?.major,
        };
        let request = json!({ "txid": tx, "account_index": account });
        let Transfers { transfers } = match self.0.server.call("get_transfer_by_txid", request).await {
            Err(Unavailable::Rpc { code: UNKNOWN_TRANSACTION, .. }) => {
                return Err(Unavailable::WalletBehind.into());
            }
            reply => reply?,
        };
        if transfers.iter().any(|transfer| transfer.kind == "pool") {
            return Err(Unavailable::WalletBehind.into());
        }
        let address = address.to_string();
        let incoming =
            transfers.iter().filter(|transfer| transfer.kind == "in" && transfer.address == address);
        Ok(incoming.map(|transfer| u128::from(transfer.amount)).sum())
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, Unavailable> {
        let _open = self.open_and_refresh().await?;
        self.0.server.call(method, params).await
    }

    fn recipient_of(&self, order: &Order) -> Result<monero::Address, RailError> {
        Self::check_rail(&order.rail)?;
        if self.0.keys.spend.is_none() {
            return Err(RailError::Invalid("a view-only wallet cannot pay".into()));
        }
        payable(&order.recipient, self.0.daemon.network).ok_or_else(|| {
            RailError::Invalid(format!("cannot pay {}: {}", order.recipient, Rejection::AddressKind))
        })
    }

    /// Checked on every use: the server may have restarted, or have another wallet open.
    async fn open_and_refresh(&self) -> Result<MutexGuard<'_, ()>, Unavailable> {
        let Inner { keys, restore_height, daemon, server, client, in_use } = &*self.0;
        let guard = in_use.lock().await;
        daemon.check_network().await?;
        let is_open = match server.call::<OpenWallet>("get_address", json!({ "account_index": 0 })).await {
            Err(Unavailable::Rpc { code: NO_WALLET_OPEN, .. }) => false,
            open => open?.address == keys.address.to_string(),
        };
        if !is_open {
            let (name, password) = keys.file();
            let params = json!({
                "address": keys.address.to_string(),
                "viewkey": hex::encode(&keys.view),
                "spendkey": keys.spend.as_ref().map(hex::encode).unwrap_or_default(),
                "restore_height": restore_height,
            });
            server.open_or_create((&name, &password), "generate_from_keys", params).await?;
        }
        self.typed(client.refresh(None)).await?;
        Ok(guard)
    }

    async fn typed<T>(&self, call: impl Future<Output = anyhow::Result<T>>) -> Result<T, Unavailable> {
        call.await.map_err(|error| self.0.server.unavailable(error))
    }
}
