//! Checks a token transfer, and who made it.

use alloy::eips::BlockId;
use alloy::network::TransactionBuilder;
use alloy::primitives::{Address, B256, Bytes, Log, Signature, U256, eip191_hash_message};
use alloy::rpc::types::TransactionRequest;
use alloy::sol_types::{SolCall, SolEvent};
use assize_protocol::payment::{self, EvmAddress, PayerProof, PaymentCommitment, Rail, TxReference};
use assize_wire::Hash;

use super::abi::{AuthorizationUsed, Transfer, isBlacklistedCall, isValidSignatureCall};
use super::node::{Header, Receipt};
use crate::outcome::{Check, require};
use crate::{Confirmation, EvmNode, EvmSettings, Finality, Pending, RailError, Rejection, Unavailable};

/// The payer wrote the wallet's code. This is ample for a passkey signature checked in Solidity.
const WALLET_CHECK_GAS: u64 = 2_000_000;

#[derive(Clone)]
pub(crate) struct EvmVerifier {
    node: EvmNode,
    token: Address,
    finality: Finality,
}

/// What an EVM payer's key signs.
pub(crate) fn payer_hash(payment: &PaymentCommitment, purchase: &Hash) -> B256 {
    eip191_hash_message(payment.payer_digest(purchase).0)
}

impl EvmVerifier {
    pub fn new(settings: &EvmSettings) -> Result<Self, RailError> {
        let (node, token) = (settings.node()?, settings.pinned_token()?.0.into());
        Ok(Self { node, token, finality: settings.finality })
    }

    pub fn rail(&self) -> Rail {
        Rail::Usdc { chain_id: self.node.chain_id(), token: EvmAddress(self.token.into()) }
    }

    pub async fn verify(
        &self,
        payment: &PaymentCommitment,
        proof: &PayerProof,
        purchase: &Hash,
    ) -> Check<Confirmation> {
        let (TxReference::Evm { tx, log, block }, payment::Address::Evm(recipient)) =
            (payment.reference, &payment.recipient)
        else {
            return Err(Rejection::MixedRails.into());
        };
        require(payment.rail == self.rail(), Rejection::WrongToken)?;
        let signature = match proof {
            PayerProof::EvmSignature(signature) => Some(signature),
            PayerProof::EvmAuthorization => None,
            PayerProof::MoneroOutProof(_) => return Err(Rejection::MixedRails.into()),
        };

        // Depth comes first even for a rejection: mined again after a reorg, the transaction may succeed.
        let (receipt, header) = self.settled_receipt(tx.0.into(), block).await?;
        require(receipt.status, Rejection::Reverted)?;
        let named = receipt.logs.get(log as usize).ok_or(Rejection::NoTransfer)?;
        let transfer = Transfer::decode_log_validate(named).map_err(|_| Rejection::NoTransfer)?;
        require(named.address == self.token, Rejection::WrongToken)?;
        require(transfer.to == recipient.0, Rejection::WrongRecipient)?;
        require(transfer.value == U256::from(payment.amount.units()), Rejection::Amount)?;

        // The payer is the log's sender. The transaction's own sender may be any relayer.
        let payer = transfer.from;
        let is_payers = match signature {
            Some(signature) => self.signed_by(payer, payer_hash(payment, purchase), signature).await?,
            None => {
                receipt.logs[..log as usize].last().is_some_and(|log| self.authorizes(log, payer, purchase))
            }
        };
        require(is_payers, Rejection::WrongPayer)?;
        let payer = Some(payment::Address::Evm(EvmAddress(payer.into())));
        Ok(Confirmation { block: header.number, time: header.timestamp, payer })
    }

    pub async fn blocks(&self, account: EvmAddress) -> Result<bool, RailError> {
        self.node.check_chain().await?;
        match self
            .node
            .view(self.token, isBlacklistedCall { account: account.0.into() }, BlockId::latest())
            .await
        {
            // The token has no such list.
            Err(RailError::Reverted(_)) => Ok(false),
            answer => answer,
        }
    }

    /// The receipt and its block, if that block is on the chain and deep enough.
    async fn settled_receipt(&self, transaction: B256, claimed_block: u64) -> Check<(Receipt, Header)> {
        self.node.check_chain().await?;
        // Read before the rest, so that a reorg during the check cannot lend its depth to a dead block.
        let settled = self.settled_height().await?;
        let Some(receipt) = self.node.receipt(transaction).await? else {
            self.node.check_indexed_since(claimed_block).await?;
            return Err(Pending::NotFound.into());
        };

        let number = receipt.block_number.ok_or(Pending::InPool)?.to::<u64>();
        require(settled.is_some_and(|settled| number <= settled), Pending::Shallow)?;
        // A sequencer's preconfirmation has a block hash of zero, and fails here too.
        let header = self.node.header(number.into()).await?;
        let header =
            header.filter(|header| !header.hash.is_zero() && receipt.block_hash == Some(header.hash));
        Ok((receipt, header.ok_or(Pending::NotCanonical)?))
    }

    /// The highest block that is deep enough, if any is.
    async fn settled_height(&self) -> Result<Option<u64>, Unavailable> {
        Ok(match self.finality {
            Finality::Finalized => Some(self.node.finalized().await?.number),
            Finality::Safe => Some(self.node.safe().await?.number),
            Finality::Confirmations(count) => self.node.latest().await?.number.checked_sub(count.get() - 1),
        })
    }

    fn authorizes(&self, log: &Log, payer: Address, purchase: &Hash) -> bool {
        let used = AuthorizationUsed::decode_log_validate(log);
        log.address == self.token
            && used.is_ok_and(|used| used.authorizer == payer && used.nonce == purchase.0)
    }

    async fn signed_by(&self, payer: Address, hash: B256, signature: &[u8]) -> Result<bool, Unavailable> {
        let recovered =
            Signature::from_raw(signature).and_then(|parsed| parsed.recover_address_from_prehash(&hash));
        if recovered.is_ok_and(|signer| signer == payer) {
            return Ok(true);
        }

        // ERC-1271. It asks the wallet as it is now, since its state at the payment needs an archive node.
        let call = isValidSignatureCall { hash, signature: Bytes::copy_from_slice(signature) };
        let request = TransactionRequest::default().with_to(payer).with_input(call.abi_encode());
        match self.node.call(request.with_gas_limit(WALLET_CHECK_GAS), BlockId::latest()).await {
            // A whole word is compared, so that code which echoes its input does not pass.
            Ok(answer) => {
                Ok(answer.starts_with(B256::right_padding_from(&isValidSignatureCall::SELECTOR).as_slice()))
            }
            Err(RailError::Reverted(_)) => Ok(false),
            Err(RailError::Unavailable(reason)) => Err(reason),
            Err(_) => Err(Unavailable::Junk),
        }
    }
}
