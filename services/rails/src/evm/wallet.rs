//! An EVM key that signs transactions and sends them, as two separate steps.

use std::sync::Arc;
use std::time::Duration;

use alloy::consensus::{SignableTransaction, Transaction, TxEip1559, TxEnvelope};
use alloy::eips::{BlockId, Decodable2718, Encodable2718};
use alloy::network::TransactionBuilder;
use alloy::primitives::{Address, B256, Bytes, Signature, TxKind, U64, U256, keccak256};
use alloy::providers::Provider;
use alloy::rpc::types::TransactionRequest;
use alloy::signers::SignerSync;
use alloy::signers::local::PrivateKeySigner;
use alloy::sol_types::SolCall;
use assize_protocol::payment::EvmAddress;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep};

use super::abi::transferCall;
use super::node::Receipt;
use crate::{EvmNode, RailError};

const MINING_TIMEOUT: Duration = Duration::from_secs(180);
const FIRST_POLL: Duration = Duration::from_millis(20);
const SLOWEST_POLL: Duration = Duration::from_secs(2);
/// Covers a storage slot that is emptied between the estimate and the block. Unused gas is not charged.
const SPARE_GAS: u64 = 25_000;

/// A transaction that is signed and not necessarily sent. Sending it any number of times has the effect of one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignedTransaction {
    pub raw: Bytes,
    /// The newest block when it was signed.
    pub signed_at_block: u64,
}

impl SignedTransaction {
    pub fn hash(&self) -> B256 {
        keccak256(&self.raw)
    }
}

/// Transactions that succeeded. They are in a block, which need not be final.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mined {
    /// The last transaction, where an operation takes several.
    pub transaction: B256,
    /// Summed over all of them.
    pub gas_used: u64,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct EvmWallet {
    node: EvmNode,
    signer: Arc<PrivateKeySigner>,
    sending: Arc<Mutex<()>>,
}

impl EvmWallet {
    pub fn new(node: EvmNode, secret: &[u8; 32]) -> Result<Self, RailError> {
        Ok(Self { node, signer: Arc::new(signer(secret)?), sending: Arc::default() })
    }

    /// A key's address, which is the same on every chain.
    pub fn address_of(secret: &[u8; 32]) -> Result<EvmAddress, RailError> {
        Ok(EvmAddress(signer(secret)?.address().into()))
    }

    pub fn address(&self) -> Address {
        self.signer.address()
    }

    pub fn node(&self) -> &EvmNode {
        &self.node
    }

    /// Its `as_bytes()` is the 65-byte `r || s || v` that the vault takes.
    pub fn sign_hash(&self, hash: &B256) -> Result<Signature, RailError> {
        self.signer.sign_hash_sync(hash).map_err(|error| RailError::Invalid(format!("cannot sign: {error}")))
    }

    /// Signs a token transfer and sends nothing. See [`Self::prepare_call`].
    pub async fn prepare_transfer(
        &self,
        token: Address,
        to: Address,
        amount: u128,
    ) -> Result<SignedTransaction, RailError> {
        if amount == 0 {
            return Err(RailError::Invalid("the amount must be above zero".into()));
        }
        self.ensure_holds(token, amount).await?;
        // Two equal transfers prepared together would be one transaction, and each would seem paid.
        // Tokens ignore bytes after the arguments.
        let mut salt = [0; 8];
        getrandom::fill(&mut salt).map_err(|error| RailError::Invalid(format!("no randomness: {error}")))?;
        let input = [&transferCall { to, value: U256::from(amount) }.abi_encode(), salt.as_slice()].concat();
        self.prepare_call(token, 0, input).await
    }

    pub(crate) async fn ensure_holds(&self, token: Address, amount: u128) -> Result<(), RailError> {
        let balance = self.node.token_balance(token, self.address()).await?;
        if balance < amount {
            let shortage = format!("{} holds {balance} atomic units, and needs {amount}", self.address());
            return Err(RailError::InsufficientFunds(shortage));
        }
        Ok(())
    }

    /// A node need not say which wallet lacks gas.
    fn named(&self, refusal: RailError) -> RailError {
        let RailError::InsufficientFunds(message) = refusal else { return refusal };
        RailError::InsufficientFunds(format!("{} needs more of the chain's coin: {message}", self.address()))
    }

    /// Signs with the wallet's next nonce and sends nothing. Broadcast one transaction before preparing
    /// the next: otherwise they share a nonce, and one ends as [`RailError::Superseded`].
    pub async fn prepare_call(
        &self,
        to: Address,
        wei: u128,
        input: Vec<u8>,
    ) -> Result<SignedTransaction, RailError> {
        self.prepare(to.into(), wei, input).await
    }

    async fn prepare(&self, to: TxKind, wei: u128, input: Vec<u8>) -> Result<SignedTransaction, RailError> {
        let (node, value, input) = (&self.node, U256::from(wei), Bytes::from(input));
        node.check_chain().await?;
        let request = TransactionRequest::default().with_from(self.address()).with_kind(to);
        let request = request.with_value(value).with_input(input.clone());
        let gas =
            node.provider().estimate_gas(request).await.map_err(|error| self.named(node.refusal(error)))?;
        let fees = node.provider().estimate_eip1559_fees().await.map_err(|error| node.unavailable(error))?;

        let transaction = TxEip1559 {
            chain_id: node.chain_id(),
            nonce: self.nonce_at(BlockId::pending()).await?,
            gas_limit: gas.saturating_add(gas / 4).saturating_add(SPARE_GAS),
            max_fee_per_gas: fees.max_fee_per_gas,
            max_priority_fee_per_gas: fees.max_priority_fee_per_gas,
            to,
            value,
            input,
            ..TxEip1559::default()
        };
        let signature = self.sign_hash(&transaction.signature_hash())?;
        let raw = TxEnvelope::from(transaction.into_signed(signature)).encoded_2718().into();
        Ok(SignedTransaction { raw, signed_at_block: node.latest().await?.number })
    }

