//! A Monero chain in regtest mode, and wallet servers on it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use assize_rails::{MoneroNetwork, MoneroSettings};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::process::{Launch, Process, free_port};

/// How deep an ordinary output must be before it can be spent.
pub const UNLOCK_BLOCKS: u64 = 10;
/// Mined coins unlock after 60 blocks, and a transfer needs 15 more unlocked outputs as decoys.
const BLOCKS_BEFORE_SPENDING: u64 = 80;
const RELAY_POLLS: usize = 150;
const TIMEOUT: Duration = Duration::from_secs(180);

const SHARED_FLAGS: [&str; 4] =
    ["--rpc-bind-ip=127.0.0.1", "--rpc-ssl=disabled", "--non-interactive", "--max-concurrency=1"];
const DAEMON_FLAGS: [&str; 10] = [
    "--regtest",
    "--offline",
    "--fixed-difficulty=1",
    "--keep-fakechain",
    "--p2p-bind-ip=127.0.0.1",
    "--no-igd",
    "--no-zmq",
    "--disable-dns-checkpoints",
    "--check-updates=disabled",
    "--disable-rpc-ban",
];
const WALLET_FLAGS: [&str; 3] = ["--trusted-daemon", "--daemon-ssl=disabled", "--no-dns"];

/// `monerod`, with a miner's wallet that can fund others. Addresses have mainnet form.
pub struct Monero {
    miner: MoneroWalletRpc,
    miner_address: String,
    daemon: Server,
}

impl Monero {
    /// Returns once the miner has coins to spend, which takes some seconds of mining.
    pub async fn start() -> Result<Self> {
        let p2p_port = free_port()?;
        let daemon = Server::start("monerod", |launch, folder| {
            let launch = launch.args(DAEMON_FLAGS).arg(format!("--p2p-bind-port={p2p_port}"));
            launch.arg("--data-dir").arg(folder.join("data"))
        })
        .await?;
        let miner = MoneroWalletRpc::start(&daemon.endpoint.url, None).await?;
        let miner_address = miner.create_wallet("miner").await?;
        let monero = Self { miner, miner_address, daemon };
        monero.mine(BLOCKS_BEFORE_SPENDING).await?;
        Ok(monero)
    }

    pub fn url(&self) -> &str {
        &self.daemon.endpoint.url
    }

    /// Starts a wallet server with no wallet open. It holds one at a time, so each party needs its own.
    pub async fn start_wallet_rpc(&self) -> Result<MoneroWalletRpc> {
        MoneroWalletRpc::start(self.url(), None).await
    }

    /// For the party whose server is `wallet`, at the least depth that is allowed.
    pub fn settings(&self, wallet: &MoneroWalletRpc) -> Result<MoneroSettings> {
        let settings =
            MoneroSettings::new(self.url().parse()?, wallet.url().parse()?, MoneroNetwork::Regtest);
        Ok(MoneroSettings { confirmations: UNLOCK_BLOCKS, ..settings })
    }

