//! What a replica says that it has acknowledged, and how replicas fetch that from each other.

use assize_wire::{Hash, PublicKey, Signable, Tag, Wire};

use crate::{NetworkId, Timestamp};

/// The digests of the registrations that a declaration names.
#[derive(Debug, Clone, Default, PartialEq, Eq, Wire)]
pub struct Contents(pub Vec<Hash>);

impl Contents {
    /// Any more wait for the next epoch, oldest first.
    pub const MAX_REGISTRATIONS: usize = 100_000;

    pub fn digest(&self) -> Hash {
        Tag::DeclarationContents.hash_of(self)
    }
}

/// A replica signs one only once it has checked and stored every registration in the contents. So
/// with a quorum's signatures, an honest replica can supply them to all the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct Declaration {
    pub network: NetworkId,
    /// The epoch whose snapshot the registrations are for.
    pub epoch: u64,
    pub replica: PublicKey,
    pub contents: Hash,
}

impl Signable for Declaration {
    const TAG: Tag = Tag::Declaration;
}

/// Registrations hold pseudonyms, so a replica gives them only to a current replica that signs for them.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct RegistrationRequest {
    pub network: NetworkId,
    /// The replica that is asked.
    pub holder: PublicKey,
    pub time: Timestamp,
    pub registrations: Vec<Hash>,
}

impl RegistrationRequest {
    pub const MAX_REGISTRATIONS: usize = 256;
}

impl Signable for RegistrationRequest {
    const TAG: Tag = Tag::RegistrationRequest;
}