    /// Succeeds if the node takes the transaction or has it already, so it is safe to repeat after a crash.
    pub async fn broadcast(&self, transaction: &SignedTransaction) -> Result<(), RailError> {
        let nonce = self.nonce_of(transaction)?;
        self.node.check_chain().await?;
        let refusal = match self.node.provider().send_raw_transaction(&transaction.raw).await {
            Ok(_) => return Ok(()),
            Err(error) if error.is_error_resp() => self.node.refusal(error),
            Err(error) => return Err(self.node.unavailable(error).into()),
        };

        // Nodes word "already known" in many ways, so we ask instead. The nonce comes first:
        // read second, it could have been used by this very transaction in between.
        let final_nonce = self.nonce_at(BlockId::finalized()).await;
        let known: Option<serde_json::Value> =
            self.node.request("eth_getTransactionByHash", (transaction.hash(),)).await?;
        match (known, final_nonce) {
            (Some(_), _) => Ok(()),
            (None, Ok(next)) if next > nonce => {
                self.node.check_indexed_since(transaction.signed_at_block).await?;
                Err(RailError::Superseded)
            }
            (None, _) => Err(self.named(refusal)),
        }
    }

    /// Waits up to three minutes for a broadcast transaction to succeed.
    pub async fn wait_until_mined(&self, transaction: &SignedTransaction) -> Result<Mined, RailError> {
        self.receipt_of(transaction).await.map(|receipt| Mined::from(&receipt))
    }

    /// Prepares, broadcasts and waits, for a call that does no harm if a crash makes the caller repeat it.
    pub async fn send(&self, to: Address, wei: u128, input: Vec<u8>) -> Result<Mined, RailError> {
        self.take_turn().await.send(to, wei, input).await.map(|receipt| Mined::from(&receipt))
    }

    pub(crate) async fn take_turn(&self) -> Turn<'_> {
        Turn { wallet: self, _others_wait: self.sending.lock().await }
    }

    pub(crate) async fn receipt_of(&self, transaction: &SignedTransaction) -> Result<Receipt, RailError> {
        let (hash, deadline) = (transaction.hash(), Instant::now() + MINING_TIMEOUT);
        let mut pause = FIRST_POLL;
        while Instant::now() < deadline {
            // A failed poll is no reason to give up on a transaction that is already out.
            match self.node.receipt(hash).await {
                Ok(Some(receipt)) if receipt.status => return Ok(receipt),
                Ok(Some(_)) => {
                    return Err(RailError::Reverted(format!("transaction {hash} failed in its block")));
                }
                Ok(None) | Err(_) => sleep(pause).await,
            }
            pause = SLOWEST_POLL.min(pause * 3 / 2);
        }
        Err(RailError::Unsettled(hash.to_string()))
    }

    async fn nonce_at(&self, block: BlockId) -> Result<u64, RailError> {
        Ok(self.node.request::<U64>("eth_getTransactionCount", (self.address(), block)).await?.to())
    }

    /// Another wallet's nonce would say nothing about whether the transaction can still be mined.
    fn nonce_of(&self, transaction: &SignedTransaction) -> Result<u64, RailError> {
        let is_ours = |decoded: &TxEnvelope| {
            let sender = decoded.signature().recover_address_from_prehash(&decoded.signature_hash());
            sender.ok() == Some(self.address()) && decoded.chain_id() == Some(self.node.chain_id())
        };
        let decoded = TxEnvelope::decode_2718_exact(&transaction.raw).ok().filter(is_ours);
        decoded.map(|decoded| decoded.nonce()).ok_or_else(|| {
            RailError::Invalid("this is not a transaction that this wallet signed for this chain".into())
        })
    }
}

fn signer(secret: &[u8; 32]) -> Result<PrivateKeySigner, RailError> {
    PrivateKeySigner::from_slice(secret)
        .map_err(|_| RailError::Invalid("the secret is zero or too large for a secp256k1 key".into()))
}

/// Sole use of a wallet's nonces and allowances, among the tasks that share it.
pub(crate) struct Turn<'a> {
    wallet: &'a EvmWallet,
    _others_wait: MutexGuard<'a, ()>,
}

impl Turn<'_> {
    pub async fn send(&self, to: impl Into<TxKind>, wei: u128, input: Vec<u8>) -> Result<Receipt, RailError> {
        let transaction = self.wallet.prepare(to.into(), wei, input).await?;
        self.wallet.broadcast(&transaction).await?;
        self.wallet.receipt_of(&transaction).await
    }
}

impl From<&Receipt> for Mined {
    fn from(receipt: &Receipt) -> Self {
        Self { transaction: receipt.transaction_hash, gas_used: receipt.gas_used }
    }
}
