//! A local EVM chain.

use std::time::Duration;

use alloy::network::TransactionBuilder;
use alloy::primitives::{Address, U256};
use alloy::providers::{Provider, RootProvider};
use alloy::rpc::client::ClientBuilder;
use alloy::rpc::types::{TransactionReceipt, TransactionRequest};
use anyhow::{Context, Result, ensure};
use assize_contracts::{BondVault, DevToken, DevWallet};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Mutex;

use crate::process::{Launch, Process, free_port};

const TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const HUNDRED_ETHER: u128 = 100 * 10u128.pow(18);

#[derive(Clone, Debug)]
pub struct AnvilOptions {
    pub chain_id: u64,
    /// With `None`, each transaction is mined at once, and no block is mined otherwise.
    pub block_time: Option<Duration>,
    /// `safe` is this many blocks behind `latest`, and `finalized` twice as many.
    pub slots_per_epoch: u64,
}

impl Default for AnvilOptions {
    fn default() -> Self {
        Self { chain_id: 31337, block_time: None, slots_per_epoch: 1 }
    }
}

impl AnvilOptions {
    /// A chain that moves by itself and finalises in under a second.
    pub fn ticking() -> Self {
        Self { block_time: Some(Duration::from_millis(200)), ..Self::default() }
    }
}

pub struct Anvil {
    process: Process,
    url: String,
    options: AnvilOptions,
    provider: RootProvider,
    /// The unlocked account that pays for the helpers. The lock keeps its nonces apart.
    operator: Mutex<Address>,
    _folder: TempDir,
}

impl Anvil {
    pub async fn start(options: AnvilOptions) -> Result<Self> {
        Self::start_with_flags(options, &[]).await
    }

    /// Passes `flags` to anvil as they are.
    pub async fn start_with_flags(options: AnvilOptions, flags: &[&str]) -> Result<Self> {
        let folder = TempDir::with_prefix("assize-anvil-")?;
        let port = free_port()?;
        let block_time = options.block_time.map(|time| format!("--block-time={}", time.as_secs_f64()));
        let mut process = Launch::new("anvil", folder.path().join("log"))
            .args(["--quiet", "--host=127.0.0.1", "--accounts=1", &format!("--port={port}")])
            .arg(format!("--chain-id={}", options.chain_id))
            .arg(format!("--slots-in-an-epoch={}", options.slots_per_epoch))
            .args(block_time)
            .args(flags)
            .arg("--cache-path")
            .arg(folder.path().join("states"))
            .spawn()?;

        let url = format!("http://127.0.0.1:{port}");
        let http = reqwest::Client::builder().no_proxy().timeout(TIMEOUT).build()?;
        let provider = RootProvider::new(ClientBuilder::default().http_with_client(http, url.parse()?));
        let accounts = process.wait_until_ready(|| async { Ok(provider.get_accounts().await?) }).await?;
        let operator = Mutex::new(*accounts.first().context("anvil has no unlocked account")?);
        Ok(Self { process, url, options, provider, operator, _folder: folder })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn chain_id(&self) -> u64 {
        self.options.chain_id
    }

    pub fn provider(&self) -> &RootProvider {
        &self.provider
    }

    /// Pause it for an outage. The chain lives in memory, so a restart begins a new one.
    pub fn process(&mut self) -> &mut Process {
        &mut self.process
    }

    pub async fn deploy_token(&self) -> Result<Address> {
        self.deploy(DevToken::deploy_builder(&self.provider).into_transaction_request()).await
    }

    pub async fn deploy_vault(&self, token: Address, signers: &[Address]) -> Result<Address> {
        let deployment = BondVault::deploy_builder(&self.provider, token, signers.to_vec());
        self.deploy(deployment.into_transaction_request()).await
    }

    /// Deploys a contract wallet that batches calls and answers ERC-1271 for `owner`.
    pub async fn deploy_wallet(&self, owner: Address) -> Result<Address> {
        self.deploy(DevWallet::deploy_builder(&self.provider, owner).into_transaction_request()).await
    }

    /// Sets the address's balance to 100 ether.
    pub async fn give_gas(&self, address: Address) -> Result<()> {
        self.rpc("anvil_setBalance", json!([address, U256::from(HUNDRED_ETHER)])).await.map(drop)
    }

    pub async fn mint(&self, token: Address, to: Address, amount: u128) -> Result<()> {
        let token = DevToken::new(token, &self.provider);
        self.send(token.mint(to, U256::from(amount)).into_transaction_request()).await.map(drop)
    }

    pub async fn mine(&self, blocks: u64) -> Result<()> {
        self.rpc("anvil_mine", json!([blocks])).await.map(drop)
    }

    /// Mines just enough blocks to finalise the newest one.
    pub async fn finalize(&self) -> Result<()> {
        self.mine(2 * self.options.slots_per_epoch).await
    }

    pub async fn rpc(&self, method: &'static str, params: Value) -> Result<Value> {
        self.provider
            .raw_request(method.into(), params)
            .await
            .with_context(|| format!("anvil refused {method}"))
    }

    /// Sends a transaction from anvil's own account, and waits for it to succeed.
    pub async fn send(&self, transaction: TransactionRequest) -> Result<TransactionReceipt> {
        let hash = {
            let operator = self.operator.lock().await;
            *self.provider.send_transaction(transaction.with_from(*operator)).await?.tx_hash()
        };
        let mined = async {
            loop {
                if let Some(receipt) = self.provider.get_transaction_receipt(hash).await? {
                    ensure!(receipt.status(), "transaction {hash} reverted");
                    return Ok(receipt);
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        tokio::time::timeout(TIMEOUT, mined).await.with_context(|| format!("anvil did not mine {hash}"))?
    }

    async fn deploy(&self, transaction: TransactionRequest) -> Result<Address> {
        self.send(transaction).await?.contract_address.context("the deployment created no contract")
    }
}
