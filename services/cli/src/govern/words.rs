//! What a proposal says, in words that are made from the very bytes that are signed.

use assize_console::words::date;
use assize_court::command::{Decision, NewMember};
use assize_protocol::Amount;
use assize_protocol::authorities::{Authorities, Replica};
use assize_protocol::mint::Fee;
use assize_wire::Hash;
use serde_json::json;

use super::paper::{Motion, Paper};
use crate::{forms, terminal};

pub fn describe(paper: &Paper) -> Vec<String> {
    let mut lines = Vec::new();
    match &paper.motion {
        Motion::Decision(signed) => {
            lines.extend(decision(&signed.body().decision, paper.genesis.charter.vault.decimals));
            lines.push(format!("It expires at {}.", date(signed.body().expires_at)));
        }
        Motion::Handover(signed) => {
            lines.push(format!(
                "Hand the network over to generation {}. This never expires.",
                signed.body().generation
            ));
            lines.extend(changes(paper.lineage.current(), &signed.body().authorities));
            if paper.vault_change().is_some() {
                lines.push(
                    "The vault's signers change, and the new set will control all of its funds.".into(),
                );
            }
        }
    }
    lines
}

fn decision(decision: &Decision, decimals: u8) -> Vec<String> {
    let tokens = |amount: Amount| format!("{} tokens", amount.to_tokens(decimals));
    let (heading, items): (String, Vec<String>) = match decision {
        Decision::AdmitMembers(members) => {
            let member = |NewMember { key, operator, kind }: &NewMember| {
                format!("{key}, a {} of the operator {:?}", terminal::name_of(kind), operator.to_string())
            };
            ("Admit these members:".into(), members.iter().map(member).collect())
        }
        Decision::AppointArbiters(keys) => {
            ("Replace all the arbiters with these:".into(), keys.iter().map(ToString::to_string).collect())
        }
        Decision::SetParameters(parameters) => {
            let fields = json!(parameters);
            let items = fields.as_object().into_iter().flatten().map(|(name, value)| {
                match (forms::as_amount(name, value), value.as_u64()) {
                    (Some(amount), _) => format!("{name}: {}", tokens(amount)),
                    (None, Some(seconds)) => format!("{name}: {seconds} s"),
                    (None, None) => format!("{name}: {value}"),
                }
            });
            ("Set the parameters of later cases to these:".into(), items.collect())
        }
        Decision::Spend { to, amount } => {
            (format!("Pay {} from the treasury to the account {to}.", tokens(*amount)), Vec::new())
        }
    };
    std::iter::once(heading).chain(items.iter().map(|item| format!("  {item}"))).collect()
}

fn changes(old: &Authorities, new: &Authorities) -> Vec<String> {
    let mut lines = Vec::new();
    if new.court != old.court {
        lines.push(format!(
            "The court's key becomes {}, and its VRF key {}.",
            new.court.key,
            Hash(new.court.vrf_key)
        ));
    }
    for (verb, these, others) in [("Remove", old, new), ("Add", new, old)] {
        for replica in these.replicas.iter().filter(|replica| !others.replicas.contains(replica)) {
            let Replica { key, share_key, vault_signer, url } = replica;
            lines.push(format!(
                "{verb} the replica {key}, with share key {} and vault signer {vault_signer}, at {:?}.",
                Hash(*share_key),
                url.to_string()
            ));
        }
    }
    if new.governance != old.governance {
        lines.push(format!("Governance becomes any {} of these keys:", new.governance.threshold));
        lines.extend(new.governance.keys.iter().map(|key| format!("  {key}")));
    }
    if new.mint != old.mint {
        let (fingerprint, url) = (new.mint.key.fingerprint(), new.mint.url.to_string());
        lines.push(format!("The mint becomes the key {fingerprint} at {url:?}, with these fees:"));
        lines.extend(new.mint.fees.iter().map(|Fee { rail, amount, address }| {
            format!("  {amount} atomic units on {}, to {:?}", json!(rail), address.to_string())
        }));
    }
    lines
}
