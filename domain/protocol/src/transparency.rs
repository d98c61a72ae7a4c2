//! Each replica's signed chain of the snapshots that it built, and the proof that two views differ.

use assize_wire::{Hash, PublicKey, Signable, Signed, Tag, Wire};

use crate::NetworkId;
use crate::authorities::Lineage;
use crate::snapshot::SnapshotHeader;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct TransparencyLogEntry {
    pub network: NetworkId,
    pub epoch: u64,
    pub snapshot: Hash,
    /// The digest of this replica's entry for the epoch before, and zero in epoch 1.
    pub previous: Hash,
}

impl Signable for TransparencyLogEntry {
    const TAG: Tag = Tag::Transparency;
}

impl TransparencyLogEntry {
    /// The entry that follows `last`, or begins a chain.
    pub fn after(last: Option<&Signed<Self>>, network: NetworkId, snapshot: Hash) -> Self {
        let (epoch, previous) = last.map_or((0, Hash::ZERO), |last| (last.body().epoch, last.digest()));
        Self { network, epoch: epoch.saturating_add(1), snapshot, previous }
    }
}

/// How many of `entries`, from the first, are `replica`'s and continue its chain from `last`.
pub fn chained<'e>(
    network: NetworkId,
    replica: &PublicKey,
    mut last: Option<&'e Signed<TransparencyLogEntry>>,
    entries: &'e [Signed<TransparencyLogEntry>],
) -> usize {
    let follows = |entry: &&'e Signed<TransparencyLogEntry>| {
        let expected = TransparencyLogEntry::after(last.replace(entry), network, entry.body().snapshot);
        *entry.body() == expected && entry.is_by(replica)
    };
    entries.iter().take_while(follows).count()
}

/// A signed word on which snapshot an epoch has.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub enum Attestation {
    Quorum(SnapshotHeader),
    Replica(Signed<TransparencyLogEntry>),
}

impl Attestation {
    pub fn epoch(&self) -> u64 {
        match self {
            Self::Quorum(header) => header.body().epoch,
            Self::Replica(entry) => entry.body().epoch,
        }
    }

    pub fn snapshot(&self) -> Hash {
        match self {
            Self::Quorum(header) => header.signed.digest(),
            Self::Replica(entry) => entry.body().snapshot,
        }
    }

    /// The replicas that gave this word; `None` if it is not sound on this network.
    fn signers(&self, lineage: &Lineage) -> Option<Vec<PublicKey>> {
        match self {
            Self::Quorum(header) => {
                let replicas = lineage.at(header.generation)?.replica_keys();
                let signers = replicas.filter(|key| header.signed.count_signers([*key]) == 1);
                lineage.vouches_for(header).then(|| signers.collect())
            }
            Self::Replica(entry) => {
                let is_replica = lineage.every_replica().any(|replica| replica.key == entry.signer());
                let is_sound = is_replica && entry.body().network == lineage.network() && entry.is_valid();
                is_sound.then(|| vec![entry.signer()])
            }
        }
    }
}

/// Two snapshots for one epoch. Honest replicas all build the same, so some signer lied or is faulty.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct SplitView {
    pub one: Attestation,
    pub other: Attestation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SplitViewError {
    #[error("the proof is for another network")]
    WrongNetwork,
    #[error("a handover in the proof is not sound")]
    BadHandover,
    #[error("the two views are of different epochs")]
    DifferentEpochs,
    #[error("the two views agree")]
    SameSnapshot,
    #[error("a view is not signed by this network's replicas")]
    Unsigned,
}

impl SplitView {
    /// Gives the replicas that signed the one view and the other.
    pub fn check(&self, lineage: &Lineage) -> Result<[Vec<PublicKey>; 2], SplitViewError> {
        if self.one.epoch() != self.other.epoch() {
            return Err(SplitViewError::DifferentEpochs);
        }
        if self.one.snapshot() == self.other.snapshot() {
            return Err(SplitViewError::SameSnapshot);
        }
        let signers = self.one.signers(lineage).zip(self.other.signers(lineage));
        signers.map(Into::into).ok_or(SplitViewError::Unsigned)
    }

    /// A split among `views` that passes [`Self::check`]. Views that agree cost no signature check.
    pub fn find(views: &[Attestation], lineage: &Lineage) -> Option<Self> {
        let pairs =
            views.iter().enumerate().flat_map(|(at, one)| views[..at].iter().map(move |other| (one, other)));
        pairs
            .filter(|(one, other)| one.epoch() == other.epoch() && one.snapshot() != other.snapshot())
            .map(|(one, other)| Self { one: one.clone(), other: other.clone() })
            .find(|split| split.check(lineage).is_ok())
    }
}
