//! The proposal file that goes from signer to signer. It carries the genesis and the handovers, so a
//! signer checks it against the network id alone, on a machine with no network.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use assize_court::command::{Action, Proposal};
use assize_court::genesis::Genesis;
use assize_court::payout::{EvmSignature, VaultKey};
use assize_protocol::NetworkId;
use assize_protocol::authorities::{Authorities, Handover, Lineage};
use assize_wire::{Bytes, Cosigned, Endorsement, Hash, PublicKey, Wire};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::files;

#[derive(Clone, Wire)]
pub enum Motion {
    Decision(Box<Cosigned<Proposal>>),
    Handover(Box<Cosigned<Handover>>),
}

impl Motion {
    /// What governors and replicas sign.
    pub fn digest(&self) -> Hash {
        match self {
            Self::Decision(signed) => signed.digest(),
            Self::Handover(signed) => signed.digest(),
        }
    }

    /// The same for every copy, whichever vault signatures it has gathered.
    pub fn id(&self) -> Hash {
        match self {
            Self::Decision(signed) => signed.digest(),
            Self::Handover(signed) => {
                Cosigned::unsigned(Handover { vault_signatures: Vec::new(), ..signed.body().clone() })
                    .digest()
            }
        }
    }

    fn signatures(&self) -> &[Endorsement] {
        match self {
            Self::Decision(signed) => &signed.signatures,
            Self::Handover(signed) => &signed.signatures,
        }
    }

    fn signatures_mut(&mut self) -> &mut Vec<Endorsement> {
        match self {
            Self::Decision(signed) => &mut signed.signatures,
            Self::Handover(signed) => &mut signed.signatures,
        }
    }

    fn vault_signatures(&self) -> &[Bytes] {
        match self {
            Self::Decision(_) => &[],
            Self::Handover(signed) => &signed.body().vault_signatures,
        }
    }

    pub fn into_action(self) -> Action {
        match self {
            Self::Decision(signed) => Action::Govern(signed),
            Self::Handover(signed) => Action::HandOver(signed),
        }
    }
}

/// Canonical bytes only: words in the file could differ from what is signed.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    genesis: Bytes,
    handovers: Vec<Bytes>,
    motion: Bytes,
}

/// How many more signatures of each kind are needed.
#[derive(Default, PartialEq, Serialize)]
pub struct Missing {
    pub vault: usize,
    pub governors: usize,
    pub replicas: usize,
}

pub struct Paper {
    pub genesis: Genesis,
    pub lineage: Lineage,
    pub motion: Motion,
}

/// The contract counts only those handovers that changed its signers.
pub fn next_vault_generation(lineage: &Lineage) -> u64 {
    let sets: Vec<_> = lineage.generations().map(Authorities::vault_signers).collect();
    sets.windows(2).filter(|pair| pair[0] != pair[1]).count() as u64 + 1
}

impl Paper {
    pub fn read(path: &Path, network: NetworkId) -> Result<Self> {
        Self::verify(files::read_json(path)?, network).with_context(|| path.display().to_string())
    }

    pub fn read_merged(paths: &[PathBuf], network: NetworkId) -> Result<Self> {
        let (first, others) = paths.split_first().context("name a proposal file")?;
        let mut merged = Self::read(first, network)?;
        for path in others {
            merged.merge(Self::read(path, network)?).with_context(|| path.display().to_string())?;
        }
        Ok(merged)
    }

    fn verify(stored: Stored, network: NetworkId) -> Result<Self> {
        let genesis = Genesis::decode(&stored.genesis)?;
        ensure!(genesis.network() == network, "it is for network {}, not {network}", genesis.network());
        let mut lineage = genesis.lineage();
        for handover in &stored.handovers {
            lineage.extend(&Wire::decode(handover)?)?;
        }
        let mut paper = Self { genesis, lineage, motion: Motion::decode(&stored.motion)? };
        let named = match &paper.motion {
            Motion::Decision(signed) => signed.body().network,
            Motion::Handover(signed) => {
                let is_next = signed.body().generation == paper.lineage.generation() + 1;
                ensure!(is_next, "its handover does not follow the ones that it carries");
                signed.body().authorities.validate()?;
                signed.body().network
            }
        };
        ensure!(named == network, "its motion is for network {named}, not {network}");
        let carried = paper.motion.vault_signatures();
        ensure!(
            paper.checked_vault_signatures(carried)?.len() == carried.len(),
            "a vault signature is repeated"
        );
        for signature in std::mem::take(paper.motion.signatures_mut()) {
            paper.add_signature(signature)?;
        }
        Ok(paper)
    }

