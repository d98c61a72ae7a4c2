//! Checking what the log says about deposits and beacons against the auditor's own chain nodes.

use anyhow::{Context, Result, ensure};
use assize_audit::ChainClaims;
use assize_court::genesis::Charter;
use assize_protocol::Amount;
use assize_rails::{EvmNode, NodeUrl, Vault};
use serde_json::Value;

use super::fault;

#[derive(clap::Args)]
pub struct ChainArgs {
    /// A node of the vault's chain, to check every credited deposit against
    #[arg(long, env = "ASSIZE_VAULT_NODE", value_name = "URL", hide_env_values = true)]
    vault_node: Option<NodeUrl>,
    /// A node of the beacon's chain, to check every beacon against [default: the vault's, if it is the same chain]
    #[arg(long, env = "ASSIZE_BEACON_NODE", value_name = "URL", hide_env_values = true)]
    beacon_node: Option<NodeUrl>,
}

pub struct ChainCheck<'a> {
    nodes: &'a ChainArgs,
    deposits: u64,
    beacons: usize,
}

impl<'a> ChainCheck<'a> {
    pub fn new(nodes: &'a ChainArgs) -> Self {
        Self { nodes, deposits: 0, beacons: 0 }
    }

    /// Gives how many deposits and beacons have been checked so far, or null where there is no node.
    pub async fn check(&mut self, charter: &Charter, claims: &ChainClaims) -> Result<(Value, Value)> {
        let ChainArgs { vault_node, beacon_node } = self.nodes;
        if let Some(url) = vault_node {
            self.check_deposits(
                &Vault::new(EvmNode::new(url, charter.vault.chain_id)?, charter.vault.address.0.into()),
                claims,
            )
            .await?;
        }
        let beacon_node = beacon_node
            .as_ref()
            .or(vault_node.as_ref().filter(|_| charter.beacon_chain_id == charter.vault.chain_id));
        if let Some(url) = beacon_node {
            let node = EvmNode::new(url, charter.beacon_chain_id)?;
            for (index, time, randao) in &claims.beacons {
                let beacon =
                    node.final_beacon(*time).await?.context("the beacon's node is behind the log")?;
                ensure!(
                    beacon.prev_randao == randao.0,
                    fault(format!("entry {index} fails: its beacon is not that of block {}", beacon.number))
                );
                self.beacons += 1;
            }
        }
        Ok((vault_node.as_ref().map(|_| self.deposits).into(), beacon_node.map(|_| self.beacons).into()))
    }

    async fn check_deposits(&mut self, vault: &Vault, claims: &ChainClaims) -> Result<()> {
        let mut credits = claims.deposits.iter();
        while self.deposits < claims.deposits_seen {
            let page =
                vault.final_deposits(self.deposits, (claims.deposits_seen - self.deposits) as usize).await?;
            ensure!(
                !page.is_empty(),
                fault(format!(
                    "the log credits deposit {}, which this node does not show as final",
                    self.deposits
                ))
            );
            self.deposits += page.len() as u64;
            for deposit in page
                .iter()
                .filter(|deposit| Amount::try_from(deposit.amount).is_ok_and(|amount| amount > Amount::ZERO))
            {
                let (index, account, amount) = credits
                    .next()
                    .ok_or_else(|| fault(format!("the log passes over deposit {}", deposit.id)))?;
                let agrees = (account.0, amount.units()) == (deposit.account, deposit.amount);
                ensure!(
                    agrees,
                    fault(format!(
                        "entry {index} fails: it credits deposit {} otherwise than the vault has it",
                        deposit.id
                    ))
                );
            }
        }
        credits.next().map_or(Ok(()), |(index, ..)| {
            Err(fault(format!("entry {index} fails: the vault has no such deposit")))
        })
    }
}
