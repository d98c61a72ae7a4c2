//! A proposal as a person writes it.

use anyhow::{Context, Result, bail, ensure};
use assize_client::{Client, now, random};
use assize_court::command::{Decision, NewMember, Nonce, Proposal};
use assize_court::genesis::validate_arbiters;
use assize_court::records::MemberKind;
use assize_protocol::authorities::{Authorities, Handover, all_distinct};
use assize_protocol::mint::MintInfo;
use assize_wire::{Cosigned, PublicKey, Text};
use serde::Deserialize;

use super::paper::Motion;
use crate::forms::{self, CourtForm, GovernanceForm, ParameterChanges, ReplicaForm};

const DEFAULT_DAYS: u16 = 14;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    expires_in_days: Option<u16>,
    admit_members: Option<Vec<MemberForm>>,
    appoint_arbiters: Option<Vec<PublicKey>>,
    set_parameters: Option<ParameterChanges>,
    spend: Option<SpendForm>,
    hand_over: Option<HandoverForm>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MemberForm {
    key: PublicKey,
    operator: Text,
    kind: MemberKind,
}

impl TryFrom<MemberForm> for NewMember {
    type Error = anyhow::Error;

    fn try_from(MemberForm { key, operator, kind }: MemberForm) -> Result<Self> {
        // A space that nobody sees would make two operators of one, with a seat on a panel for each.
        ensure!(
            operator.split(' ').all(|word| !word.is_empty() && !word.contains(char::is_whitespace)),
            "the operator {:?} of {key} must be words with one plain space between them",
            &*operator
        );
        Ok(Self { key, operator, kind })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SpendForm {
    to: PublicKey,
    amount: toml::Value,
}

/// Whatever it leaves out stays as it is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HandoverForm {
    court: Option<CourtForm>,
    #[serde(default)]
    remove_replicas: Vec<PublicKey>,
    #[serde(default)]
    add_replicas: Vec<ReplicaForm>,
    governance: Option<GovernanceForm>,
    mint: Option<MintInfo>,
}

impl Draft {
    pub async fn into_motion(self, client: &Client) -> Result<Motion> {
        let Self { expires_in_days, admit_members, appoint_arbiters, set_parameters, spend, hand_over } =
            self;
        let (charter, network) = (&client.genesis().charter, client.network());
        let decision = match (admit_members, appoint_arbiters, set_parameters, spend, hand_over) {
            (Some(members), None, None, None, None) => {
                let keys = members.iter().map(|member| member.key);
                ensure!(!members.is_empty() && all_distinct(keys), "name at least one member, and each once");
                Decision::AdmitMembers(members.into_iter().map(TryInto::try_into).collect::<Result<_>>()?)
            }
            (None, Some(arbiters), None, None, None) => {
                validate_arbiters(&arbiters)?;
                Decision::AppointArbiters(arbiters)
            }
            (None, None, Some(changes), None, None) => {
                let parameters = changes.applied_to(&client.parameters().await?, charter.vault.decimals)?;
                parameters.validate(&charter.timing)?;
                Decision::SetParameters(parameters)
            }
            (None, None, None, Some(SpendForm { to, amount }), None) => Decision::Spend {
                to,
                amount: forms::tokens(&amount, charter.vault.decimals).context("amount")?,
            },
            (None, None, None, None, Some(form)) => {
                ensure!(expires_in_days.is_none(), "a handover cannot expire: remove expires_in_days");
                let lineage = client.lineage();
                let (generation, authorities) =
                    (lineage.generation() + 1, form.applied_to(lineage.current())?);
                let handover = Handover { network, generation, authorities, vault_signatures: Vec::new() };
                return Ok(Motion::Handover(Box::new(Cosigned::unsigned(handover))));
            }
            _ => bail!(
                "write exactly one of admit_members, appoint_arbiters, set_parameters, spend and hand_over"
            ),
        };
        let days = expires_in_days.unwrap_or(DEFAULT_DAYS);
        ensure!(days > 0, "expires_in_days must be at least 1");
        let expires_at = now() + u64::from(days) * 86_400;
        let proposal = Proposal { network, nonce: Nonce(random()), expires_at, decision };
        Ok(Motion::Decision(Box::new(Cosigned::unsigned(proposal))))
    }
}

impl HandoverForm {
    fn applied_to(self, present: &Authorities) -> Result<Authorities> {
        let mut replicas = present.replicas.clone();
        for key in &self.remove_replicas {
            let position = replicas.iter().position(|replica| replica.key == *key);
            replicas.remove(position.with_context(|| format!("{key} is not one of the replicas"))?);
        }
        for form in self.add_replicas {
            replicas.push(form.try_into()?);
        }
        let next = Authorities {
            court: self.court.map_or_else(|| present.court.clone(), Into::into),
            replicas,
            governance: self.governance.map_or_else(|| present.governance.clone(), Into::into),
            mint: self.mint.unwrap_or_else(|| present.mint.clone()),
        };
        next.validate()?;
        ensure!(next != *present, "this handover changes nothing");
        Ok(next)
    }
}