    fn to_json(&self) -> Value {
        json!(Stored {
            genesis: Bytes::of(&self.genesis),
            handovers: self.lineage.handovers().iter().map(Bytes::of).collect(),
            motion: Bytes::of(&self.motion),
        })
    }

    pub fn create(&self, path: &Path) -> Result<()> {
        files::create_secret(path, &format!("{:#}", self.to_json()))
    }

    /// Merges with the file, to which someone else may have added since it was read.
    pub fn save_into(&mut self, path: &Path) -> Result<()> {
        files::update_json(path, |stored| {
            let stored = serde_json::from_value(stored.context("it is gone")?)?;
            self.merge(Self::verify(stored, self.lineage.network())?)?;
            Ok(self.to_json())
        })
    }

    fn merge(&mut self, mut other: Self) -> Result<()> {
        ensure!(self.motion.id() == other.motion.id(), "it is a copy of another proposal");
        if self.motion.signatures().is_empty() {
            if other.motion.signatures().is_empty() {
                return self.add_vault_signatures(other.motion.vault_signatures());
            }
            std::mem::swap(self, &mut other);
        }
        ensure!(
            other.motion.signatures().is_empty() || self.motion.digest() == other.motion.digest(),
            "it was signed over other vault signatures: everyone must sign copies of one merged file"
        );
        other.motion.signatures().iter().try_for_each(|signature| self.add_signature(*signature))
    }

    pub fn add_signature(&mut self, signature: Endorsement) -> Result<()> {
        let (signer, present) = (signature.signer, self.lineage.current());
        let has_a_say = present.governance.keys.contains(&signer)
            || (matches!(self.motion, Motion::Handover(_)) && present.replica_position(&signer).is_some());
        ensure!(has_a_say, "{signer} is not a key that signs this proposal: check the key and --role");
        ensure!(signature.covers(&self.motion.digest()), "the signature of {signer} is not valid");
        if !self.signers().contains(&signer) {
            self.motion.signatures_mut().push(signature);
        }
        Ok(())
    }

    /// What the present vault signers must sign, if this motion replaces any of them.
    pub fn vault_change(&self) -> Option<Hash> {
        let Motion::Handover(signed) = &self.motion else { return None };
        let (signers, generation) =
            (signed.body().authorities.vault_signers(), next_vault_generation(&self.lineage));
        (signers != self.lineage.current().vault_signers())
            .then(|| self.genesis.charter.vault.domain().signer_change_digest(generation, &signers))
    }

    pub fn sign_for_vault(&mut self, key: &VaultKey) -> Result<()> {
        let change = self.vault_change().context("the vault's signers do not change")?;
        self.add_vault_signatures(&[Bytes(key.sign(&change).0.to_vec())])
    }

    /// One for each signer, in the signers' order, so that the order of merging does not matter.
    fn checked_vault_signatures(&self, signatures: &[Bytes]) -> Result<Vec<Bytes>> {
        let (change, present) = (self.vault_change(), self.lineage.current().vault_signers());
        let signer_of = |bytes: &[u8]| EvmSignature(bytes.try_into().ok()?).signer(&change?);
        let mut by_signer = BTreeMap::new();
        for signature in signatures {
            match signer_of(signature) {
                Some(signer) if present.contains(&signer) => by_signer.insert(signer, signature.clone()),
                _ => bail!("a vault signature is not from one of the present replicas"),
            };
        }
        Ok(by_signer.into_values().collect())
    }

    /// They are part of the handover's body, so this is only for a motion that nobody has signed yet.
    fn add_vault_signatures(&mut self, more: &[Bytes]) -> Result<()> {
        let vault_signatures =
            self.checked_vault_signatures(&[self.motion.vault_signatures(), more].concat())?;
        if let Motion::Handover(signed) = &mut self.motion {
            **signed = Cosigned::unsigned(Handover { vault_signatures, ..signed.body().clone() });
        }
        Ok(())
    }

    pub fn signers(&self) -> Vec<PublicKey> {
        self.motion.signatures().iter().map(|signature| signature.signer).collect()
    }

    pub fn missing(&self) -> Missing {
        let (present, signers) = (self.lineage.current(), self.signers());
        let governors = present.governance.keys.iter().filter(|key| signers.contains(key)).count();
        let replicas = present.replica_keys().filter(|key| signers.contains(key)).count();
        let short_of_supermajority = |count| present.supermajority().saturating_sub(count);
        Missing {
            vault: self
                .vault_change()
                .map_or(0, |_| short_of_supermajority(self.motion.vault_signatures().len())),
            governors: (present.governance.threshold as usize).saturating_sub(governors),
            replicas: match self.motion {
                Motion::Decision(_) => 0,
                Motion::Handover(_) => short_of_supermajority(replicas),
            },
        }
    }
}
