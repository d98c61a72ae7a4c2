//! Turns a token transfer into a commitment and the proof of who made it.

use alloy::primitives::{Address, U256};
use alloy::sol_types::SolEvent;
use assize_protocol::payment::{self, PayerProof, Rail, TxReference};
use assize_wire::{Bytes, Hash};

use super::abi::Transfer;
use super::verifier::payer_hash;
use crate::wallet::Signed;
use crate::{EvmWallet, Order, Payment, PreparedPayment, RailError, SignedTransaction, Unavailable};

impl EvmWallet {
    pub(crate) async fn prepare_payment(&self, order: &Order) -> Result<PreparedPayment, RailError> {
        let (token, recipient) = self.token_and_recipient(order)?;
        let transaction = self.prepare_transfer(token, recipient, order.amount.units()).await?;
        let tx = Hash(transaction.hash().0);
        let signed =
            Signed::Evm { raw: Bytes(transaction.raw.into()), at_block: transaction.signed_at_block };
        Ok(PreparedPayment { order: order.clone(), tx, signed })
    }

    /// Waits for a block, because only the receipt shows which log is the transfer.
    pub(crate) async fn broadcast_payment(&self, prepared: &PreparedPayment) -> Result<Payment, RailError> {
        let PreparedPayment { order, signed: Signed::Evm { raw, at_block }, .. } = prepared else {
            return Err(RailError::Invalid("an EVM wallet cannot send a Monero payment".into()));
        };
        let (token, to) = self.token_and_recipient(order)?;
        let transaction = SignedTransaction { raw: raw.to_vec().into(), signed_at_block: *at_block };
        match self.broadcast(&transaction).await {
            // The node has seen it, so it may yet be mined.
            Err(RailError::Reverted(_)) => return Err(RailError::Unsettled(transaction.hash().to_string())),
            sent => sent?,
        }
        let receipt = match self.receipt_of(&transaction).await {
            Err(RailError::Reverted(_)) if !self.failed_for_good(&transaction).await? => {
                return Err(RailError::Unsettled(transaction.hash().to_string()));
            }
            mined => mined?,
        };

        let expected = Transfer { from: self.address(), to, value: U256::from(order.amount.units()) };
        let expected = expected.encode_log_data();
        let log = receipt.logs.iter().position(|log| log.address == token && log.data == expected);
        let log = log.ok_or_else(|| RailError::UnexpectedTransfer(transaction.hash().to_string()))?;
        let block = receipt.block_number.ok_or(Unavailable::Junk)?.to();
        let commitment = order.commitment(TxReference::Evm { tx: prepared.tx(), log: log as u32, block });
        let signature = self.sign_hash(&payer_hash(&commitment, &order.purchase))?;
        Ok(Payment { commitment, proof: PayerProof::EvmSignature(Bytes(signature.as_bytes().to_vec())) })
    }

    /// Until then, a reorg could mine it again with success, after the caller has paid afresh.
    async fn failed_for_good(&self, transaction: &SignedTransaction) -> Result<bool, Unavailable> {
        let finalized = self.node().finalized().await?.number;
        let failure = self.node().receipt(transaction.hash()).await?.filter(|receipt| !receipt.status);
        Ok(failure
            .and_then(|receipt| receipt.block_number)
            .is_some_and(|block| block.to::<u64>() <= finalized))
    }

    pub(crate) fn token_on(&self, rail: &Rail) -> Result<Address, RailError> {
        let ours = self.node().chain_id();
        match rail {
            Rail::Usdc { chain_id, token } if *chain_id == ours => Ok(token.0.into()),
            _ => Err(RailError::Invalid(format!("a wallet on chain {ours} cannot use the rail {rail:?}"))),
        }
    }

    fn token_and_recipient(&self, order: &Order) -> Result<(Address, Address), RailError> {
        let payment::Address::Evm(recipient) = &order.recipient else {
            return Err(RailError::Invalid(format!("{} is not an EVM address", order.recipient)));
        };
        Ok((self.token_on(&order.rail)?, recipient.0.into()))
    }
}
