//! Signing commands, and seeing them into the cosigned log.

use std::time::Duration;

use assize_court::Refusal;
use assize_court::command::{Action, Command, Nonce, command_id};
use assize_court::evidence::Document;
use assize_court::log::{Entry, Inclusion, Receipt};
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_protocol::{CaseId, Seconds};
use assize_wire::{Cosigned, Keypair, Signed};
use futures::stream::FuturesUnordered;
use futures::{StreamExt, TryStreamExt};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use crate::replica::{Relay, ReplicaClient};
use crate::{Client, ClientError, Result, mutation, now, random};

/// How long a signed command stays good.
const COMMAND_LIFETIME: Seconds = 3_600;
const RETRY_AFTER: Duration = Duration::from_millis(200);
/// How long a replica is given to catch up with the step that a command answers.
const RELAY_PATIENCE: Duration = Duration::from_secs(5);

/// A command in the log, with the receipt that proves it.
#[derive(Debug, Clone)]
pub struct Accepted {
    pub entry: Entry,
    pub receipt: Receipt,
}

impl Accepted {
    /// The case that this entry opened, if it is a filing.
    pub fn filed_case(&self) -> Option<CaseId> {
        self.entry.filed_case()
    }
}

impl Client {
    pub fn sign(&self, key: &Keypair, action: Action) -> Signed<Command> {
        let expires_at = (!action.ends_by_itself()).then(|| now() + COMMAND_LIFETIME);
        key.sign(Command { network: self.network(), nonce: Nonce(random()), expires_at, action })
    }

    /// Signs `action` and [sends](Self::send) it.
    pub async fn act(&self, key: &Keypair, action: Action, document: Option<&Document>) -> Result<Accepted> {
        self.send(&self.sign(key, action), document).await
    }

    /// Returns once the command is in the cosigned log, where it survives even the loss of the court's
    /// database. Until then it is sent again as needed, and replicas get a copy of what they can carry.
    pub async fn send(&self, signed: &Signed<Command>, document: Option<&Document>) -> Result<Accepted> {
        if !signed.body().action.is_relayable() {
            return self.send_to_court(signed, document).await;
        }
        let relaying = tokio::spawn({
            let (client, signed) = (self.clone(), signed.clone());
            async move { client.relay(&signed).await }
        });
        match self.send_to_court(signed, document).await {
            Err(error) if matches!(relaying.await, Ok(Ok(()))) => {
                Err(ClientError::OnlyRelayed(Box::new(error)))
            }
            sent => sent,
        }
    }

    /// How long a working network can take to cosign an entry, with room to spare.
    fn patience(&self) -> Instant {
        Instant::now() + Duration::from_secs(self.genesis().charter.timing.tick_interval * 2 + 30)
    }

    async fn send_to_court(&self, signed: &Signed<Command>, document: Option<&Document>) -> Result<Accepted> {
        let deadline = self.patience();
        loop {
            let attempt = async {
                let accepted = self.submit(signed, document).await?;
                let (cosigned, _) = self.cosigned_entry(accepted.entry.index).await?;
                // The entries differ only if the court lost its tail and wrote another in its place.
                let kept = cosigned.entry == accepted.receipt.inclusion.entry;
                if kept {
                    Ok(accepted)
                } else {
                    Err(ClientError::Unreachable("the court lost the entry before it was cosigned".into()))
                }
            };
            match attempt.await {
                Err(error) if error.is_transient() && Instant::now() < deadline => sleep(RETRY_AFTER).await,
                outcome => return outcome,
            }
        }
    }

    /// One request to the court alone. The receipt is verified, but not yet cosigned.
    pub async fn submit(&self, signed: &Signed<Command>, document: Option<&Document>) -> Result<Accepted> {
        let (query, variables) = mutation(signed, document, "canonical");
        let receipt: Receipt = self.graphql().canonical(&query, variables, "/receipt/canonical").await?;
        self.check_courts(&receipt.checkpoint).await?;
        let entry = receipt
            .inclusion
            .verify(receipt.checkpoint.body())
            .filter(|entry| entry.applies(command_id(signed)));
        Ok(Accepted {
            entry: entry
                .ok_or_else(|| ClientError::untrustworthy("the receipt does not prove this command"))?,
            receipt,
        })
    }

    /// Succeeds once a quorum of replicas has stored the command. The rest go on in the background.
    pub async fn relay(&self, signed: &Signed<Command>) -> Result<()> {
        let lineage = self.lineage();
        let hand_to = |replica: ReplicaClient| {
            let (call, deadline) = (Relay { command: signed.clone() }, Instant::now() + RELAY_PATIENCE);
            tokio::spawn(async move {
                loop {
                    let behind = [Refusal::TooEarly.code(), Refusal::UnknownCase.code()];
                    match replica.call(&call).await {
                        Err(error) if behind.contains(&error.code()) && Instant::now() < deadline => {
                            sleep(RETRY_AFTER).await
                        }
                        outcome => return outcome,
                    }
                }
            })
        };
        let mut answers: FuturesUnordered<_> = self.replicas().into_iter().map(hand_to).collect();
        let (mut holders, mut refusal) = (0, None);
        while let Some(answer) = answers.next().await {
            match answer.map_err(ClientError::unreachable).flatten() {
                Ok(()) => holders += 1,
                Err(error) => {
                    refusal = refusal.filter(|earlier: &ClientError| !earlier.is_transient()).or(Some(error))
                }
            }
            if holders >= lineage.current().quorum() {
                return Ok(());
            }
        }
        Err(refusal.unwrap_or_else(|| ClientError::Unreachable("too few replicas answered".into())))
    }

    /// Waits until entry `index` is cosigned, and gives it with its proof and the overlay that covers it.
    pub async fn cosigned_entry(&self, index: u64) -> Result<(Inclusion, Cosigned<EmergencyOverlay>)> {
        let covering = async {
            let overlays = self.overlays().await?;
            overlays
                .try_filter(|overlay| std::future::ready(overlay.body().checkpoint.size > index))
                .try_next()
                .await
        };
        let late = || ClientError::Unreachable(format!("the replicas have not cosigned entry {index}"));
        let overlay = timeout_at(self.patience(), covering).await.map_err(|_| late())??.ok_or_else(late)?;
        Ok((self.inclusion(index, &overlay.body().checkpoint).await?, overlay))
    }

    /// An entry with its proof, verified against `checkpoint`.
    pub async fn inclusion(&self, index: u64, checkpoint: &Checkpoint) -> Result<Inclusion> {
        let query =
            "query($index: Long!, $size: Long!) { inclusion(index: $index, size: $size) { canonical } }";
        let variables = json!({ "index": index, "size": checkpoint.size });
        let inclusion: Inclusion = self.graphql().canonical(query, variables, "/inclusion/canonical").await?;
        if inclusion.index != index || inclusion.verify(checkpoint).is_none() {
            return Err(ClientError::untrustworthy("the entry is not under the checkpoint"));
        }
        Ok(inclusion)
    }
}
