//! The keys that a court or a replica derives from its seed.

use assize_protocol::authorities::{CourtKeys, Replica};
use assize_protocol::keys::derive;
use assize_wire::{Keypair, Text};

use crate::ballot::ShareKey;
use crate::payout::VaultKey;
use crate::vrf::VrfKey;

#[derive(Clone)]
pub struct CourtSecrets {
    pub key: Keypair,
    pub vrf: VrfKey,
}

impl CourtSecrets {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self {
            key: Keypair::from_secret(&derive(seed, "court-key", &[])),
            vrf: VrfKey::from_seed(&derive(seed, "court-vrf-key", &[])),
        }
    }

    pub fn public(&self) -> CourtKeys {
        CourtKeys { key: self.key.public(), vrf_key: self.vrf.public() }
    }
}

#[derive(Clone)]
pub struct ReplicaSecrets {
    pub key: Keypair,
    pub shares: ShareKey,
    pub vault: VaultKey,
}

impl ReplicaSecrets {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self {
            key: Keypair::from_secret(&derive(seed, "replica-key", &[])),
            shares: ShareKey::from_seed(&derive(seed, "replica-share-key", &[])),
            vault: VaultKey::from_seed(&derive(seed, "replica-vault-key", &[])),
        }
    }

    pub fn public(&self, url: Text) -> Replica {
        Replica {
            key: self.key.public(),
            share_key: self.shares.public(),
            vault_signer: self.vault.address(),
            url,
        }
    }
}
