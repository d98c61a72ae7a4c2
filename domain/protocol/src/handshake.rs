//! The handshake that binds a fresh session key to one counterparty, and its nine checks.

use assize_wire::{Hash, Keypair, PublicKey, Signable, Signed, Tag, Text, Wire};

use crate::keys::AgentSeed;
use crate::overlay::Registry;
use crate::snapshot::{AgentEntry, AgentProof, SnapshotBody};
use crate::standing::Standing;
use crate::{NetworkId, Seconds, Timestamp};

/// How far a possession proof's time may be from the counterparty's clock, either way.
pub const FRESHNESS_WINDOW: Seconds = 60;

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct CounterpartyChallenge {
    pub network: NetworkId,
    pub counterparty: PublicKey,
    pub capability: Text,
    pub nonce: [u8; 32],
    pub epoch: u64,
    pub time: Timestamp,
}

impl CounterpartyChallenge {
    pub fn transcript(&self) -> Hash {
        Tag::Transcript.hash_of(self)
    }

    fn capability_hash(&self) -> Hash {
        Tag::Capability.hash(self.capability.as_bytes())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct SessionAuthorization {
    pub network: NetworkId,
    pub session: PublicKey,
    pub counterparty: PublicKey,
    pub capability_hash: Hash,
    pub challenge_nonce: [u8; 32],
    pub epoch: u64,
    pub transcript: Hash,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct SessionPossessionProof {
    pub network: NetworkId,
    pub transcript: Hash,
    pub time: Timestamp,
}

impl Signable for CounterpartyChallenge {
    const TAG: Tag = Tag::Challenge;
}
impl Signable for SessionAuthorization {
    const TAG: Tag = Tag::Authorization;
}
impl Signable for SessionPossessionProof {
    const TAG: Tag = Tag::Possession;
}

/// An agent's answer to a challenge. The agent signs the authorization, and the session the proof.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Response {
    pub authorization: Signed<SessionAuthorization>,
    pub possession: Signed<SessionPossessionProof>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ChallengeError {
    #[error("the challenge is for another network")]
    WrongNetwork,
    #[error("the challenge is not signed by the counterparty that it names")]
    BadSignature,
    #[error("the challenge's time is more than {FRESHNESS_WINDOW} s from the agent's clock")]
    Stale,
}

/// The agent's side: checks a challenge and opens a session for it.
pub fn respond(
    agent: &AgentSeed,
    network: NetworkId,
    signed: &Signed<CounterpartyChallenge>,
    now: Timestamp,
) -> Result<(Response, Keypair), ChallengeError> {
    let challenge = signed.body();
    if challenge.network != network {
        return Err(ChallengeError::WrongNetwork);
    }
    if !signed.is_by(&challenge.counterparty) {
        return Err(ChallengeError::BadSignature);
    }
    if challenge.time.abs_diff(now) > FRESHNESS_WINDOW {
        return Err(ChallengeError::Stale);
    }
    let transcript = challenge.transcript();
    let session = agent.session(&transcript.0);
    let authorization = agent.key().sign(SessionAuthorization {
        network,
        session: session.public(),
        counterparty: challenge.counterparty,
        capability_hash: challenge.capability_hash(),
        challenge_nonce: challenge.nonce,
        epoch: challenge.epoch,
        transcript,
    });
    let possession = session.sign(SessionPossessionProof { network, transcript, time: now });
    Ok((Response { authorization, possession }, session))
}

/// Why a handshake was refused, in the order of the checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum HandshakeError {
    #[error("the authorization answers another challenge")]
    ChallengeMismatch,
    #[error("the response is bound to other challenge bytes")]
    TranscriptMismatch,
    #[error("the agent is not in this epoch's snapshot")]
    NotRegistered,
    #[error("more than one epoch has begun since the challenge; challenge the agent again")]
    EpochOver,
    #[error("the snapshot lists the agent as revoked")]
    RevokedInSnapshot,
    #[error("the emergency overlay has expired, so no agent's standing is known")]
    OverlayStale,
    #[error("the emergency overlay lists the agent as revoked")]
    RevokedInOverlay,
    #[error("the agent did not sign the authorization")]
    BadAuthorization,
    #[error("the session did not sign the possession proof")]
    BadPossession,
    #[error("the possession proof is by another session than the authorized one")]
    SessionMismatch,
    #[error("the possession proof's time is more than {FRESHNESS_WINDOW} s from the counterparty's clock")]
    StaleProof,
    #[error("this session was presented before")]
    Replayed,
}

impl HandshakeError {
    pub fn code(self) -> &'static str {
        match self {
            Self::ChallengeMismatch => "challenge_mismatch",
            Self::TranscriptMismatch => "transcript_mismatch",
            Self::NotRegistered => "not_registered",
            Self::EpochOver => "epoch_over",
            Self::RevokedInSnapshot => "revoked_in_snapshot",
            Self::OverlayStale => "overlay_stale",
            Self::RevokedInOverlay => "revoked_in_overlay",
            Self::BadAuthorization => "bad_authorization",
            Self::BadPossession => "bad_possession",
            Self::SessionMismatch => "session_mismatch",
            Self::StaleProof => "stale_proof",
            Self::Replayed => "replayed",
        }
    }

    pub fn is_revocation(self) -> bool {
        matches!(self, Self::RevokedInSnapshot | Self::RevokedInOverlay)
    }
}

fn require(holds: bool, otherwise: HandshakeError) -> Result<(), HandshakeError> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// Everything that passed in a handshake. The counterparty keeps it as evidence.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Handshake {
    pub challenge: Signed<CounterpartyChallenge>,
    pub response: Response,
    pub registration: AgentProof,
}

