//! A connection to one EVM node.

use std::time::Duration;

use alloy::eips::{BlockId, BlockNumberOrTag};
use alloy::network::TransactionBuilder;
use alloy::primitives::{Address, B256, Bytes, Log, U64};
use alloy::providers::{Provider, RootProvider};
use alloy::rpc::client::ClientBuilder;
use alloy::rpc::json_rpc::{RpcRecv, RpcSend};
use alloy::rpc::types::TransactionRequest;
use alloy::sol_types::{Revert, SolCall, SolError};
use alloy::transports::{RpcError, TransportError, TransportErrorKind};
use assize_contracts::BondVault::BondVaultErrors;
use assize_contracts::DevToken::DevTokenErrors;
use serde::Deserialize;

use crate::{EvmSettings, NodeUrl, RailError, Unavailable};

/// The error code for history that a node has dropped under EIP-4444.
const PRUNED_HISTORY: i64 = 4444;
/// "Limit exceeded" in EIP-1474, and the HTTP status that some providers use as a code.
const RATE_LIMITS: [i64; 2] = [-32005, 429];

/// Only the fields that every EVM chain has, so that a rollup's own additions cannot break parsing.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    #[serde(with = "alloy::serde::quantity")]
    pub number: u64,
    #[serde(with = "alloy::serde::quantity")]
    pub timestamp: u64,
    pub hash: B256,
    /// Holds `prevRandao` since the merge.
    pub mix_hash: Option<B256>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Receipt {
    pub transaction_hash: B256,
    pub block_hash: Option<B256>,
    pub block_number: Option<U64>,
    #[serde(with = "alloy::serde::quantity")]
    pub status: bool,
    #[serde(with = "alloy::serde::quantity")]
    pub gas_used: u64,
    pub logs: Vec<Log>,
    pub contract_address: Option<Address>,
}

/// Cheap to clone. Every operation on it first checks that the node is on the expected chain.
#[derive(Clone)]
pub struct EvmNode {
    provider: RootProvider,
    url: NodeUrl,
    chain_id: u64,
    indexed_blocks: u64,
}

impl EvmNode {
    /// Makes no request, so it works while the node is down.
    pub fn new(url: &NodeUrl, chain_id: u64) -> Result<Self, RailError> {
        Self::from_settings(&EvmSettings::new(url.clone(), chain_id, None))
    }

    pub(crate) fn from_settings(settings: &EvmSettings) -> Result<Self, RailError> {
        let &EvmSettings { ref url, chain_id, indexed_blocks, .. } = settings;
        let timeout = Duration::from_secs(settings.timeout_seconds.get());
        let http = reqwest::Client::builder().timeout(timeout).build();
        let http =
            http.map_err(|error| RailError::Invalid(format!("cannot set up an HTTP client: {error}")))?;
        let client = ClientBuilder::default().http_with_client(http, url.expose().clone());
        Ok(Self { provider: RootProvider::new(client), url: url.clone(), chain_id, indexed_blocks })
    }

    pub fn chain_id(&self) -> u64 {
        self.chain_id
    }

    /// Never remembered: the node behind a URL can change at any time.
    pub async fn check_chain(&self) -> Result<(), Unavailable> {
        let found = self.provider.get_chain_id().await.map_err(|error| self.unavailable(error))?;
        if found != self.chain_id {
            return Err(Unavailable::WrongChain {
                expected: self.chain_id.to_string(),
                found: found.to_string(),
            });
        }
        Ok(())
    }

    pub(crate) fn provider(&self) -> &RootProvider {
        &self.provider
    }

    pub(crate) async fn request<T: RpcRecv>(
        &self,
        method: &'static str,
        params: impl RpcSend,
    ) -> Result<T, Unavailable> {
        self.provider.raw_request(method.into(), params).await.map_err(|error| self.unavailable(error))
    }

    pub(crate) async fn header(&self, block: BlockNumberOrTag) -> Result<Option<Header>, Unavailable> {
        let header: Option<Header> = self.request("eth_getBlockByNumber", (block, false)).await?;
        match (&header, block.as_number()) {
            (Some(header), Some(number)) if header.number != number => Err(Unavailable::Junk),
            _ => Ok(header),
        }
    }

    pub(crate) async fn latest(&self) -> Result<Header, Unavailable> {
        self.header(BlockNumberOrTag::Latest).await?.ok_or(Unavailable::Junk)
    }

