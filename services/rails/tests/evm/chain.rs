//! A chain with a token on it.

use alloy::primitives::Address;
use alloy::providers::RootProvider;
use anyhow::Result;
use assize_contracts::DevToken::DevTokenInstance;
use assize_devnet::{Anvil, AnvilOptions};
use assize_rails::{EvmNode, EvmWallet};
use serde_json::json;

pub const CHAIN_ID: u64 = 31337;
pub const FUNDS: u128 = 1_000_000;

pub struct Chain {
    pub anvil: Anvil,
    pub node: EvmNode,
    pub token: Address,
}

impl Chain {
    /// Blocks come only with a transaction or on request. `finalized` is two behind.
    pub async fn start() -> Result<Self> {
        Self::on(Anvil::start(AnvilOptions::default()).await?).await
    }

    pub async fn on(anvil: Anvil) -> Result<Self> {
        let node = EvmNode::new(&anvil.url().parse()?, anvil.chain_id())?;
        let token = anvil.deploy_token().await?;
        Ok(Self { anvil, node, token })
    }

    pub fn wallet(&self, seed: u8) -> Result<EvmWallet> {
        Ok(EvmWallet::new(self.node.clone(), &[seed; 32])?)
    }

    pub async fn funded_wallet(&self, seed: u8) -> Result<EvmWallet> {
        let wallet = self.wallet(seed)?;
        self.anvil.give_gas(wallet.address()).await?;
        self.anvil.mint(self.token, wallet.address(), FUNDS).await?;
        Ok(wallet)
    }

    pub fn token_contract(&self) -> DevTokenInstance<&RootProvider> {
        DevTokenInstance::new(self.token, self.anvil.provider())
    }

    pub async fn balance(&self, holder: Address) -> Result<u128> {
        Ok(self.node.token_balance(self.token, holder).await?)
    }

    pub async fn set_automine(&self, on: bool) -> Result<()> {
        self.anvil.rpc("evm_setAutomine", json!([on])).await.map(drop)
    }

    /// Finalises a block that is later in time than all there are now.
    pub async fn finalize_a_later_second(&self) -> Result<()> {
        self.anvil.rpc("evm_increaseTime", json!([5])).await?;
        self.anvil.mine(3).await
    }
}
