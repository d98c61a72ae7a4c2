//! The keys that run a network, and the chain of handovers by which a client follows them.

use std::collections::BTreeSet;

use assize_wire::{Bytes, Cosigned, PublicKey, Signable, Tag, Text, Wire};

use crate::NetworkId;
use crate::mint::MintInfo;
use crate::payment::EvmAddress;

/// Opening a ballot tries every quorum of its shares, which bounds the number of replicas.
pub const MAX_REPLICAS: usize = 11;
/// With fewer, one replica alone could read a ballot or one fault could stop the network.
pub const MIN_REPLICAS: usize = 3;
pub const MAX_GOVERNORS: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct CourtKeys {
    pub key: PublicKey,
    pub vrf_key: [u8; 32],
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Replica {
    pub key: PublicKey,
    /// The X25519 key to which ballot shares are encrypted.
    pub share_key: [u8; 32],
    /// The address that signs payout roots for the vault.
    pub vault_signer: EvmAddress,
    pub url: Text,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Governance {
    pub keys: Vec<PublicKey>,
    pub threshold: u32,
}

impl Governance {
    pub fn approves<T: Signable>(&self, signed: &Cosigned<T>) -> bool {
        signed.count_signers(self.keys.iter().copied()) >= self.threshold as usize
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Authorities {
    pub court: CourtKeys,
    pub replicas: Vec<Replica>,
    pub governance: Governance,
    pub mint: MintInfo,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AuthorityError {
    #[error(
        "a network has {MIN_REPLICAS} to {MAX_REPLICAS} replicas, each with keys and an address of its own"
    )]
    Replicas,
    #[error("governance has 1 to {MAX_GOVERNORS} distinct keys, and a threshold from 1 to their number")]
    Governance,
    #[error("{0}")]
    Mint(&'static str),
    #[error("the handover is for another network")]
    WrongNetwork,
    #[error("the next handover is number {0}")]
    OutOfTurn(u32),
    #[error("a handover needs the signatures of governance and of more than two thirds of the replicas")]
    TooFewSignatures,
}

pub fn all_distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> bool {
    let mut seen = BTreeSet::new();
    items.into_iter().all(|item| seen.insert(item))
}

/// More than two thirds, as the vault also counts its signers.
pub fn supermajority_of(signers: usize) -> usize {
    signers * 2 / 3 + 1
}

impl Authorities {
    pub fn validate(&self) -> Result<(), AuthorityError> {
        let replicas = &self.replicas;
        let sound = (MIN_REPLICAS..=MAX_REPLICAS).contains(&replicas.len())
            && all_distinct(self.replica_keys())
            && all_distinct(replicas.iter().map(|replica| replica.share_key))
            && all_distinct(self.vault_signers().into_iter().chain([EvmAddress([0; 20])]));
        if !sound {
            return Err(AuthorityError::Replicas);
        }
        self.mint.validate().map_err(AuthorityError::Mint)?;
        let Governance { keys, threshold } = &self.governance;
        let sound = keys.len() <= MAX_GOVERNORS
            && all_distinct(keys)
            && (1..=keys.len()).contains(&(*threshold as usize));
        if sound { Ok(()) } else { Err(AuthorityError::Governance) }
    }

    pub fn replica_keys(&self) -> impl Iterator<Item = PublicKey> {
        self.replicas.iter().map(|replica| replica.key)
    }

    pub fn replica_position(&self, key: &PublicKey) -> Option<usize> {
        self.replica_keys().position(|replica| replica == *key)
    }

    /// In ascending order, so that two sets compare as lists.
    pub fn vault_signers(&self) -> Vec<EvmAddress> {
        let mut signers: Vec<_> = self.replicas.iter().map(|replica| replica.vault_signer).collect();
        signers.sort();
        signers
    }

    /// A majority of the replicas: enough to cosign, to move the clock and to open a ballot.
    pub fn quorum(&self) -> usize {
        self.replicas.len() / 2 + 1
    }

    /// More than two thirds of the replicas: enough to establish a chain fact or to move funds or keys.
    pub fn supermajority(&self) -> usize {
        supermajority_of(self.replicas.len())
    }

    pub fn has_quorum<T: Signable>(&self, signed: &Cosigned<T>) -> bool {
        signed.count_signers(self.replica_keys()) >= self.quorum()
    }

    /// Checks that these authorities, of `generation`, hand over to the next.
    pub fn check_handover(
        &self,
        network: NetworkId,
        generation: u32,
        signed: &Cosigned<Handover>,
    ) -> Result<(), AuthorityError> {
        let handover = signed.body();
        if handover.network != network {
            return Err(AuthorityError::WrongNetwork);
        }
        if handover.generation != generation + 1 {
            return Err(AuthorityError::OutOfTurn(generation + 1));
        }
        if !self.governance.approves(signed)
            || signed.count_signers(self.replica_keys()) < self.supermajority()
        {
            return Err(AuthorityError::TooFewSignatures);
        }
        handover.authorities.validate()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Handover {
    pub network: NetworkId,
    /// The genesis is generation 0.
    pub generation: u32,
    pub authorities: Authorities,
    /// If the vault's signers change, the present signers' signatures over that change.
    pub vault_signatures: Vec<Bytes>,
}

impl Signable for Handover {
    const TAG: Tag = Tag::Handover;
}

/// Every generation of a network's authorities that a client has verified, from the genesis on.
#[derive(Debug, Clone)]
pub struct Lineage {
    network: NetworkId,
    founders: Authorities,
    handovers: Vec<Cosigned<Handover>>,
}

impl Lineage {
    pub fn new(network: NetworkId, founders: Authorities) -> Self {
        Self { network, founders, handovers: Vec::new() }
    }

    pub fn network(&self) -> NetworkId {
        self.network
    }

    pub fn generation(&self) -> u32 {
        self.handovers.len() as u32
    }

    pub fn current(&self) -> &Authorities {
        self.handovers.last().map_or(&self.founders, |handover| &handover.body().authorities)
    }

    pub fn at(&self, generation: u32) -> Option<&Authorities> {
        self.generations().nth(generation as usize)
    }

    /// From the founders to the current one.
    pub fn generations(&self) -> impl DoubleEndedIterator<Item = &Authorities> {
        std::iter::once(&self.founders)
            .chain(self.handovers.iter().map(|handover| &handover.body().authorities))
    }

    pub fn handovers(&self) -> &[Cosigned<Handover>] {
        &self.handovers
    }

    /// Each replica that the network has ever had, once, as its latest generation describes it.
    pub fn every_replica(&self) -> impl Iterator<Item = &Replica> {
        let mut seen = BTreeSet::new();
        self.generations()
            .rev()
            .flat_map(|keys| &keys.replicas)
            .filter(move |replica| seen.insert(replica.key))
    }

    pub fn extend(&mut self, handover: &Cosigned<Handover>) -> Result<(), AuthorityError> {
        self.current().check_handover(self.network, self.generation(), handover)?;
        self.handovers.push(handover.clone());
        Ok(())
    }
}