    /// Buries each transaction that reaches the pool, until `work` ends.
    pub async fn mine_during<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mining = async {
            loop {
                if self.rpc("get_info", json!({})).await?["tx_pool_size"] != 0 {
                    self.mine(UNLOCK_BLOCKS).await?;
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            done = work => done,
            failed = mining => failed,
        }
    }

    pub fn miner(&self) -> &MoneroWalletRpc {
        &self.miner
    }

    pub async fn mine(&self, blocks: u64) -> Result<()> {
        self.mine_to(&self.miner_address, blocks).await
    }

    pub async fn mine_to(&self, address: &str, blocks: u64) -> Result<()> {
        // The daemon accepts a transaction a moment before it marks it as relayed, and mines it only
        // after that. Without this wait, the first block can miss it and leave it one block too shallow.
        for _ in 0..RELAY_POLLS {
            let pool = self.daemon.endpoint.post("get_transaction_pool", json!({})).await?;
            if pool["transactions"].as_array().into_iter().flatten().all(|waiting| waiting["relayed"] == true)
            {
                break;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        self.rpc("generateblocks", json!({ "wallet_address": address, "amount_of_blocks": blocks }))
            .await
            .map(drop)
    }

    /// Sends one output for each amount (15 at most), and mines until they can be spent.
    /// A payment locks its change for 10 blocks, so a wallet needs an output for each payment in a row.
    pub async fn fund(&self, address: &str, amounts: &[u64]) -> Result<()> {
        let outputs: Vec<_> =
            amounts.iter().map(|amount| json!({ "address": address, "amount": amount })).collect();
        self.miner.rpc("refresh", json!({})).await?;
        self.miner.rpc("transfer", json!({ "destinations": outputs })).await?;
        self.mine(UNLOCK_BLOCKS).await
    }

    /// Takes the newest blocks off the chain. Their transactions go back to the pool.
    pub async fn pop_blocks(&self, blocks: u64) -> Result<()> {
        let reply = self.daemon.endpoint.post("pop_blocks", json!({ "nblocks": blocks })).await?;
        ensure!(reply["status"] == "OK", "pop_blocks failed: {reply}");
        Ok(())
    }

    pub async fn flush_pool(&self) -> Result<()> {
        self.rpc("flush_txpool", json!({})).await.map(drop)
    }

    pub async fn rpc(&self, method: &str, params: Value) -> Result<Value> {
        self.daemon.endpoint.rpc(method, params).await
    }

    /// `kill -9` on the daemon. The wallet servers stay up.
    pub fn kill(&mut self) -> Result<()> {
        self.daemon.process.kill()
    }

    /// Starts the daemon again on the same port and chain.
    pub async fn restart(&mut self) -> Result<()> {
        self.daemon.process.restart()?;
        self.daemon.wait_until_ready().await
    }
}

/// One `monero-wallet-rpc` process.
pub struct MoneroWalletRpc(Server);

impl MoneroWalletRpc {
    /// `login` is `user:password`. Without one, the server asks for none.
    pub async fn start(daemon_url: &str, login: Option<&str>) -> Result<Self> {
        let mut flags = vec![format!("--daemon-address={daemon_url}")];
        flags.push(login.map_or("--disable-rpc-login".into(), |login| format!("--rpc-login={login}")));
        // Later releases check the daemon's fork heights, which differ in regtest. 0.18.0 lacks the flag.
        let mismatch = "--allow-mismatched-daemon-version";
        if help_text("monero-wallet-rpc").await?.contains(mismatch) {
            flags.push(mismatch.into());
        }
        let server = Server::start("monero-wallet-rpc", |launch, folder| {
            let launch = launch.args(WALLET_FLAGS).args(flags).arg("--wallet-dir").arg(folder);
            launch.arg("--shared-ringdb-dir").arg(folder.join("rings"))
        });
        Ok(Self(server.await?))
    }

    pub fn url(&self) -> &str {
        &self.0.endpoint.url
    }

    /// Creates and opens a wallet with fresh keys, and returns its address.
    pub async fn create_wallet(&self, name: &str) -> Result<String> {
        self.rpc("create_wallet", json!({ "filename": name, "language": "English" })).await?;
        let reply = self.rpc("get_address", json!({ "account_index": 0 })).await?;
        Ok(reply["address"].as_str().context("get_address returned no address")?.to_owned())
    }

    pub async fn rpc(&self, method: &str, params: Value) -> Result<Value> {
        self.0.endpoint.rpc(method, params).await
    }

    /// `kill -9`, then a new server on the same port and wallet files, with no wallet open.
    pub async fn restart(&mut self) -> Result<()> {
        self.0.process.restart()?;
        self.0.wait_until_ready().await
    }
}

async fn help_text(program: &str) -> Result<String> {
    let program = crate::process::find_program(Path::new(program))?;
    let output = tokio::process::Command::new(program).arg("--help").kill_on_drop(true).output().await?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// What the daemon and the wallet server have in common.
struct Server {
    process: Process,
    endpoint: Endpoint,
    _folder: TempDir,
}

impl Server {
    async fn start(program: &str, configure: impl FnOnce(Launch, &Path) -> Launch) -> Result<Self> {
        let folder = TempDir::with_prefix("assize-monero-")?;
        let port = free_port()?;
        let launch = Launch::new(program, folder.path().join("output.log"))
            .args(SHARED_FLAGS)
            .arg(format!("--rpc-bind-port={port}"))
            .arg("--log-file")
            .arg(folder.path().join("monero.log"));
        let process = configure(launch, folder.path()).spawn()?;
        let http = reqwest::Client::builder().no_proxy().timeout(TIMEOUT).build()?;
        let endpoint = Endpoint { http, url: format!("http://127.0.0.1:{port}") };
        let mut server = Self { process, endpoint, _folder: folder };
        server.wait_until_ready().await?;
        Ok(server)
    }

    /// Any answer will do, even a demand for a login.
    async fn wait_until_ready(&mut self) -> Result<()> {
        let Endpoint { http, url } = &self.endpoint;
        self.process.wait_until_ready(|| async { Ok(http.get(url).send().await?) }).await.map(drop)
    }
}

struct Endpoint {
    http: reqwest::Client,
    url: String,
}

impl Endpoint {
    async fn post(&self, path: &str, body: Value) -> Result<Value> {
        let response = self.http.post(format!("{}/{path}", self.url)).json(&body).send().await?;
        Ok(response.error_for_status()?.json().await?)
    }

    async fn rpc(&self, method: &str, params: Value) -> Result<Value> {
        let request = json!({ "jsonrpc": "2.0", "id": 0, "method": method, "params": params });
        let mut reply =
            self.post("json_rpc", request).await.with_context(|| format!("{method} got no answer"))?;
        if let Some(error) = reply.get("error") {
            bail!("{method} failed: {error}");
        }
        Ok(reply["result"].take())
    }
}