/// An accepted handshake, with what the caller needs for its own policy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Session {
    pub agent: PublicKey,
    pub key: PublicKey,
    pub standing: Standing,
    pub operator_revocation_count: u32,
}

/// A handshake that passed checks 1 to 8. Only the replay cache's answer turns it into a session.
#[must_use]
pub struct Unrecorded {
    session: Session,
    epoch: u64,
}

impl Unrecorded {
    /// What the replay cache must record, atomically and durably.
    pub fn replay_key(&self) -> Hash {
        Tag::Replay.hash_parts(&[&self.epoch.to_be_bytes(), &self.session.agent.0, &self.session.key.0])
    }

    /// Check 9.
    pub fn recorded(self, first_time: bool) -> Result<Session, HandshakeError> {
        require(first_time, HandshakeError::Replayed).map(|()| self.session)
    }
}

impl Handshake {
    pub fn agent(&self) -> PublicKey {
        self.registration.entry.agent
    }

    pub fn counterparty(&self) -> PublicKey {
        self.challenge.body().counterparty
    }

    pub fn session(&self) -> PublicKey {
        self.response.authorization.body().session
    }

    /// The counterparty's checks 1 to 8, on the answer to a challenge that it issued itself.
    pub fn verify(&self, registry: &Registry, now: Timestamp) -> Result<Unrecorded, HandshakeError> {
        self.check_binding_and_snapshot(registry.snapshot())?;
        self.check_from_the_overlay_on(&self.registration.entry, registry, now)
    }

    /// The same, for a challenge issued under `previous` just before the registry's epoch began. The
    /// overlay says nothing about the time between the two snapshots, so the agent's `current` entry counts.
    pub fn verify_across_epochs(
        &self,
        previous: &SnapshotBody,
        current: &AgentProof,
        registry: &Registry,
        now: Timestamp,
    ) -> Result<Unrecorded, HandshakeError> {
        self.check_binding_and_snapshot(previous)?;
        // The replay cache forgets older epochs.
        require(registry.snapshot().epoch.checked_sub(1) == Some(previous.epoch), HandshakeError::EpochOver)?;
        let is_listed = current.entry.agent == self.agent() && registry.snapshot().contains(current);
        require(is_listed, HandshakeError::NotRegistered)?;
        require(!current.entry.is_revoked_for_good(), HandshakeError::RevokedInSnapshot)?;
        self.check_from_the_overlay_on(&current.entry, registry, now)
    }

    /// Checks 4 to 8, for the agent's entry in the registry's snapshot.
    fn check_from_the_overlay_on(
        &self,
        entry: &AgentEntry,
        registry: &Registry,
        now: Timestamp,
    ) -> Result<Unrecorded, HandshakeError> {
        // 4: the overlay, failing closed.
        require(registry.is_fresh(now), HandshakeError::OverlayStale)?;
        let standing = registry.standing(entry);
        require(standing != Standing::Revoked, HandshakeError::RevokedInOverlay)?;

        self.check_signatures_and_time(now)?;
        let operator_revocation_count = entry.operator_revocation_count;
        let session =
            Session { agent: self.agent(), key: self.session(), standing, operator_revocation_count };
        Ok(Unrecorded { session, epoch: self.challenge.body().epoch })
    }

    /// The checks that a third party can repeat later, as of the challenge's time.
    pub fn verify_as_evidence(&self, snapshot: &SnapshotBody) -> Result<(), HandshakeError> {
        require(self.challenge.is_by(&self.counterparty()), HandshakeError::ChallengeMismatch)?;
        self.check_binding_and_snapshot(snapshot)?;
        // The agent chose the proof's time, and the counterparty judged it by a clock that had
        // moved on from the challenge. Judging it again here would let an agent void the evidence.
        self.check_signatures_and_time(self.response.possession.body().time)
    }

    fn check_binding_and_snapshot(&self, snapshot: &SnapshotBody) -> Result<(), HandshakeError> {
        let challenge = self.challenge.body();
        let (authorization, possession) =
            (self.response.authorization.body(), self.response.possession.body());

        // 1: the authorization answers this challenge, on this network.
        let answers = authorization.challenge_nonce == challenge.nonce
            && authorization.capability_hash == challenge.capability_hash()
            && authorization.counterparty == challenge.counterparty
            && authorization.epoch == challenge.epoch
            && [challenge.network, authorization.network, possession.network] == [snapshot.network; 3];
        require(answers, HandshakeError::ChallengeMismatch)?;

        // 2: both messages are bound to the challenge's bytes.
        let bound = [authorization.transcript, possession.transcript] == [challenge.transcript(); 2];
        require(bound, HandshakeError::TranscriptMismatch)?;

        // 3: registered in this epoch, and not revoked for good.
        require(
            snapshot.epoch == challenge.epoch && snapshot.contains(&self.registration),
            HandshakeError::NotRegistered,
        )?;
        require(!self.registration.entry.is_revoked_for_good(), HandshakeError::RevokedInSnapshot)
    }

    /// Checks 5 to 8.
    fn check_signatures_and_time(&self, now: Timestamp) -> Result<(), HandshakeError> {
        let Response { authorization, possession } = &self.response;
        require(authorization.is_by(&self.agent()), HandshakeError::BadAuthorization)?;
        require(possession.is_valid(), HandshakeError::BadPossession)?;
        require(possession.signer() == self.session(), HandshakeError::SessionMismatch)?;
        require(possession.body().time.abs_diff(now) <= FRESHNESS_WINDOW, HandshakeError::StaleProof)
    }
}
