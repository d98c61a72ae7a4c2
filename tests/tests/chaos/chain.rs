//! The campaign mines the chain itself, so that a reorg never reaches a block that was shown as final.

use std::time::Duration;

use alloy_primitives::U256;
use anyhow::{Context, Result, ensure};
use assize_client::{now, random};
use assize_contracts::{BondVault, DevToken};
use assize_devnet::{Network, TOKEN};
use assize_protocol::Amount;
use assize_rails::{EvmWallet, SignedTransaction};
use serde_json::{Value, json};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::sleep;

const BLOCK_TIME: Duration = Duration::from_millis(250);
const SPENDING_MONEY: u64 = 1_000 * TOKEN;

pub struct Chain<'a> {
    network: &'a Network,
    depositor: EvmWallet,
    mining: Mutex<()>,
}

/// A newest block that holds a deposit. Nothing is mined on top of it.
pub struct DoomedBlock<'a> {
    deposit: SignedTransaction,
    _no_mining: MutexGuard<'a, ()>,
}

impl<'a> Chain<'a> {
    pub async fn take_over(network: &'a Network) -> Result<Self> {
        let (seed, vault) = (network.cast.person("reorged", 0).seed, network.client.genesis().charter.vault);
        let depositor = network.funded_wallet(&seed.funding_wallet(), Amount::new(SPENDING_MONEY)).await?;
        let token = DevToken::new(vault.token.0.into(), network.anvil.provider());
        let approve = token.approve(vault.address.0.into(), U256::from(SPENDING_MONEY));
        depositor.send(*token.address(), 0, approve.calldata().to_vec()).await?;
        network.anvil.rpc("evm_setIntervalMining", json!([0])).await?;
        Ok(Self { network, depositor, mining: Mutex::default() })
    }

    /// Ends only with an error.
    pub async fn mine(&self) -> Result<()> {
        loop {
            sleep(BLOCK_TIME).await;
            let _turn = self.mining.lock().await;
            self.network.anvil.mine(1).await?;
        }
    }

    pub async fn mine_doomed_deposit(&self) -> Result<DoomedBlock<'_>> {
        let (no_mining, anvil) = (self.mining.lock().await, &self.network.anvil);
        let vault = BondVault::new(self.network.vault()?.address(), anvil.provider());
        let call = vault.deposit(random().into(), U256::from(7 * TOKEN));
        let deposit = self.depositor.prepare_call(*vault.address(), 0, call.calldata().to_vec()).await?;
        self.depositor.broadcast(&deposit).await?;
        anvil.mine(1).await?;
        self.depositor.wait_until_mined(&deposit).await?;
        Ok(DoomedBlock { deposit, _no_mining: no_mining })
    }

    /// Replaces the block with an empty one. All but the deposit go back to the pool, as on a real chain.
    pub async fn reorganise(&self, block: DoomedBlock<'_>) -> Result<()> {
        let (anvil, doomed) = (&self.network.anvil, json!(block.deposit.hash()));
        let (mut others, mut senders) = (Vec::new(), Vec::<String>::new());
        let newest = anvil.rpc("eth_getBlockByNumber", json!(["latest", true])).await?;
        for mined in newest["transactions"]
            .as_array()
            .context("no block")?
            .iter()
            .filter(|mined| mined["hash"] != doomed)
        {
            others.push(anvil.rpc("eth_getRawTransactionByHash", json!([mined["hash"]])).await?);
            senders.extend(mined["from"].as_str().map(String::from));
        }
        anvil.rpc("anvil_reorg", json!([1, []])).await?;
        // anvil takes its clock back with the chain.
        anvil.rpc("evm_setTime", json!([now() + 1])).await?;
        let receipt = anvil.rpc("eth_getTransactionReceipt", json!([doomed])).await?;
        ensure!(receipt == Value::Null, "the deposit outlived the reorg");
        // Gas is given outside any block, and the reorg has taken back the latest of it.
        let pool = anvil.rpc("txpool_content", json!([])).await?;
        senders.extend(pool["pending"].as_object().context("no pool")?.keys().cloned());
        for sender in senders {
            anvil.give_gas(sender.parse()?).await?;
        }
        for raw in others {
            anvil.rpc("eth_sendRawTransaction", json!([raw])).await?;
        }
        Ok(())
    }
}
