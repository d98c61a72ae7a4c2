//! What replicas cosign, and the view of the registry that a client builds from it.

use std::collections::BTreeMap;

use assize_wire::{Cosigned, Hash, Signable, Tag, Wire};

use crate::authorities::Lineage;
use crate::snapshot::{AgentEntry, SnapshotBody, SnapshotHeader};
use crate::standing::{FeedPosition, Standing, StandingChange, revocation_tag};
use crate::{NetworkId, Seconds, Timestamp};

/// The first `size` entries of a network's log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Checkpoint {
    pub network: NetworkId,
    pub size: u64,
    pub root: Hash,
}

impl Signable for Checkpoint {
    const TAG: Tag = Tag::Checkpoint;
}

/// The registry's state at a signing point. It holds the checkpoint, so one signature covers both.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct EmergencyOverlay {
    pub checkpoint: Checkpoint,
    /// The replicas' clock at that entry.
    pub time: Timestamp,
    /// Which generation of replicas signs it.
    pub generation: u32,
    /// The digest of the snapshot that it extends.
    pub snapshot: Hash,
    pub feed: FeedPosition,
}

impl Signable for EmergencyOverlay {
    const TAG: Tag = Tag::Overlay;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum OverlayError {
    #[error("the overlay is for another network")]
    WrongNetwork,
    #[error("the overlay is signed by a generation of replicas that no known handover names")]
    UnknownGeneration,
    #[error("fewer than a quorum of the replicas signed the overlay")]
    NoQuorum,
    #[error("the overlay is from earlier in the log than the one already held")]
    Rollback,
    #[error("the snapshot is not the one that the overlay extends")]
    WrongSnapshot,
    #[error("fewer than a quorum of the replicas of its time signed the snapshot")]
    UnsignedSnapshot,
    #[error("the changes of standing do not add up to the overlay's digest")]
    WrongChanges,
}

impl Lineage {
    pub fn check_overlay(&self, signed: &Cosigned<EmergencyOverlay>) -> Result<(), OverlayError> {
        if signed.body().checkpoint.network != self.network() {
            return Err(OverlayError::WrongNetwork);
        }
        let authorities = self.at(signed.body().generation).ok_or(OverlayError::UnknownGeneration)?;
        if authorities.has_quorum(signed) { Ok(()) } else { Err(OverlayError::NoQuorum) }
    }
}

/// How much of the registry a client holds, so that it is sent only what has changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct RegistryCursor {
    pub snapshot: Hash,
    pub changes: u64,
}

/// An overlay with what a client lacks to use it.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct RegistryUpdate {
    pub overlay: Cosigned<EmergencyOverlay>,
    pub snapshot: SnapshotHeader,
    /// From the client's cursor, or else from the snapshot, up to the overlay's position.
    pub changes: Vec<StandingChange>,
}

/// A snapshot and an overlay that a quorum of replicas vouched for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Registry {
    overlay: Cosigned<EmergencyOverlay>,
    snapshot: SnapshotHeader,
    /// By revocation tag, each standing that has changed since the snapshot, and whether it is final.
    changed: BTreeMap<Hash, (Standing, bool)>,
    validity: Seconds,
}

impl Registry {
    /// Where the changes in an update to `snapshot` must start, for a client that holds `held`.
    fn resume_from(held: Option<&Self>, snapshot: &SnapshotBody) -> FeedPosition {
        held.filter(|held| held.snapshot() == snapshot).map_or(snapshot.feed, |held| held.overlay.body().feed)
    }

    /// Verifies `update` and moves `held` forward to it; on an error, `held` is as it was. An overlay
    /// will count for `validity` after its time.
    pub fn update(
        held: &mut Option<Self>,
        update: RegistryUpdate,
        lineage: &Lineage,
        validity: Seconds,
    ) -> Result<(), OverlayError> {
        let RegistryUpdate { overlay, snapshot, changes } = update;
        lineage.check_overlay(&overlay)?;
        let new = overlay.body();
        let goes_back = |old: &EmergencyOverlay| {
            new.checkpoint.size < old.checkpoint.size || new.generation < old.generation
        };
        if held.as_ref().is_some_and(|held| goes_back(held.overlay.body())) {
            return Err(OverlayError::Rollback);
        }
        if snapshot.signed.digest() != new.snapshot {
            return Err(OverlayError::WrongSnapshot);
        }
        let is_known = held.as_ref().is_some_and(|held| held.snapshot == snapshot);
        if snapshot.generation > new.generation || !(is_known || lineage.vouches_for(&snapshot)) {
            return Err(OverlayError::UnsignedSnapshot);
        }
        if changes.iter().fold(Self::resume_from(held.as_ref(), snapshot.body()), FeedPosition::after)
            != new.feed
        {
            return Err(OverlayError::WrongChanges);
        }
        let mut changed = held
            .take()
            .filter(|held| held.snapshot() == snapshot.body())
            .map(|held| held.changed)
            .unwrap_or_default();
        changed.extend(
            changes.iter().map(|change| (revocation_tag(&change.agent), (change.standing, change.is_final))),
        );
        *held = Some(Self { overlay, snapshot, changed, validity });
        Ok(())
    }

    pub fn cursor(&self) -> RegistryCursor {
        RegistryCursor { snapshot: self.overlay.body().snapshot, changes: self.overlay.body().feed.changes }
    }

    pub fn overlay(&self) -> &Cosigned<EmergencyOverlay> {
        &self.overlay
    }

    pub fn snapshot(&self) -> &SnapshotBody {
        self.snapshot.body()
    }

    pub fn header(&self) -> &SnapshotHeader {
        &self.snapshot
    }

    pub fn is_fresh(&self, now: Timestamp) -> bool {
        now < self.overlay.body().time.saturating_add(self.validity)
    }

    /// The standing of an agent whose entry is in the snapshot.
    pub fn standing(&self, entry: &AgentEntry) -> Standing {
        self.changed.get(&revocation_tag(&entry.agent)).map_or(entry.standing, |(standing, _)| *standing)
    }

    /// An entry of the snapshot with its standing as of the overlay.
    pub fn current(&self, entry: AgentEntry) -> AgentEntry {
        match self.changed.get(&revocation_tag(&entry.agent)) {
            Some(&(standing, is_final)) => AgentEntry { standing, is_final, ..entry },
            None => entry,
        }
    }
}
