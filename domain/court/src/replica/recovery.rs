//! How a court that may have lost part of its log picks the history to go on with.

use assize_protocol::overlay::{Checkpoint, EmergencyOverlay};
use assize_protocol::{NetworkId, Timestamp};
use assize_wire::{Cosigned, Signable, Signed, Tag, Wire};

/// The court's request for a replica's tail. Having answered, the replica takes no entry that was
/// sent to it before, so the answer stays true.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct CourtStart {
    pub network: NetworkId,
    pub time: Timestamp,
}

impl Signable for CourtStart {
    const TAG: Tag = Tag::CourtStart;
}

/// The end of a replica's log, with the signatures that show it did not make that log up.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Tail {
    Genesis,
    /// As the court sent it.
    Signed(Signed<Checkpoint>),
    /// The replica has just given up everything after this.
    Cosigned(Cosigned<EmergencyOverlay>),
}

/// Picks the longest history that `quorum` of the replicas' `tails` are prefixes of, from the court's
/// `own` and the tails themselves. `None` means that more replicas must answer first.
///
/// Any cosigned checkpoint is in the tail of one of those replicas, so it is in that history; and
/// since they can all go on to sign it, the network does not stall. Taking the longest tail alone
/// would give neither.
pub fn choose_history(
    own: Checkpoint,
    tails: &[Checkpoint],
    quorum: usize,
    is_prefix: impl Fn(&Checkpoint, &Checkpoint) -> bool,
) -> Option<Checkpoint> {
    let support = |history: &Checkpoint| tails.iter().filter(|tail| is_prefix(tail, history)).count();
    let viable = tails.iter().chain([&own]).filter(|history| support(history) >= quorum);
    // Where it can, the court keeps its own log, and with it the receipts that are not yet cosigned.
    viable.max_by_key(|history| (is_prefix(&own, history), history.size)).copied()
}
