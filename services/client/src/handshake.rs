//! The counterparty's side of a handshake.

use std::io;

use assize_protocol::handshake::{
    CounterpartyChallenge, Handshake, HandshakeError, Response, Session, Unrecorded,
};
use assize_protocol::snapshot::{AgentProof, SnapshotBody};
use assize_wire::{Keypair, PublicKey, Signed};

use crate::{Client, ReplayCache, Result, now, random};

/// A challenge that this client issued, to be sent to the agent.
#[derive(Debug, Clone)]
pub struct Challenge {
    pub signed: Signed<CounterpartyChallenge>,
    pub registration: AgentProof,
    snapshot: SnapshotBody,
}

impl Client {
    /// Looks `agent` up in the current snapshot, and makes a challenge for it.
    pub async fn challenge(&self, key: &Keypair, agent: PublicKey, capability: &str) -> Result<Challenge> {
        let snapshot = self.current_snapshot().await?;
        let registration = self.find_agent(agent, &snapshot).await?.ok_or(HandshakeError::NotRegistered)?;
        let challenge = CounterpartyChallenge {
            network: self.network(),
            counterparty: key.public(),
            capability: capability.into(),
            nonce: random(),
            epoch: snapshot.epoch,
            time: now(),
        };
        Ok(Challenge { signed: key.sign(challenge), registration, snapshot })
    }

    /// Runs all nine checks on the agent's response, against the newest overlay to be had.
    pub async fn accept(
        &self,
        challenge: Challenge,
        response: Response,
        cache: &ReplayCache,
    ) -> Result<(Handshake, Session)> {
        let (handshake, unrecorded) = self.verify_response(challenge, response).await?;
        let (cache, epoch, key) = (cache.clone(), handshake.challenge.body().epoch, unrecorded.replay_key());
        let first_time = tokio::task::spawn_blocking(move || cache.record(epoch, key))
            .await
            .map_err(io::Error::other)??;
        Ok((handshake, unrecorded.recorded(first_time)?))
    }

    /// Checks 1 to 8, for a caller that has a replay cache of its own. An epoch may have begun since the challenge.
    pub async fn verify_response(
        &self,
        challenge: Challenge,
        response: Response,
    ) -> Result<(Handshake, Unrecorded)> {
        let Challenge { signed, registration, snapshot: issued_under } = challenge;
        let handshake = Handshake { challenge: signed, response, registration };
        let mut later_registry = None;
        let verified = self
            .with_trusted_registry(|registry| {
                later_registry = (registry.snapshot().epoch > issued_under.epoch).then(|| registry.clone());
                handshake.verify(registry, now())
            })
            .await?;
        let Some(registry) = later_registry else { return Ok((handshake, verified?)) };
        let current = self.find_agent(handshake.agent(), registry.snapshot()).await?;
        let current = current.ok_or(HandshakeError::NotRegistered)?;
        let unrecorded = handshake.verify_across_epochs(&issued_under, &current, &registry, now())?;
        Ok((handshake, unrecorded))
    }
}