    pub(crate) async fn safe(&self) -> Result<Header, Unavailable> {
        self.tagged(BlockNumberOrTag::Safe, "safe").await
    }

    pub(crate) async fn finalized(&self) -> Result<Header, Unavailable> {
        self.tagged(BlockNumberOrTag::Finalized, "finalized").await
    }

    async fn tagged(&self, tag: BlockNumberOrTag, name: &'static str) -> Result<Header, Unavailable> {
        match self.header(tag).await {
            Ok(Some(header)) => Ok(header),
            Ok(None) => Err(Unavailable::NoFinalityTag(name)),
            Err(Unavailable::Rpc { message, .. }) if message.contains(name) => {
                Err(Unavailable::NoFinalityTag(name))
            }
            Err(other) => Err(other),
        }
    }

    pub(crate) async fn receipt(&self, hash: B256) -> Result<Option<Receipt>, Unavailable> {
        match self.request::<Option<Receipt>>("eth_getTransactionReceipt", (hash,)).await? {
            Some(receipt) if receipt.transaction_hash != hash => Err(Unavailable::Junk),
            receipt => Ok(receipt),
        }
    }

    /// A node that has dropped a transaction from its index answers as if it had never been mined.
    pub(crate) async fn check_indexed_since(&self, block: u64) -> Result<(), Unavailable> {
        let age = self.latest().await?.number.saturating_sub(block);
        if age < self.indexed_blocks { Ok(()) } else { Err(Unavailable::Pruned) }
    }

    pub(crate) async fn call(&self, request: TransactionRequest, block: BlockId) -> Result<Bytes, RailError> {
        self.provider.call(request).block(block).await.map_err(|error| self.refusal(error))
    }

    pub(crate) async fn view<C: SolCall>(
        &self,
        contract: Address,
        call: C,
        block: BlockId,
    ) -> Result<C::Return, RailError> {
        let request = TransactionRequest::default().with_to(contract).with_input(call.abi_encode());
        let output = self.call(request, block).await?;
        if output.is_empty() {
            return Err(RailError::Invalid(format!(
                "there is no contract at {contract} on chain {}",
                self.chain_id
            )));
        }
        Ok(C::abi_decode_returns(&output).map_err(|_| Unavailable::Junk)?)
    }

    /// Tells the contract's or the sender's fault from the node's.
    pub(crate) fn refusal(&self, error: TransportError) -> RailError {
        let Some(reply) = error.as_error_resp() else { return self.unavailable(error).into() };
        let message = self.url.scrub(&reply.message);
        let lowercase = message.to_lowercase();
        if lowercase.contains("revert") {
            let reason = reply.as_revert_data().and_then(|data| revert_reason(&data));
            RailError::Reverted(reason.map_or(message, |reason| self.url.scrub(&reason)))
        } else if lowercase.contains("insufficient funds") {
            RailError::InsufficientFunds(message)
        } else {
            self.unavailable(error).into()
        }
    }

    /// Drops whatever could hold the URL: transport errors, and the bodies of error pages.
    pub(crate) fn unavailable(&self, error: TransportError) -> Unavailable {
        match error {
            RpcError::ErrorResp(reply) if reply.code == PRUNED_HISTORY => Unavailable::Pruned,
            RpcError::ErrorResp(reply) if RATE_LIMITS.contains(&reply.code) => Unavailable::RateLimited,
            RpcError::ErrorResp(reply) => {
                Unavailable::Rpc { code: reply.code, message: self.url.scrub(&reply.message) }
            }
            RpcError::Transport(TransportErrorKind::Custom(cause)) => {
                match cause.downcast_ref::<reqwest::Error>() {
                    Some(cause) if cause.is_timeout() => Unavailable::Timeout,
                    _ => Unavailable::unreachable(&self.url, &*cause),
                }
            }
            RpcError::Transport(kind) => kind
                .as_http_error()
                .map_or(Unavailable::Junk, |http| Unavailable::from_http_status(http.status)),
            _ => Unavailable::Junk,
        }
    }
}

fn revert_reason(data: &[u8]) -> Option<String> {
    let selector = *data.first_chunk()?;
    let name = BondVaultErrors::name_by_selector(selector).or(DevTokenErrors::name_by_selector(selector));
    name.map(str::to_owned).or_else(|| Revert::abi_decode(data).ok().map(|revert| revert.reason))
}
