//! A transfer that is signed and may be out. It rests in a file until its outcome is known.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail};
use assize_protocol::payment::{Address, Rail};
use assize_rails::{Payment, PreparedPayment, RailError, SignedTransaction, Wallet};
use assize_wire::{Bytes, Hash, Text, Wire};

use super::WalletName;
use crate::files;

#[derive(Wire)]
pub struct Pending {
    pub from: WalletName,
    pub sender: Address,
    pub rail: Rail,
    /// What the user agreed to.
    pub summary: Text,
    pub transfer: Transfer,
}

#[derive(Wire)]
pub enum Transfer {
    Tokens(Box<PreparedPayment>),
    Gas { raw: Bytes, signed_at_block: u64 },
}

impl Pending {
    /// Fails if the file exists, so of two commands at once only one goes on.
    pub fn store(&self, path: &Path) -> Result<()> {
        files::create_secret(path, &Bytes::of(self).to_string())
    }

    pub fn load(path: &Path) -> Result<Self> {
        let damaged = || format!("{} is damaged", path.display());
        let bytes: Bytes = files::read_text(path)?.parse().with_context(damaged)?;
        Self::decode(&bytes).with_context(damaged)
    }

    /// Broadcasts it. After a failure the file stays, unless the transfer can never succeed.
    pub async fn send(
        &self,
        wallet: &Wallet,
        path: &Path,
        is_first_try: bool,
    ) -> Result<(Hash, Option<Payment>)> {
        match self.broadcast(wallet).await {
            Ok(sent) => Ok(sent),
            Err(error @ (RailError::Superseded | RailError::Reverted(_))) => {
                fs::remove_file(path)?;
                bail!("nothing was paid: {error}")
            }
            // Kept, it would block the very transfer that brings the gas. The next one takes its nonce.
            Err(error @ RailError::InsufficientFunds(_)) if is_first_try => {
                fs::remove_file(path)?;
                bail!("nothing was paid, for lack of gas: {error}")
            }
            Err(error) => {
                bail!("the transfer may have gone out, so finish it with `assize wallet resume`: {error}")
            }
        }
    }

    async fn broadcast(&self, wallet: &Wallet) -> Result<(Hash, Option<Payment>), RailError> {
        match (&self.transfer, wallet) {
            (Transfer::Tokens(prepared), _) => Ok((prepared.tx(), Some(wallet.broadcast(prepared).await?))),
            (Transfer::Gas { raw, signed_at_block }, Wallet::Evm(wallet)) => {
                let transaction =
                    SignedTransaction { raw: raw.to_vec().into(), signed_at_block: *signed_at_block };
                wallet.broadcast(&transaction).await?;
                Ok((Hash(wallet.wait_until_mined(&transaction).await?.transaction.0), None))
            }
            (Transfer::Gas { .. }, Wallet::Monero(_)) => Err(RailError::Invalid("Monero has no gas".into())),
        }
    }
}
