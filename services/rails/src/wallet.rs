//! Paying on either rail, in two steps, so that a crash never pays twice.

use std::fmt;

use assize_protocol::Amount;
use assize_protocol::payment::{Address, EvmAddress, PayerProof, PaymentCommitment, Rail, TxReference};
use assize_wire::{Bytes, Hash, Wire};

use crate::{EvmWallet, MoneroWallet, RailError};

/// What to pay, and for which purchase. A refund names the purchase that it undoes.
#[derive(Clone, Debug, PartialEq, Eq, Wire)]
pub struct Order {
    pub rail: Rail,
    pub recipient: Address,
    pub amount: Amount,
    pub purchase: Hash,
}

impl Order {
    pub(crate) fn commitment(&self, reference: TxReference) -> PaymentCommitment {
        PaymentCommitment {
            rail: self.rail,
            reference,
            amount: self.amount,
            recipient: self.recipient.clone(),
        }
    }
}

/// Signed and not yet sent. Store it durably before broadcasting, and privately:
/// on Monero it holds the transaction's secret key and shows which outputs are spent.
#[derive(Clone, PartialEq, Eq, Wire)]
pub struct PreparedPayment {
    pub(crate) order: Order,
    pub(crate) tx: Hash,
    pub(crate) signed: Signed,
}

#[derive(Clone, PartialEq, Eq, Wire)]
pub(crate) enum Signed {
    /// The proof covers the transfer's place in its receipt, so it is made later.
    Evm {
        raw: Bytes,
        at_block: u64,
    },
    Monero {
        metadata: Bytes,
        proof: PayerProof,
    },
}

impl PreparedPayment {
    pub fn order(&self) -> &Order {
        &self.order
    }

    pub fn tx(&self) -> Hash {
        self.tx
    }
}

impl fmt::Debug for PreparedPayment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreparedPayment")
            .field("order", &self.order)
            .field("tx", &self.tx)
            .finish_non_exhaustive()
    }
}

/// What the buyer puts in its request.
#[derive(Clone, Debug, PartialEq, Eq, Wire)]
pub struct Payment {
    pub commitment: PaymentCommitment,
    pub proof: PayerProof,
}

/// In atomic units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Balance {
    pub total: u128,
    /// Monero locks whatever arrived in the last 10 blocks, change included.
    pub spendable: u128,
}

/// What a wallet received and sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History {
    pub received: Vec<Movement>,
    pub sent: Vec<Movement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Movement {
    pub tx: Hash,
    /// Zero for a Monero transaction that is not mined yet.
    pub block: u64,
    pub amount: u128,
}

#[derive(Clone)]
pub enum Wallet {
    Evm(EvmWallet),
    Monero(MoneroWallet),
}

impl Wallet {
    pub fn address(&self) -> Address {
        match self {
            Self::Evm(wallet) => Address::Evm(EvmAddress(wallet.address().into())),
            Self::Monero(wallet) => wallet.address(),
        }
    }

    pub async fn balance(&self, rail: &Rail) -> Result<Balance, RailError> {
        match self {
            Self::Evm(wallet) => {
                let total = wallet.node().token_balance(wallet.token_on(rail)?, wallet.address()).await?;
                Ok(Balance { total, spendable: total })
            }
            Self::Monero(wallet) => {
                MoneroWallet::check_rail(rail)?;
                wallet.balance().await
            }
        }
    }

    /// Signs the payment and moves no money. Broadcast it before preparing the next:
    /// otherwise both use the same nonce or outputs, and only one can be mined.
    pub async fn prepare(&self, order: &Order) -> Result<PreparedPayment, RailError> {
        if order.amount == Amount::ZERO {
            return Err(RailError::Invalid("the amount must be above zero".into()));
        }
        match self {
            Self::Evm(wallet) => wallet.prepare_payment(order).await,
            Self::Monero(wallet) => wallet.prepare_payment(order).await,
        }
    }

    /// Sends the payment unless it is already out. On an EVM chain it returns once the transfer is mined,
    /// and on Monero once it is relayed.
    ///
    /// [`RailError::Superseded`] and [`RailError::Reverted`] mean that it has failed for good, and may be
    /// prepared afresh. After any other error, or a crash, call this again with the same value.
    pub async fn broadcast(&self, prepared: &PreparedPayment) -> Result<Payment, RailError> {
        match self {
            Self::Evm(wallet) => wallet.broadcast_payment(prepared).await,
            Self::Monero(wallet) => wallet.broadcast_payment(prepared).await,
        }
    }

    /// Both steps, for a caller that keeps no records. Calling it again after an error may pay twice.
    pub async fn pay(&self, order: &Order) -> Result<Payment, RailError> {
        self.broadcast(&self.prepare(order).await?).await
    }
}
