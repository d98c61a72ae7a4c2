//! The owner's side of a disclosure.

use std::{path::PathBuf, slice, time::SystemTime};

use alloy_primitives::eip191_hash_message;
use anyhow::{Context, Result, bail};
use assize_protocol::keys::WalletSeed;
use assize_protocol::payment::EvmAddress;
use assize_rails::{EvmWallet, MoneroKeys, MoneroWallet};
use assize_wire::{Bytes, Hash};
use serde_json::json;
use zeroize::Zeroizing;

use super::disclosure::{Disclosure, Spend, Statement, Subject, View};
use super::{Chain, RailArgs, WalletName};
use crate::connect::NetworkArg;
use crate::files;
use crate::key::{KeyArgs, Lock};
use crate::terminal::{self, Consent};

#[derive(clap::Args)]
pub struct Disclose {
    /// agent:<index>, or mint-fee for the network's auditor
    wallet: WalletName,
    /// The verifier's age recipient
    #[arg(long, value_name = "RECIPIENT")]
    verifier: String,
    #[command(flatten)]
    pinned: NetworkArg,
    /// The file to create. It must not exist
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    rails: RailArgs,
    #[command(flatten)]
    consent: Consent,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Disclose {
    pub async fn run(self) -> Result<()> {
        files::ensure_absent(&self.out)?;
        let lock = Lock::to_recipients(slice::from_ref(&self.verifier), &[])?;
        let (chains, seed, name) = (self.rails.chains()?, self.key.unlock()?, self.wallet);
        let (subject, signer) = match name {
            WalletName::Agent(index) => {
                (Subject::Agent(seed.agent(index).key().public()), seed.agent(index).key())
            }
            WalletName::MintFee => (Subject::MintFee(seed.pseudonym().public()), seed.pseudonym()),
            WalletName::Funding => bail!("the funding wallet links all the others, and is never disclosed"),
        };
        let verifier = self.verifier.trim();
        self.consent.confirm(format_args!(
            "Let {verifier} see all that {name} has received or will receive. This cannot be taken back."
        ))?;

        let time = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let statement = Statement { network: self.pinned.network, subject, verifier: verifier.into(), time };
        let mut views = Vec::new();
        for chain in &chains {
            let view = view(chain, &name.of(&seed), &statement.digest()).await;
            views.push(view.with_context(|| format!("{name} on {chain}"))?);
        }
        let signed = Zeroizing::new(Bytes::of(&signer.sign(Disclosure { statement, views })).0);
        lock.create(&self.out, &Zeroizing::new(hex::encode(&signed)))?;

        let rails: Vec<_> = chains.iter().map(Chain::to_string).collect();
        let report =
            json!({ "file": self.out.display().to_string(), "signer": subject.key(), "rails": rails });
        Ok(terminal::print_report(&report, self.json)?)
    }
}

async fn view(chain: &Chain, seed: &WalletSeed, statement: &Hash) -> Result<View> {
    match chain {
        Chain::Usdc { node, .. } => {
            let wallet = EvmWallet::new(node.clone(), &seed.evm())?;
            let signature = Bytes(wallet.sign_hash(&eip191_hash_message(statement.0))?.as_bytes().into());
            Ok(View::Evm { rail: chain.rail(), address: EvmAddress(wallet.address().into()), signature })
        }
        Chain::Monero { settings, restore_height } => {
            let keys = MoneroKeys::from_seed(&seed.monero(), settings.network);
            let wallet = MoneroWallet::new(settings, keys.clone(), *restore_height)?;
            let mut spends = Vec::new();
            for sent in wallet.history(settings.confirmations).await?.sent {
                spends.push(Spend { tx: sent.tx, amount: sent.amount.try_into()? });
            }
            Ok(View::Monero {
                address: keys.address().to_string().as_str().into(),
                view_key: *keys.view_key(),
                signature: wallet.sign_digest(statement).await?.as_str().into(),
                spends,
            })
        }
    }
}
