//! The Merkle tree of cumulative payouts, and the EIP-712 messages that the vault checks.
//!
//! Nodes are stored by their hash and never change, so a proof can be read for any root.

use alloy_primitives::{Address, U256, keccak256};
use alloy_sol_types::{SolStruct, SolValue, eip712_domain, sol};
use assize_protocol::Amount;
use assize_protocol::payment::EvmAddress;
use assize_wire::{Hash, Wire};
use k256::ecdsa::SigningKey;

use crate::genesis::Vault;
use crate::state::{Halt, View};
use crate::tables::{PAYOUT_NODES, PAYOUT_SLOTS, PAYOUTS};

sol! {
    struct PayoutRoot { uint64 sequence; bytes32 root; }
    struct SignerChange { uint64 generation; address[] signers; }
}

assize_wire::byte_array!(
    /// A secp256k1 signature as r, s and v.
    EvmSignature, 65
);

impl EvmSignature {
    /// Takes only the form that the contract takes: a low s, and v of 27 or 28.
    pub fn signer(&self, digest: &Hash) -> Option<EvmAddress> {
        let signature = alloy_primitives::Signature::from_raw_array(&self.0).ok()?;
        let canonical = signature.normalize_s().is_none() && signature.as_bytes() == self.0;
        let signer = signature.recover_address_from_prehash(&digest.0.into()).ok()?;
        canonical.then_some(EvmAddress(signer.into()))
    }
}

#[derive(Clone)]
pub struct VaultKey(SigningKey);

impl VaultKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_slice(seed).expect("fewer than one random seed in 2^127 is out of range"))
    }

    pub fn address(&self) -> EvmAddress {
        EvmAddress(Address::from_private_key(&self.0).into())
    }

    pub fn sign(&self, digest: &Hash) -> EvmSignature {
        let signed = self.0.sign_prehash_recoverable(&digest.0).expect("a digest has 32 bytes");
        EvmSignature(alloy_primitives::Signature::from(signed).as_bytes())
    }
}

/// What ties a signature to one vault.
pub struct VaultDomain {
    pub chain_id: u64,
    pub address: EvmAddress,
}

impl Vault {
    pub fn domain(&self) -> VaultDomain {
        VaultDomain { chain_id: self.chain_id, address: self.address }
    }
}

impl VaultDomain {
    fn digest(&self, message: &impl SolStruct) -> Hash {
        let domain = eip712_domain! {
            name: "BondVault", version: "1", chain_id: self.chain_id, verifying_contract: self.address.0.into(),
        };
        Hash(message.eip712_signing_hash(&domain).0)
    }

    pub fn root_digest(&self, sequence: u64, root: &Hash) -> Hash {
        self.digest(&PayoutRoot { sequence, root: root.0.into() })
    }

    /// `generation` counts the vault's own changes of signers, from 1.
    pub fn signer_change_digest(&self, generation: u64, signers: &[EvmAddress]) -> Hash {
        self.digest(&SignerChange {
            generation,
            signers: signers.iter().map(|signer| signer.0.into()).collect(),
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub enum PayoutNode {
    Leaf {
        payee: EvmAddress,
        total: Amount,
    },
    /// An empty subtree is the zero hash.
    Branch {
        left: Hash,
        right: Hash,
    },
}

impl PayoutNode {
    /// As OpenZeppelin's `MerkleProof` expects: leaves hashed twice, and pairs sorted.
    pub fn hash(&self) -> Hash {
        Hash(match self {
            Self::Leaf { payee, total } => {
                keccak256(keccak256((Address::from(payee.0), U256::from(total.units())).abi_encode())).0
            }
            Self::Branch { left, right } => keccak256([left.min(right).0, left.max(right).0].concat()).0,
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Wire)]
pub struct PayoutTree {
    pub root: Hash,
    pub payees: u64,
}

impl PayoutTree {
    fn depth(&self) -> u32 {
        self.payees.next_power_of_two().ilog2()
    }

    /// The hash at `slot`, and its siblings from the leaf up. The slot may be the first unused one.
    fn path(&self, view: &(impl View + ?Sized), slot: u64) -> Result<(Hash, Vec<Hash>), Halt> {
        if slot >> self.depth() > 0 {
            return Ok((Hash::ZERO, [vec![Hash::ZERO; self.depth() as usize], vec![self.root]].concat()));
        }
        let (mut hash, mut siblings) = (self.root, Vec::new());
        for level in (0..self.depth()).rev() {
            let (left, right) = match PAYOUT_NODES.get(view, hash)? {
                Some(PayoutNode::Branch { left, right }) => (left, right),
                _ => (Hash::ZERO, Hash::ZERO),
            };
            let (inside, outside) = if slot >> level & 1 == 0 { (left, right) } else { (right, left) };
            hash = inside;
            siblings.insert(0, outside);
        }
        Ok((hash, siblings))
    }

    /// Puts `leaf` at `slot`, and gives the new nodes to store.
    pub(crate) fn set(
        &mut self,
        view: &impl View,
        slot: u64,
        leaf: PayoutNode,
    ) -> Result<Vec<PayoutNode>, Halt> {
        let (mut nodes, mut hash) = (vec![leaf], leaf.hash());
        for (level, sibling) in self.path(view, slot)?.1.into_iter().enumerate() {
            let (left, right) = if slot >> level & 1 == 0 { (hash, sibling) } else { (sibling, hash) };
            let branch = PayoutNode::Branch { left, right };
            hash = branch.hash();
            nodes.push(branch);
        }
        *self = Self { root: hash, payees: self.payees.max(slot + 1) };
        Ok(nodes)
    }
}

/// A root that is held still until enough replicas have signed it.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct SealedRoot {
    pub sequence: u64,
    pub tree: PayoutTree,
    /// The entry that sealed it. A replica signs only once that is cosigned.
    pub entry: u64,
    pub signers: Vec<EvmAddress>,
    pub signatures: Vec<EvmSignature>,
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Payouts {
    pub tree: PayoutTree,
    pub last_sequence: u64,
    /// How often the vault's signers have changed.
    pub signer_generation: u64,
    pub collecting: Option<SealedRoot>,
    /// The newest root that the vault would take.
    pub signed: Option<SealedRoot>,
}

/// Everything that the vault needs to pay an address.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Claim {
    pub root: SealedRoot,
    pub payee: EvmAddress,
    pub total: Amount,
    pub proof: Vec<Hash>,
}

impl Claim {
    /// `None` until a signed root includes `payee`.
    pub fn read(view: &(impl View + ?Sized), payee: EvmAddress) -> Result<Option<Self>, Halt> {
        let signed = PAYOUTS.load(view, ())?.signed.zip(PAYOUT_SLOTS.get(view, payee)?);
        let Some((root, slot)) = signed.filter(|(root, slot)| *slot < root.tree.payees) else {
            return Ok(None);
        };
        let (leaf, proof) = root.tree.path(view, slot)?;
        match PAYOUT_NODES.load(view, leaf)? {
            PayoutNode::Leaf { total, .. } => Ok(Some(Self { root, payee, total, proof })),
            PayoutNode::Branch { .. } => Err(Halt::Damaged(PAYOUT_NODES.key(leaf))),
        }
    }
}
