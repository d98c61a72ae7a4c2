//! Which nodes to ask, and how deep a payment must be.

use std::num::NonZeroU64;

use assize_protocol::payment::EvmAddress;
use serde::{Deserialize, Serialize};

use crate::{EvmNode, NodeUrl, Preset, RailError};

const EVM_TIMEOUT_SECONDS: NonZeroU64 = NonZeroU64::new(15).unwrap();
/// A wallet answers nothing else while it scans blocks.
const MONERO_TIMEOUT_SECONDS: NonZeroU64 = NonZeroU64::new(120).unwrap();
/// How far back geth's transaction index goes by default.
const INDEXED_BLOCKS: u64 = 2_350_000;
/// Monero itself lets nobody spend an output sooner.
pub(crate) const LEAST_MONERO_CONFIRMATIONS: u64 = 10;
/// Mainnet has had a reorg of 18 blocks.
const MONERO_CONFIRMATIONS: u64 = 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RailsSettings {
    pub evm: Vec<EvmSettings>,
    pub monero: Option<MoneroSettings>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EvmSettings {
    pub url: NodeUrl,
    pub chain_id: u64,
    /// The one token accepted. Without it, the chain's native USDC from [`Preset`].
    pub token: Option<EvmAddress>,
    #[serde(default)]
    pub finality: Finality,
    /// How many recent blocks the node can find a transaction in.
    #[serde(default = "indexed_blocks")]
    pub indexed_blocks: u64,
    #[serde(default = "evm_timeout_seconds")]
    pub timeout_seconds: NonZeroU64,
}

/// Anything less than `Finalized` is a payee's own risk, and the court refuses it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Finality {
    #[default]
    Finalized,
    Safe,
    /// Counts the payment's own block.
    Confirmations(NonZeroU64),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MoneroSettings {
    /// `monerod`. A login goes in the URL, as `http://user:password@host:port`.
    pub daemon_url: NodeUrl,
    /// A `monero-wallet-rpc` that runs with `--wallet-dir` and that nobody else uses.
    pub wallet_url: NodeUrl,
    #[serde(default)]
    pub network: MoneroNetwork,
    #[serde(default = "monero_confirmations")]
    pub confirmations: u64,
    #[serde(default = "monero_timeout_seconds")]
    pub timeout_seconds: NonZeroU64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MoneroNetwork {
    #[default]
    Mainnet,
    Stagenet,
    Testnet,
    Regtest,
}

impl EvmSettings {
    pub fn new(url: NodeUrl, chain_id: u64, token: Option<EvmAddress>) -> Self {
        let (indexed_blocks, timeout_seconds) = (INDEXED_BLOCKS, EVM_TIMEOUT_SECONDS);
        Self { url, chain_id, token, finality: Finality::default(), indexed_blocks, timeout_seconds }
    }

    pub fn node(&self) -> Result<EvmNode, RailError> {
        EvmNode::from_settings(self)
    }

    pub fn pinned_token(&self) -> Result<EvmAddress, RailError> {
        self.token.or(Preset::of_chain(self.chain_id).map(|preset| preset.usdc)).ok_or_else(|| {
            RailError::Invalid(format!(
                "chain {} has no preset, so its settings must name a token",
                self.chain_id
            ))
        })
    }
}

impl MoneroSettings {
    pub fn new(daemon_url: NodeUrl, wallet_url: NodeUrl, network: MoneroNetwork) -> Self {
        let (confirmations, timeout_seconds) = (MONERO_CONFIRMATIONS, MONERO_TIMEOUT_SECONDS);
        Self { daemon_url, wallet_url, network, confirmations, timeout_seconds }
    }
}

// Serde takes a default from a function only.
fn indexed_blocks() -> u64 {
    INDEXED_BLOCKS
}

fn evm_timeout_seconds() -> NonZeroU64 {
    EVM_TIMEOUT_SECONDS
}

fn monero_confirmations() -> u64 {
    MONERO_CONFIRMATIONS
}

fn monero_timeout_seconds() -> NonZeroU64 {
    MONERO_TIMEOUT_SECONDS
}
