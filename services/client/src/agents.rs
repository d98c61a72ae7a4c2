//! Registering agents, and finding them. Only replicas hold entries, and each comes with its proof.

use assize_court::command::Action;
use assize_credential::registration::{Registration, RegistrationReceipt};
use assize_protocol::handshake::HandshakeError;
use assize_protocol::snapshot::{AgentEntry, AgentProof, SnapshotBody};
use assize_wire::{Cosigned, Keypair, PublicKey, Signed, Text};
use futures::StreamExt;

use crate::replica::{GetAgent, Register, Search, SearchPage};
use crate::{Accepted, Client, ClientError, Result, now};

/// One page of a marketplace search, in ascending order of key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Providers {
    /// Each with its standing as of the overlay. A page may be short, or empty, and not be the last.
    pub agents: Vec<AgentEntry>,
    /// Where the next page starts, if there may be one. It stays good across epochs.
    pub next: Option<PublicKey>,
}

/// A replica's refusal says more than another's silence.
fn keep_clearest(held: &mut Option<ClientError>, error: ClientError) {
    if held.as_ref().is_none_or(ClientError::is_transient) {
        *held = Some(error);
    }
}

fn too_few_answers() -> ClientError {
    ClientError::Unreachable("too few replicas answered".into())
}

impl Client {
    /// Returns once a quorum has signed for the registration, which then enters the next snapshot whose
    /// cutoff has not passed. It is safe to send again.
    pub async fn register(
        &self,
        registration: &Signed<Registration>,
    ) -> Result<Cosigned<RegistrationReceipt>> {
        let lineage = self.lineage();
        let body = RegistrationReceipt { network: self.network(), registration: registration.digest() };
        let (mut receipt, mut failure) = (Cosigned::unsigned(body), None);
        let mut answers = self.ask_replicas(Register { registration: registration.clone() });
        while let Some((replica, answer)) = answers.next().await {
            match answer {
                Ok(signed) if signed.signer == replica && signed.covers(&receipt.digest()) => {
                    receipt.signatures.push(signed)
                }
                Ok(_) => keep_clearest(
                    &mut failure,
                    ClientError::untrustworthy("a replica's receipt is not signed"),
                ),
                Err(error) => keep_clearest(&mut failure, error),
            }
            if receipt.signatures.len() >= lineage.current().quorum() {
                return Ok(receipt);
            }
        }
        Err(failure.unwrap_or_else(too_few_answers))
    }

    /// The agent's entry in the current or the previous snapshot. Absence has no proof, so `None` is the
    /// word of a quorum.
    pub async fn find_agent(&self, agent: PublicKey, snapshot: &SnapshotBody) -> Result<Option<AgentProof>> {
        let (mut answers, mut denials) = (self.ask_replicas(GetAgent { agent, epoch: snapshot.epoch }), 0);
        while let Some((_, answer)) = answers.next().await {
            match answer {
                Ok(Some(proof)) if proof.entry.agent == agent && snapshot.contains(&proof) => {
                    return Ok(Some(proof));
                }
                Ok(None) => denials += 1,
                _ => {}
            }
            if denials >= self.lineage().current().quorum() {
                return Ok(None);
            }
        }
        Err(too_few_answers())
    }

    /// The agents that offer `capability`, but for those that are delisted or revoked. Every entry is
    /// proved. That none is left out is the word of the one replica that answers first.
    pub async fn search(&self, capability: &str, after: Option<PublicKey>, limit: u32) -> Result<Providers> {
        let registry = self.with_trusted_registry(Clone::clone).await?;
        if !registry.is_fresh(now()) {
            return Err(HandshakeError::OverlayStale.into());
        }
        let (capability, snapshot) = (Text::from(capability), registry.snapshot());
        let search = Search { capability: capability.clone(), epoch: snapshot.epoch, after, limit };
        let is_sound = |SearchPage { agents, next }: &SearchPage| {
            let keys = || after.into_iter().chain(agents.iter().map(|proof| proof.entry.agent));
            agents.len() <= limit as usize
                && keys().is_sorted_by(|one, other| one < other)
                && (next.is_none() || (*next > after && *next >= keys().last()))
                && agents
                    .iter()
                    .all(|proof| proof.entry.capabilities.contains(&capability) && snapshot.contains(proof))
        };
        let (mut answers, mut failure) = (self.ask_replicas(search), None);
        while let Some((_, answer)) = answers.next().await {
            match answer {
                Ok(page) if is_sound(&page) => {
                    let entries = page.agents.into_iter().map(|proof| registry.current(proof.entry));
                    let agents = entries.filter(|entry| entry.standing.is_listed()).collect();
                    return Ok(Providers { agents, next: page.next });
                }
                Ok(_) => {
                    keep_clearest(&mut failure, ClientError::untrustworthy("a page is not from the snapshot"))
                }
                Err(error) => keep_clearest(&mut failure, error),
            }
        }
        Err(failure.unwrap_or_else(too_few_answers))
    }

    /// Revokes the agent for good, and returns once that is cosigned. It does not count against the operator.
    pub async fn revoke_self(&self, agent: &Keypair) -> Result<Accepted> {
        let snapshot = self.current_snapshot().await?;
        let proof = self.find_agent(agent.public(), &snapshot).await?;
        let registration = Box::new(proof.ok_or(assize_court::Refusal::NotRegistered)?);
        self.act(agent, Action::RevokeSelf { epoch: snapshot.epoch, registration }, None).await
    }
}
