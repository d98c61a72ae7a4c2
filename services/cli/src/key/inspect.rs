//! The public side of a seed.

use anyhow::Result;
use assize_court::secrets::{CourtSecrets, ReplicaSecrets};
use assize_protocol::keys::{PrincipalSeed, WalletSeed};
use assize_rails::{EvmWallet, MoneroKeys, MoneroNetwork};
use serde::{Deserialize, de::IntoDeserializer};
use serde_json::{Value, json};

use super::KeyArgs;
use crate::terminal;

#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    key: KeyArgs,
    /// How many agents to list, from agent 0
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u32).range(..=10_000))]
    agents: u32,
    /// Also show the keys with which this seed runs a server
    #[arg(long)]
    role: Vec<Role>,
    /// The network whose form Monero addresses take: mainnet, stagenet, testnet or regtest
    #[arg(long, value_name = "NAME", default_value = "mainnet", value_parser = monero_network)]
    monero_network: MoneroNetwork,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Role {
    Court,
    Replica,
}

impl Inspect {
    pub fn run(&self) -> Result<()> {
        let seed = self.key.unlock()?;
        let agents: Result<Vec<_>> = (0..self.agents).map(|index| self.agent(&seed, index)).collect();
        let mut report = json!({
            "account": seed.account().public(),
            "pseudonym": seed.pseudonym().public(),
            "funding_wallet": self.addresses(&seed.funding_wallet())?,
            "mint_fee_wallet": self.addresses(&seed.mint_fee_wallet())?,
            "agents": agents?,
        });
        for role in &self.role {
            match role {
                Role::Court => {
                    let keys = CourtSecrets::from_seed(&seed.0).public();
                    report["court"] = json!({ "key": keys.key, "vrf_key": hex::encode(keys.vrf_key) });
                }
                Role::Replica => {
                    let keys = ReplicaSecrets::from_seed(&seed.0);
                    report["replica"] = json!({
                        "key": keys.key.public(),
                        "share_key": hex::encode(keys.shares.public()),
                        "vault_signer": keys.vault.address(),
                    });
                }
            }
        }
        Ok(terminal::print_report(&report, self.json)?)
    }

    fn agent(&self, seed: &PrincipalSeed, index: u32) -> Result<Value> {
        let agent = seed.agent(index);
        let wallet = self.addresses(&agent.service_wallet())?;
        Ok(json!({ "key": agent.key().public(), "service_wallet": wallet }))
    }

    fn addresses(&self, wallet: &WalletSeed) -> Result<Value> {
        Ok(json!({
            "evm": EvmWallet::address_of(&wallet.evm())?,
            "monero": MoneroKeys::from_seed(&wallet.monero(), self.monero_network).address().to_string(),
        }))
    }
}

fn monero_network(name: &str) -> Result<MoneroNetwork, serde::de::value::Error> {
    MoneroNetwork::deserialize(name.into_deserializer())
}
