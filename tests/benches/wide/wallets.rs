//! The commands of `assize wallet` that move funds or disclose them.

use std::fs::File;
use std::process::Stdio;

use age::secrecy::ExposeSecret;
use anyhow::{Result, ensure};
use assize_devnet::monero::UNLOCK_BLOCKS;
use assize_devnet::{Monero, Person};
use assize_protocol::Amount;
use assize_rails::{MoneroKeys, MoneroNetwork, RailsSettings};
use assize_wire::Hash;

use crate::Bench;
use crate::api::PAYEE;

const XMR: u64 = 10u64.pow(12);
const ON_MONERO: &str = " --rails monero.toml";

impl Bench {
    /// The wallet that is disclosed has had `transfers` payments.
    pub async fn wallets(&self, transfers: u64) -> Result<()> {
        let (network, owner) = (&self.scene.network, &self.scene.network.cast.person("operator", 2));
        let agent = owner.seed.agent(0);
        network.funded_wallet(&owner.seed.funding_wallet(), Amount::new(100_000_000)).await?;
        for _ in 0..transfers {
            network.funded_wallet(&agent.service_wallet(), Amount::new(1)).await?;
        }
        let send = "--from funding --to agent:0 --amount 1 --yes";
        self.run(owner, "wallet send", send).await?;
        let pay = format!("--agent 0 --to {PAYEE} --amount 1 --purchase {} --yes", Hash::ZERO);
        self.run(owner, "wallet pay", &pay).await?;

        // A transfer whose report cannot be printed is left unfinished.
        let mut interrupted = self.command(owner, &format!("wallet send {send}"))?;
        interrupted.stdout(File::options().write(true).open("/dev/full")?).stderr(Stdio::null());
        ensure!(!interrupted.status().await?.success(), "the transfer was not interrupted");
        self.run(owner, "wallet resume", "").await?;

        network.anvil.finalize().await?;
        self.disclose(owner, "").await
    }

    /// The wallet that spends has had `payments` payments, of 15 outputs each.
    pub async fn monero_wallets(&self, payments: u64) -> Result<()> {
        let (chain, owner) = (Monero::start().await?, &self.scene.network.cast.person("operator", 3));
        let server = chain.start_wallet_rpc().await?;
        let rails = RailsSettings { evm: Vec::new(), monero: Some(chain.settings(&server)?) };
        self.write("monero.toml", toml::to_string(&rails)?)?;
        let funding = MoneroKeys::from_seed(&owner.seed.funding_wallet().monero(), MoneroNetwork::Regtest);
        for _ in 0..payments {
            chain.fund(&funding.address().to_string(), &[XMR / 10; 15]).await?;
        }
        let pay = format!("--agent 0 --to {} --amount 0.1 --yes", funding.address());
        for (name, arguments) in
            [("show", "funding"), ("send", "--from funding --to agent:0 --amount 0.5 --yes"), ("pay", &pay)]
        {
            self.run(owner, &format!("wallet {name}{ON_MONERO}"), arguments).await?;
            chain.mine(UNLOCK_BLOCKS).await?;
        }
        self.disclose(owner, ON_MONERO).await
    }

    async fn disclose(&self, owner: &Person, rail: &str) -> Result<()> {
        let (verifier, agent) = (age::pq::Identity::generate(), owner.seed.agent(0).key().public());
        self.write("verifier", verifier.to_string().expose_secret())?;
        let disclose = format!("agent:0 --verifier {} --out {agent}.revenue --yes", verifier.to_public());
        self.run(owner, &format!("wallet disclose{rail}"), &disclose).await?;
        let check = format!("{agent}.revenue --identity verifier --subject {agent}");
        self.run(owner, &format!("wallet check{rail}"), &check).await.map(drop)
    }
}
