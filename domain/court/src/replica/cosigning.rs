//! Signing overlays, and gathering the other replicas' signatures into a quorum.

use std::collections::{BTreeMap, VecDeque};

use assize_protocol::Timestamp;
use assize_protocol::authorities::Lineage;
use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_wire::{Cosigned, PublicKey, Signed, Wire};

use crate::genesis::Timing;

/// An overlay dated ahead would let clients trust it for too long, so a replica waits to sign it.
pub fn may_sign(overlay: &EmergencyOverlay, now: Timestamp, timing: &Timing) -> bool {
    overlay.time <= now.saturating_add(timing.skew)
}

/// Each replica's latest signatures. One that signs junk pushes out only its own.
#[derive(Debug, Clone, Default)]
pub struct Endorsements {
    by_replica: BTreeMap<PublicKey, VecDeque<Signed<EmergencyOverlay>>>,
}

impl Endorsements {
    /// How many signing points one replica may be ahead of another and still meet it.
    pub const DEPTH: usize = 32;

    /// Adds a replica's signature, and gives the overlay if a quorum has now signed it.
    pub fn add(
        &mut self,
        signed: Signed<EmergencyOverlay>,
        lineage: &Lineage,
    ) -> Option<Cosigned<EmergencyOverlay>> {
        let (overlay, digest) = (signed.body().clone(), signed.digest());
        let authorities =
            lineage.at(overlay.generation).filter(|_| overlay.checkpoint.network == lineage.network())?;
        authorities.replica_position(&signed.signer())?;
        let own = self.by_replica.entry(signed.signer()).or_default();
        if own.iter().all(|earlier| earlier.digest() != digest) {
            own.push_front(Some(signed).filter(Signed::is_valid)?);
            own.truncate(Self::DEPTH);
        }
        let signatures = self.by_replica.values().flatten().filter(|signed| signed.digest() == digest);
        let mut cosigned = Cosigned::unsigned(overlay);
        cosigned.signatures = signatures.map(|signed| signed.endorsement).collect();
        (cosigned.signatures.len() >= authorities.quorum()).then_some(cosigned)
    }
}

/// Two histories: one that the court showed a replica, and another that a quorum signed.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct ForkProof {
    pub shown: Signed<Checkpoint>,
    pub cosigned: Cosigned<EmergencyOverlay>,
}
