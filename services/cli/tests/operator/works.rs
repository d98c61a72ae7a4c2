//! A running mint: the real program, on a real PostgreSQL.

use std::{path::Path, sync::LazyLock, time::Duration};

use anyhow::Result;
use assize_credential::{Fee, MintInfo, MintSecret};
use assize_devnet::{AnvilOptions, Launch, Postgres, Process, free_port};
use assize_mint::operator::{CredentialOrder, MintClient};
use assize_protocol::Amount;
use assize_protocol::payment::{Address, EvmAddress};
use assize_rails::Wallet;
use assize_wire::Keypair;
use serde_json::{Value, json};

use crate::desk::{ASSIZE, Desk};
use crate::usdc::{NETWORK, Usdc, seed};

pub const FEE: u64 = 5_000_000;
pub const TILL: EvmAddress = EvmAddress([0xfe; 20]);

static SECRET: LazyLock<MintSecret> = LazyLock::new(|| assize_mint::server::generate_key().unwrap());
static PSEUDONYM: LazyLock<Keypair> = LazyLock::new(|| seed().pseudonym());

pub struct Works {
    pub info: MintInfo,
    pub process: Process,
    pub client: MintClient,
    pub postgres: Postgres,
    config: Value,
}

impl Works {
    /// With the operator's funded mint-fee wallet.
    pub async fn on_usdc(options: AnvilOptions) -> Result<(Usdc, Self, Wallet)> {
        let chain = Usdc::start(options).await?;
        let wallet = chain.funded(&seed().mint_fee_wallet()).await?;
        let fee = Fee { rail: chain.rail(), amount: Amount::new(FEE), address: Address::Evm(TILL) };
        let works = Self::start(&chain.desk, fee, &chain.desk.read("rails")).await?;
        Ok((chain, works, wallet))
    }

    pub async fn start(desk: &Desk, fee: Fee, rails: &str) -> Result<Self> {
        let postgres = Postgres::start().await?;
        desk.write("mint.key", SECRET.to_pem().as_str());
        let config = json!({
            "network": NETWORK,
            "database_url": postgres.create_database("mint").await?,
            "key": { "file": "mint.key" },
            "fees": [fee],
            "rails": toml::from_str::<Value>(rails)?,
        });
        let (process, client, url) = serve(desk, config.clone()).await?;
        let info = MintInfo { key: SECRET.public().into(), url: url.as_str().into(), fees: vec![fee] };
        Ok(Self { info, process, client, postgres, config })
    }

    /// Another process on the same database.
    pub async fn twin(&self, desk: &Desk) -> Result<(Process, MintClient)> {
        serve(desk, self.config.clone()).await.map(|(process, client, _)| (process, client))
    }

    pub async fn restart(&mut self) -> Result<()> {
        self.process.restart()?;
        self.process.wait_until_ready(|| async { Ok(self.client.terms().await?) }).await.map(drop)
    }

    pub fn order<'a>(&'a self, wallet: &'a Wallet, progress_file: &'a Path) -> CredentialOrder<'a> {
        CredentialOrder {
            network: NETWORK,
            mint: &self.info,
            pseudonym: &PSEUDONYM,
            agent: seed().agent(0).key().public(),
            epoch: 3,
            rail: self.info.fees[0].rail,
            wallet,
            progress_file,
            patience: Duration::from_secs(60),
        }
    }

    pub async fn signatures(&self) -> Result<u32> {
        Ok(self.postgres.query("mint", "SELECT count(*) FROM mint_submissions").await?.trim().parse()?)
    }
}

async fn serve(desk: &Desk, mut config: Value) -> Result<(Process, MintClient, String)> {
    let listen = format!("127.0.0.1:{}", free_port()?);
    config["listen"] = listen.as_str().into();
    desk.write(&listen, toml::to_string(&config)?);
    let launch = Launch::new(ASSIZE, desk.path("mint.log")).args(["mint", "serve", "--config"]);
    let mut process = launch.arg(desk.path(&listen)).spawn()?;
    let url = format!("http://{listen}");
    let client = MintClient::new(&url)?;
    process.wait_until_ready(|| async { Ok(client.terms().await?) }).await?;
    Ok((process, client, url))
}
