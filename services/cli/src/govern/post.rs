//! Makes a handover's change of signers on chain.

use anyhow::{Context, Result, bail, ensure};
use assize_court::command::{Action, Command};
use assize_rails::{EvmWallet, Vault};
use assize_wire::{Signed, Wire};
use serde_json::{Value, json};

use super::paper::next_vault_generation;
use crate::connect::CourtArgs;
use crate::key::KeyArgs;
use crate::terminal::Consent;
use crate::vault::{self, NodeArgs};

#[derive(clap::Args)]
pub struct Post {
    /// The handover's entry in the log, as `submit` printed it
    #[arg(long, value_name = "INDEX")]
    entry: u64,
    #[command(flatten)]
    court: CourtArgs,
    #[command(flatten)]
    node: NodeArgs,
    #[command(flatten)]
    payer: KeyArgs,
    #[command(flatten)]
    consent: Consent,
}

impl Post {
    /// The change comes from the cosigned log and never from a file: a vault that changed hands before
    /// the log took the handover would refuse the roots of the replicas in office.
    pub async fn run(self) -> Result<Value> {
        let client = self.court.connect().await?;
        let (inclusion, overlay) = client.cosigned_entry(self.entry).await?;
        let entry = inclusion.verify(&overlay.body().checkpoint).context("the entry is not in the log")?;
        let command = Signed::<Command>::decode(&entry.command).ok();
        let Some(Action::HandOver(signed)) = command.as_ref().map(|command| &command.body().action) else {
            bail!("entry {} is not a handover", self.entry);
        };
        let (handover, lineage) = (signed.body(), client.lineage());
        ensure!(handover.generation > lineage.generation(), "this handover is in effect already");

        let stated = client.genesis().charter.vault;
        let node = self.node.of_chain(stated.chain_id)?.node()?;
        let contract = Vault::new(node.clone(), stated.address.0.into());
        let (generation, signers) =
            (next_vault_generation(&lineage), vault::signers_of(&handover.authorities));
        ensure!(
            contract.current_signers().await?.generation < generation,
            "the vault's signers have changed already: the handover takes effect when that is final"
        );
        let wallet = EvmWallet::new(node, &self.payer.unlock()?.funding_wallet().evm())?;
        self.consent.confirm(format_args!(
            "Make {signers:?} the signers of the vault {}. {} pays the gas.",
            stated.address,
            wallet.address()
        ))?;
        let signatures: Vec<_> = handover.vault_signatures.iter().map(|bytes| &bytes.0).collect();
        let mined = contract.change_signers(&wallet, generation, &signers, &signatures).await?;
        Ok(json!({ "transaction": mined.transaction.to_string(), "vault_generation": generation }))
    }
}
