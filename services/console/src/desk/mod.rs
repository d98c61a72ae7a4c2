//! What one key can see and do. Signing happens here, so the key never reaches the court.

mod brief;
mod copies;
mod intents;
mod overview;
mod purchases;

use anyhow::{Context, Result};
use assize_client::Client;
use assize_protocol::Amount;
use assize_rails::{EvmWallet, Rails, Vault};
use assize_wire::{Keypair, PublicKey};

pub use brief::{Brief, Content, Paper, Promise, Stakes};
pub use copies::Copies;
pub use intents::{Intent, Prepared, Writing};
pub use overview::Overview;
pub use purchases::{Bought, Daemon};

pub struct Desk {
    pub client: Client,
    pub key: Keypair,
    /// The member or party that the key acts for: itself, unless it is a voting key.
    pub account: PublicKey,
    /// The user's own chain nodes, to check payments with.
    pub rails: Option<Rails>,
    /// On the vault's chain, to deposit from and to pay gas.
    pub wallet: Option<EvmWallet>,
    /// Where the user's purchases are kept.
    pub daemon: Option<Daemon>,
    pub copies: Copies,
}

/// An amount of the vault's token, such as "10,000 tokens".
pub fn tokens(client: &Client, amount: Amount) -> String {
    let plain = amount.to_tokens(client.genesis().charter.vault.decimals);
    let whole = plain.find('.').unwrap_or(plain.len());
    let starts_group = |place: usize| place > 0 && place < whole && (whole - place).is_multiple_of(3);
    plain
        .char_indices()
        .flat_map(|(place, digit)| starts_group(place).then_some(',').into_iter().chain([digit]))
        .chain(" tokens".chars())
        .collect()
}

impl Desk {
    pub fn tokens(&self, amount: Amount) -> String {
        tokens(&self.client, amount)
    }

    /// Reads a number of tokens as a person types it.
    pub fn amount(&self, tokens: &str) -> Result<Amount> {
        Amount::from_tokens(tokens, self.client.genesis().charter.vault.decimals)
            .with_context(|| format!("{tokens:?} is not a number of tokens, such as 10000 or 12.5"))
    }

    fn vault(&self) -> Result<(Vault, &EvmWallet)> {
        let wallet =
            self.wallet.as_ref().context("this needs a node of the vault's chain: give one with --rails")?;
        Ok((Vault::new(wallet.node().clone(), self.client.genesis().charter.vault.address.0.into()), wallet))
    }
}
