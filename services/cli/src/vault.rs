//! The bond vault, as those who found, govern and run a network reach it.

use std::path::PathBuf;

use alloy_primitives::Address;
use anyhow::{Context, Result, ensure};
use assize_court::genesis;
use assize_protocol::authorities::Authorities;
use assize_rails::{EvmNode, EvmSettings, RailsSettings, SignerSet, Vault};

use crate::files;

/// A node's URL may hold a secret, so it comes from a file.
#[derive(clap::Args)]
pub struct NodeArgs {
    /// The settings file that names a node of the vault's chain
    #[arg(long, env = "ASSIZE_RAILS", value_name = "FILE")]
    rails: PathBuf,
}

impl NodeArgs {
    pub fn of_chain(&self, chain_id: u64) -> Result<EvmSettings> {
        let RailsSettings { evm, .. } = files::read_toml(&self.rails)?;
        let found = evm.into_iter().find(|chain| chain.chain_id == chain_id);
        found.with_context(|| format!("{} names no node of chain {chain_id}", self.rails.display()))
    }
}

pub fn signers_of(authorities: &Authorities) -> Vec<Address> {
    authorities.vault_signers().iter().map(|signer| signer.0.into()).collect()
}

/// Checks that the contract holds the stated token, and that exactly these replicas sign for it.
pub async fn check(node: &EvmNode, stated: &genesis::Vault, authorities: &Authorities) -> Result<SignerSet> {
    let vault = Vault::new(node.clone(), stated.address.0.into());
    let token = vault.token().await.context("cannot read the vault's token")?;
    ensure!(
        token == Address::from(stated.token.0),
        "the vault holds the token {token}, not {}",
        stated.token
    );
    let mut set = vault.current_signers().await?;
    set.signers.sort();
    ensure!(
        set.signers == signers_of(authorities),
        "the vault's signers are {:?}, which are not the replicas' vault signers",
        set.signers
    );
    Ok(set)
}
