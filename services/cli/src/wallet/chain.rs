//! The rails of a settings file, and the wallets and addresses on each.

use std::{fmt, path::PathBuf};

use anyhow::{Context, Result, ensure};
use assize_exhibits::Currency;
use assize_protocol::keys::WalletSeed;
use assize_protocol::payment::{Address, EvmAddress, Rail};
use assize_rails::{
    EvmNode, EvmWallet, MoneroKeys, MoneroSettings, MoneroWallet, Rails, RailsSettings, Wallet,
};

use crate::files;

pub const GAS_DECIMALS: u8 = 18;

/// The flags of every command that opens a wallet.
#[derive(Debug, Clone, clap::Args)]
pub struct RailArgs {
    /// The nodes to use, as TOML
    #[arg(long, env = "ASSIZE_RAILS", value_name = "FILE")]
    pub rails: PathBuf,
    /// Only this rail: monero, usdc or usdc:<chain id>
    #[arg(long)]
    pub rail: Option<String>,
    /// Where a Monero wallet starts scanning when it is first opened. It sees no earlier funds
    #[arg(long, value_name = "BLOCK", default_value_t = 0)]
    pub restore_height: u64,
}

/// One rail, with the nodes that serve it.
pub enum Chain {
    Usdc { node: EvmNode, token: EvmAddress },
    Monero { settings: MoneroSettings, restore_height: u64 },
}

impl RailArgs {
    /// Every rail that the flags select, and at least one.
    pub fn chains(&self) -> Result<Vec<Chain>> {
        let settings: RailsSettings = files::read_toml(&self.rails)?;
        Rails::new(&settings).with_context(|| self.rails.display().to_string())?;
        let mut chains = Vec::new();
        for chain in &settings.evm {
            chains.push(Chain::Usdc { node: chain.node()?, token: chain.pinned_token()? });
        }
        let restore_height = self.restore_height;
        chains.extend(settings.monero.map(|settings| Chain::Monero { settings, restore_height }));
        ensure!(!chains.is_empty(), "{} sets no rail", self.rails.display());

        if let Some(wanted) = &self.rail {
            let (known, wanted) = (names(&chains), wanted.to_ascii_lowercase());
            chains.retain(|chain| format!("{chain}:").starts_with(&format!("{wanted}:")));
            ensure!(!chains.is_empty(), "{} has no rail {wanted}, only {known}", self.rails.display());
        }
        Ok(chains)
    }

    /// The one rail that the flags select. Money never moves on a guess.
    pub fn chain(&self) -> Result<Chain> {
        let mut chains = self.chains()?;
        ensure!(chains.len() == 1, "choose one of {} with --rail", names(&chains));
        Ok(chains.remove(0))
    }
}

fn names(chains: &[Chain]) -> String {
    chains.iter().map(Chain::to_string).collect::<Vec<_>>().join(", ")
}

impl Chain {
    pub fn rail(&self) -> Rail {
        match self {
            Self::Usdc { node, token } => Rail::Usdc { chain_id: node.chain_id(), token: *token },
            Self::Monero { .. } => Rail::Monero,
        }
    }

    pub fn wallet(&self, seed: &WalletSeed) -> Result<Wallet> {
        Ok(match self {
            Self::Usdc { node, .. } => Wallet::Evm(EvmWallet::new(node.clone(), &seed.evm())?),
            Self::Monero { settings, restore_height } => {
                let keys = MoneroKeys::from_seed(&seed.monero(), settings.network);
                Wallet::Monero(MoneroWallet::new(settings, keys, *restore_height)?)
            }
        })
    }

    pub fn symbol(&self) -> &'static str {
        Currency::of(&self.rail()).ticker()
    }

    /// A token is asked, since the settings may name any.
    pub async fn decimals(&self) -> Result<u8> {
        match self {
            Self::Usdc { node, token } => Ok(node.token_decimals(token.0.into()).await?),
            Self::Monero { .. } => Ok(Currency::Monero.decimals()),
        }
    }

    /// Reads a typed address, and refuses one at which funds would surely be lost.
    pub fn recipient(&self, text: &str) -> Result<Address> {
        let text = text.trim();
        // The wallet checks a Monero address, with its checksum and network, before it signs.
        let Self::Usdc { token, .. } = self else { return Ok(Address::Monero(text.into())) };
        let address: EvmAddress = text.parse().with_context(|| format!("{text} is not an EVM address"))?;
        ensure!(address.0 != [0; 20] && address != *token, "funds sent to {address} would be lost");
        Ok(Address::Evm(address))
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&rail_name(&self.rail()))
    }
}

/// As `--rail` takes it.
pub fn rail_name(rail: &Rail) -> String {
    match rail {
        Rail::Usdc { chain_id, .. } => format!("usdc:{chain_id}"),
        Rail::Monero => "monero".into(),
    }
}

/// Atomic units as a number of tokens.
pub fn tokens(units: u128, decimals: u8) -> Result<String> {
    Ok(assize_protocol::Amount::try_from(units)?.to_tokens(decimals))
}
