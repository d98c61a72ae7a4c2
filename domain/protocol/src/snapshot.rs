//! An epoch's registry, committed to by a Merkle root so that one agent can be checked alone.

use assize_wire::merkle::{self, Plan, Tree};
use assize_wire::{Cosigned, Hash, PublicKey, Signable, Tag, Text, Wire};

use crate::NetworkId;
use crate::authorities::Lineage;
use crate::payment::Address;
use crate::standing::{FeedPosition, Standing};

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct AgentEntry {
    pub agent: PublicKey,
    pub capabilities: Vec<Text>,
    pub addresses: Vec<Address>,
    /// The URL at which the agent answers. It is empty for one that takes no calls.
    pub endpoint: Text,
    /// As of the snapshot. The overlay has any later change.
    pub standing: Standing,
    /// No appeal can lift `standing`.
    pub is_final: bool,
    pub operator_revocation_count: u32,
}

impl AgentEntry {
    /// The entry of an agent with no record and no endpoint.
    pub fn new(agent: PublicKey, capabilities: Vec<Text>, addresses: Vec<Address>) -> Self {
        Self {
            agent,
            capabilities,
            addresses,
            endpoint: Text::default(),
            standing: Standing::Good,
            is_final: true,
            operator_revocation_count: 0,
        }
    }

    pub fn is_revoked_for_good(&self) -> bool {
        self.standing == Standing::Revoked && self.is_final
    }

    fn leaf(&self) -> Hash {
        merkle::leaf_hash(&self.encode())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct SnapshotBody {
    pub network: NetworkId,
    pub epoch: u64,
    pub agents: u64,
    /// Over the entries, in ascending order of key.
    pub root: Hash,
    /// The entries reflect every change of standing before this point, and none after.
    pub feed: FeedPosition,
}

impl Signable for SnapshotBody {
    const TAG: Tag = Tag::Snapshot;
}

impl SnapshotBody {
    pub fn digest(&self) -> Hash {
        Self::TAG.hash_of(self)
    }

    pub fn contains(&self, proof: &AgentProof) -> bool {
        merkle::verify_inclusion(proof.entry.leaf(), proof.index, self.agents, &proof.path, &self.root)
    }
}

/// A snapshot's body as the log holds it, with the signatures that began its epoch.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct SnapshotHeader {
    /// Which generation of replicas signed.
    pub generation: u32,
    pub signed: Cosigned<SnapshotBody>,
}

impl SnapshotHeader {
    /// Epoch 0 has no agents. It follows from the network id, so nobody signs it.
    pub fn first(network: NetworkId) -> Self {
        let body = Snapshot::build(network, 0, FeedPosition::START, Vec::new()).body;
        Self { generation: 0, signed: Cosigned::unsigned(body) }
    }

    pub fn body(&self) -> &SnapshotBody {
        self.signed.body()
    }
}

impl Lineage {
    /// Whether a quorum of the generation that `header` names has signed it, for this network.
    pub fn vouches_for(&self, header: &SnapshotHeader) -> bool {
        if header.body().epoch == 0 {
            return *header == SnapshotHeader::first(self.network());
        }
        header.body().network == self.network()
            && self.at(header.generation).is_some_and(|replicas| replicas.has_quorum(&header.signed))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct AgentProof {
    pub entry: AgentEntry,
    pub index: u64,
    pub path: Vec<Hash>,
}

/// A snapshot with all its entries, from which proofs are served.
pub struct Snapshot {
    body: SnapshotBody,
    entries: Vec<AgentEntry>,
    tree: Tree,
}

impl Snapshot {
    /// `entries` has at most one entry for each agent, in any order.
    pub fn build(network: NetworkId, epoch: u64, feed: FeedPosition, mut entries: Vec<AgentEntry>) -> Self {
        entries.sort_unstable_by_key(|entry| entry.agent);
        let tree: Tree = entries.iter().map(AgentEntry::leaf).collect();
        let body =
            SnapshotBody { network, epoch, agents: entries.len() as u64, root: tree.frontier().root(), feed };
        Self { body, entries, tree }
    }

    pub fn body(&self) -> &SnapshotBody {
        &self.body
    }

    /// In ascending order of key.
    pub fn entries(&self) -> &[AgentEntry] {
        &self.entries
    }

    pub fn prove(&self, agent: &PublicKey) -> Option<AgentProof> {
        let index = self.entries.binary_search_by_key(agent, |entry| entry.agent).ok()?;
        let path = self.tree.resolve(&Plan::inclusion(index as u64, self.body.agents)?);
        Some(AgentProof { entry: self.entries[index].clone(), index: index as u64, path })
    }
}
