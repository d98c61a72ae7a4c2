//! A chain with a token, and a desk with a seed and the chain's settings.

use anyhow::Result;
use assize_devnet::{Anvil, AnvilOptions};
use assize_protocol::keys::{PrincipalSeed, WalletSeed};
use assize_protocol::payment::{EvmAddress, Rail};
use assize_rails::{EvmNode, EvmWallet, Wallet};
use assize_wire::Hash;

use crate::desk::Desk;

pub const NETWORK: Hash = Hash([0x4e; 32]);
pub const FUNDS: u128 = 100_000_000;

pub fn seed() -> PrincipalSeed {
    PrincipalSeed([7; 32].into())
}

pub struct Usdc {
    pub desk: Desk,
    pub anvil: Anvil,
    pub token: EvmAddress,
    node: EvmNode,
}

impl Usdc {
    pub async fn start(options: AnvilOptions) -> Result<Self> {
        let (desk, anvil) = (Desk::new(), Anvil::start(options).await?);
        let token = EvmAddress(anvil.deploy_token().await?.into());
        let (url, chain_id) = (anvil.url(), anvil.chain_id());
        desk.write("seed", hex::encode(seed().0));
        desk.write(
            "rails",
            format!("[[evm]]\r\nurl = '{url}'\r\nchain_id = {chain_id}\r\ntoken = '{token}'\r\n"),
        );
        Ok(Self { desk, node: EvmNode::new(&url.parse()?, chain_id)?, anvil, token })
    }

    pub fn rail(&self) -> Rail {
        Rail::Usdc { chain_id: self.anvil.chain_id(), token: self.token }
    }

    pub async fn funded(&self, seed: &WalletSeed) -> Result<Wallet> {
        let wallet = EvmWallet::new(self.node.clone(), &seed.evm())?;
        self.anvil.give_gas(wallet.address()).await?;
        self.anvil.mint(self.token.0.into(), wallet.address(), FUNDS).await?;
        Ok(Wallet::Evm(wallet))
    }

    pub async fn balance(&self, holder: EvmAddress) -> Result<u128> {
        Ok(self.node.token_balance(self.token.0.into(), holder.0.into()).await?)
    }
}
