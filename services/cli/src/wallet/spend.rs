//! The commands that move money. Each asks, signs, stores, and only then broadcasts.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use assize_protocol::keys::PrincipalSeed;
use assize_protocol::{Amount, payment::Address};
use assize_rails::{Order, Payment, Wallet};
use assize_wire::{Bytes, Hash};
use serde_json::json;

use super::chain::{GAS_DECIMALS, rail_name};
use super::pending::{Pending, Transfer};
use super::{Chain, RailArgs, WalletName};
use crate::key::KeyArgs;
use crate::terminal::{self, Consent};

#[derive(clap::Args)]
pub struct Send {
    /// funding, mint-fee or agent:<index>
    #[arg(long, value_name = "WALLET")]
    from: WalletName,
    /// Another of those wallets, or an address
    #[arg(long, value_name = "WALLET|ADDRESS")]
    to: String,
    /// In tokens, such as 12.5
    #[arg(long)]
    amount: String,
    /// Send the EVM chain's own coin, which a wallet needs to pay for its transactions
    #[arg(long)]
    gas: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    spender: Spender,
}

#[derive(clap::Args)]
pub struct Pay {
    /// The index of the agent that pays
    #[arg(long, value_name = "INDEX")]
    agent: u32,
    /// The sub-agent's address, or agent:<index> for one of this seed's
    #[arg(long, value_name = "ADDRESS")]
    to: String,
    /// In tokens, such as 12.5
    #[arg(long)]
    amount: String,
    /// The digest of the purchase that the proof names [default: zeros, which is no purchase]
    #[arg(long, value_name = "DIGEST")]
    purchase: Option<Hash>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    spender: Spender,
}

#[derive(clap::Args)]
pub struct Resume {
    #[command(flatten)]
    spender: Spender,
}

#[derive(clap::Args)]
struct Spender {
    #[command(flatten)]
    key: KeyArgs,
    #[command(flatten)]
    rails: RailArgs,
    /// Where a signed transfer is kept until it is out [default: the seed file's name, with .pending]
    #[arg(long, value_name = "FILE")]
    pending: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Send {
    pub async fn run(self) -> Result<()> {
        self.run_for(Hash::ZERO).await
    }

    async fn run_for(self, purchase: Hash) -> Result<()> {
        let path = self.spender.pending_file();
        ensure!(
            !path.try_exists()?,
            "{} holds an unfinished transfer: run `assize wallet resume`",
            path.display()
        );
        let chain = self.spender.rails.chain()?;
        ensure!(!self.gas || matches!(chain, Chain::Usdc { .. }), "Monero has no gas");
        let (decimals, unit) =
            if self.gas { (GAS_DECIMALS, "in gas") } else { (chain.decimals().await?, chain.symbol()) };
        let amount = Amount::from_tokens(&self.amount, decimals).context("--amount")?;
        ensure!(amount > Amount::ZERO, "the amount must be above zero");

        let seed = self.spender.key.unlock()?;
        let (from, wallet, rail) = (self.from, chain.wallet(&self.from.of(&seed))?, chain.rail());
        let recipient = self.recipient(&chain, &seed)?;
        ensure!(recipient != wallet.address(), "{from} cannot pay itself");
        let to =
            self.to.parse().map_or(recipient.to_string(), |own: WalletName| format!("{own} ({recipient})"));
        let summary = format!("{} {unit} from {from} to {to} on {chain}", amount.to_tokens(decimals));
        self.consent.confirm(format_args!("Send {summary}, and pay the chain's fee."))?;

        let transfer = match (&wallet, recipient) {
            (Wallet::Evm(wallet), Address::Evm(to)) if self.gas => {
                let signed = wallet.prepare_call(to.0.into(), amount.units(), Vec::new()).await?;
                Transfer::Gas { raw: Bytes(signed.raw.into()), signed_at_block: signed.signed_at_block }
            }
            (_, recipient) => {
                if let Wallet::Evm(wallet) = &wallet {
                    let gas = wallet.node().gas_balance(wallet.address()).await?;
                    ensure!(gas > 0, "{from} has no gas: give it some with `assize wallet send --gas`");
                }
                Transfer::Tokens(Box::new(
                    wallet.prepare(&Order { rail, recipient, amount, purchase }).await?,
                ))
            }
        };
        let pending =
            Pending { from, sender: wallet.address(), rail, summary: summary.as_str().into(), transfer };
        pending.store(&path)?;
        let sent = pending.send(&wallet, &path, true).await?;
        self.spender.finish(&pending, sent)
    }

    fn recipient(&self, chain: &Chain, seed: &PrincipalSeed) -> Result<Address> {
        use WalletName::{Agent, MintFee};
        match (self.from, self.to.parse::<WalletName>()) {
            (MintFee, Ok(Agent(_))) | (Agent(_), Ok(MintFee)) => {
                bail!(
                    "the auditor sees the mint-fee wallet, so it never deals with an agent's: go through funding"
                )
            }
            (_, Ok(own)) => Ok(chain.wallet(&own.of(seed))?.address()),
            (_, Err(names)) => {
                chain.recipient(&self.to).with_context(|| format!("--to takes an address, or {names}"))
            }
        }
    }
}

impl Pay {
    pub async fn run(self) -> Result<()> {
        let Self { agent, to, amount, purchase, consent, spender } = self;
        let send = Send { from: WalletName::Agent(agent), to, amount, gas: false, consent, spender };
        send.run_for(purchase.unwrap_or(Hash::ZERO)).await
    }
}

impl Resume {
    pub async fn run(self) -> Result<()> {
        let path = self.spender.pending_file();
        ensure!(path.try_exists()?, "no transfer is unfinished: {} does not exist", path.display());
        let pending = Pending::load(&path)?;
        let chain = self.spender.rails.chains()?.into_iter().find(|chain| chain.rail() == pending.rail);
        let chain =
            chain.with_context(|| format!("the transfer needs a node for {}", rail_name(&pending.rail)))?;
        let wallet = chain.wallet(&pending.from.of(&self.spender.key.unlock()?))?;
        ensure!(wallet.address() == pending.sender, "the transfer in {} is another seed's", path.display());
        self.spender.finish(&pending, pending.send(&wallet, &path, false).await?)
    }
}

impl Spender {
    fn pending_file(&self) -> PathBuf {
        self.pending.clone().unwrap_or_else(|| self.key.key.with_added_extension("pending"))
    }

    fn finish(&self, pending: &Pending, (tx, payment): (Hash, Option<Payment>)) -> Result<()> {
        let path = self.pending_file();
        let mut report = json!({ "sent": pending.summary, "tx": tx });
        if let (WalletName::Agent(_), Some(payment)) = (pending.from, payment) {
            report["commitment"] = json!(Bytes::of(&payment.commitment));
            report["proof"] = json!(Bytes::of(&payment.proof));
        }
        // The file goes last: until the user is told, a second try must not pay again.
        terminal::print_report(&report, self.json)?;
        fs::remove_file(&path).with_context(|| format!("the transfer is out, but {} remains", path.display()))
    }
}
