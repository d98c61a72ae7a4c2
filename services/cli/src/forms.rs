//! Public keys and parameters as people write them, for a genesis or a proposal.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use assize_court::parameters::Parameters;
use assize_protocol::Amount;
use assize_protocol::authorities::{CourtKeys, Governance, Replica};
use assize_protocol::payment::EvmAddress;
use assize_wire::{Hash, PublicKey, Text};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CourtForm {
    key: PublicKey,
    vrf_key: Hash,
}

impl From<CourtForm> for CourtKeys {
    fn from(form: CourtForm) -> Self {
        Self { key: form.key, vrf_key: form.vrf_key.0 }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplicaForm {
    key: PublicKey,
    share_key: Hash,
    vault_signer: EvmAddress,
    url: Text,
}

impl TryFrom<ReplicaForm> for Replica {
    type Error = anyhow::Error;

    fn try_from(ReplicaForm { key, share_key, vault_signer, url }: ReplicaForm) -> Result<Self> {
        let is_sound = reqwest::Url::parse(&url).is_ok_and(|url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        });
        ensure!(is_sound, "the URL of replica {key} must start with https:// or http://, and hold no login");
        Ok(Self { key, share_key: share_key.0, vault_signer, url })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GovernanceForm {
    keys: Vec<PublicKey>,
    threshold: u32,
}

impl From<GovernanceForm> for Governance {
    fn from(GovernanceForm { keys, threshold }: GovernanceForm) -> Self {
        Self { keys, threshold }
    }
}

/// A number of tokens. TOML's floats are not exact, so a fraction must be in quotes.
pub fn tokens(written: &toml::Value, decimals: u8) -> Result<Amount> {
    let text = match written {
        toml::Value::String(text) => text.clone(),
        toml::Value::Integer(whole) => whole.to_string(),
        _ => bail!("write an amount of tokens in quotes, such as \"12.5\""),
    };
    Ok(Amount::from_tokens(&text, decimals)?)
}

/// In the JSON of [`Parameters`], periods are numbers, and every string but the rubric is an amount.
pub fn as_amount(name: &str, value: &Value) -> Option<Amount> {
    value.as_str().filter(|_| name != "rubric")?.parse().ok()
}

/// Only the parameters that change: amounts in tokens, and periods in seconds.
#[derive(Default, Deserialize)]
pub struct ParameterChanges(BTreeMap<String, toml::Value>);

impl ParameterChanges {
    pub fn applied_to(&self, base: &Parameters, decimals: u8) -> Result<Parameters> {
        let mut fields = json!(base);
        for (name, written) in &self.0 {
            let field = fields.get_mut(name).with_context(|| format!("there is no parameter `{name}`"))?;
            *field = match as_amount(name, field) {
                Some(_) => json!(tokens(written, decimals).with_context(|| name.clone())?),
                None => json!(written),
            };
            Parameters::deserialize(&fields).with_context(|| name.clone())?;
        }
        Ok(serde_json::from_value(fields)?)
    }
}
