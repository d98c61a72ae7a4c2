//! The verifier's side of a disclosure.

use std::path::PathBuf;

use alloy_primitives::Signature;
use anyhow::{Context, Result, bail, ensure};
use assize_protocol::payment::Address;
use assize_rails::{MoneroKeys, MoneroWallet, Movement};
use assize_wire::{Hash, PublicKey, Signed, Wire, parse_hex};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use super::chain::{rail_name, tokens};
use super::disclosure::{Disclosure, Subject, View};
use super::{Chain, RailArgs};
use crate::connect::NetworkArg;
use crate::{key::KeySettings, terminal};

const NOT_THE_OWNER: &str = "the wallet's own key has not signed this disclosure";

#[derive(clap::Args)]
pub struct Check {
    disclosure: PathBuf,
    /// The verifier's age identity file
    #[arg(long, value_name = "FILE", required = true)]
    identity: Vec<PathBuf>,
    /// The key of the agent, or the pseudonym of the operator, that it must be about
    #[arg(long, value_name = "KEY")]
    subject: PublicKey,
    #[command(flatten)]
    pinned: NetworkArg,
    /// The first EVM block to read
    #[arg(long, value_name = "BLOCK", default_value_t = 0)]
    from_block: u64,
    #[command(flatten)]
    rails: RailArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Check {
    pub async fn run(self) -> Result<()> {
        let (chains, signed) = (self.rails.chains()?, self.open()?);
        let Disclosure { statement, views } = signed.body();
        let subject = statement.subject.key();
        ensure!(signed.is_by(&subject), "the disclosure is not signed by its subject");
        ensure!(subject == self.subject, "the disclosure is about another key, {subject}");
        ensure!(
            statement.network == self.pinned.network,
            "the disclosure is for another network, {}",
            statement.network
        );

        let (mut checked, mut unchecked) = (serde_json::Map::new(), Vec::new());
        for view in views {
            let name = rail_name(&view.rail());
            let Some(chain) = chains.iter().find(|chain| chain.rail() == view.rail()) else {
                unchecked.push(name);
                continue;
            };
            ensure!(!checked.contains_key(&name), "the disclosure lists {name} twice");
            let found = self.look(chain, view, &statement.digest()).await.context(name.clone())?;
            checked.insert(name, found);
        }
        ensure!(
            !checked.is_empty(),
            "no node is set for any rail that it discloses: {}",
            unchecked.join(", ")
        );
        let report = json!({
            "wallet": if matches!(statement.subject, Subject::Agent(_)) { "service" } else { "mint-fee" },
            "subject": subject,
            "verifier": statement.verifier,
            "time": statement.time,
            "rails": checked,
            "not_checked": unchecked,
        });
        Ok(terminal::print_report(&report, self.json)?)
    }

    fn open(&self) -> Result<Signed<Disclosure>> {
        let file = KeySettings {
            file: self.disclosure.clone(),
            passphrase_file: None,
            identities: self.identity.clone(),
        };
        let bytes = parse_hex(&file.read_secret()?).ok().map(Zeroizing::new);
        let signed = bytes.and_then(|bytes| Signed::decode(&bytes).ok());
        signed.with_context(|| format!("{} is not a disclosure", self.disclosure.display()))
    }

    async fn look(&self, chain: &Chain, view: &View, statement: &Hash) -> Result<Value> {
        let decimals = chain.decimals().await?;
        let list =
            |movements: &[Movement]| summary(movements.iter().map(|one| (one.tx, one.amount)), decimals);
        match (chain, view) {
            (Chain::Usdc { node, token }, View::Evm { address, signature, .. }) => {
                let signer =
                    Signature::from_raw(signature).and_then(|it| it.recover_address_from_msg(statement.0));
                ensure!(signer.is_ok_and(|signer| signer == address.0), NOT_THE_OWNER);
                let history = node.token_history(token.0.into(), address.0.into(), self.from_block).await?;
                Ok(
                    json!({ "address": address, "received": list(&history.received)?, "sent": list(&history.sent)? }),
                )
            }
            (
                Chain::Monero { settings, restore_height },
                View::Monero { address, view_key, signature, spends },
            ) => {
                let keys =
                    MoneroKeys::view_only(&Address::Monero(address.clone()), view_key, settings.network)?;
                let wallet = MoneroWallet::new(settings, keys, *restore_height)?;
                ensure!(wallet.is_signed_by_owner(statement, signature).await?, NOT_THE_OWNER);
                let incoming = wallet.history(settings.confirmations).await?.received;
                let (change, received): (Vec<_>, Vec<_>) =
                    incoming.into_iter().partition(|one| spends.iter().any(|spend| spend.tx == one.tx));
                Ok(json!({
                    "address": address,
                    "received": list(&received)?,
                    "declared_change": list(&change)?,
                    "declared_sent": summary(spends.iter().map(|spend| (spend.tx, spend.amount.units())), decimals)?,
                }))
            }
            _ => bail!("the view is not of its rail"),
        }
    }
}

fn summary(transfers: impl Iterator<Item = (Hash, u128)>, decimals: u8) -> Result<Value> {
    let (mut total, mut listed) = (0u128, Vec::new());
    for (tx, amount) in transfers {
        total = total.checked_add(amount).context("the amounts overflow")?;
        listed.push(json!({ "tx": tx, "amount": tokens(amount, decimals)? }));
    }
    Ok(json!({ "total": tokens(total, decimals)?, "transfers": listed }))
}
