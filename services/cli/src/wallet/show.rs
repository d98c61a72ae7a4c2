//! Addresses and balances.

use anyhow::{Context, Result};
use assize_rails::Wallet;
use serde_json::{Value, json};

use super::chain::{GAS_DECIMALS, tokens};
use super::{Chain, RailArgs, WalletName};
use crate::{key::KeyArgs, terminal};

#[derive(clap::Args)]
pub struct Show {
    /// funding, mint-fee or agent:<index>
    #[arg(value_name = "WALLET", default_values = ["funding", "mint-fee", "agent:0"])]
    wallets: Vec<WalletName>,
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    rails: RailArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Show {
    pub async fn run(self) -> Result<()> {
        let (chains, seed) = (self.rails.chains()?, self.key.unlock()?);
        let mut report = json!({});
        for name in &self.wallets {
            for chain in &chains {
                let funds = funds(chain, &chain.wallet(&name.of(&seed))?).await;
                report[name.to_string()][chain.to_string()] =
                    funds.with_context(|| format!("{name} on {chain}"))?;
            }
        }
        Ok(terminal::print_report(&report, self.json)?)
    }
}

async fn funds(chain: &Chain, wallet: &Wallet) -> Result<Value> {
    let (balance, decimals) = (wallet.balance(&chain.rail()).await?, chain.decimals().await?);
    let mut funds = json!({
        "address": wallet.address().to_string(),
        "balance": tokens(balance.total, decimals)?,
        "spendable": tokens(balance.spendable, decimals)?,
    });
    if let Wallet::Evm(wallet) = wallet {
        funds["gas"] = tokens(wallet.node().gas_balance(wallet.address()).await?, GAS_DECIMALS)?.into();
    }
    Ok(funds)
}
