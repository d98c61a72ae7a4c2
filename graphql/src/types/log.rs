//! Entries, checkpoints and the proofs between them.

use std::sync::Arc;

use assize_court::log;
use assize_protocol::overlay::{self, EmergencyOverlay};
use assize_wire::{Cosigned, Signed, Wire};
use async_graphql::{Json, Object, SimpleObject};

use crate::error::Result;
use crate::gate::{BULKY, MAX_COST};
use crate::scalars::{Bytes, Hash, Long, PublicKey, Signature, json_of};

/// A full page of entries can be megabytes long.
const ENTRY_COST: usize = 5;

pub struct Entry(pub log::Entry);

/// One command and what it brought about.
#[Object]
impl Entry {
    /// Its place in the log, from 0.
    async fn index(&self) -> Long {
        Long(self.0.index)
    }
    /// Unix time on the replicas' clock.
    async fn time(&self) -> Long {
        Long(self.0.time)
    }
    /// The signed command, verbatim; in entry 0, the genesis.
    #[graphql(complexity = "ENTRY_COST")]
    async fn command(&self) -> Bytes {
        Bytes(self.0.command.clone())
    }
    /// Its events, with bytes in hex.
    #[graphql(complexity = "ENTRY_COST")]
    async fn events(&self) -> Json<serde_json::Value> {
        json_of(&self.0.events)
    }
    /// The entry as canonical bytes: its leaf in the Merkle tree.
    #[graphql(complexity = "ENTRY_COST")]
    async fn canonical(&self) -> Bytes {
        Bytes::of(&self.0)
    }
}

pub struct Checkpoint<'a>(&'a Signed<overlay::Checkpoint>);

/// The court's signature over the first entries of its log.
#[Object]
impl Checkpoint<'_> {
    /// How many entries it covers.
    async fn size(&self) -> Long {
        Long(self.0.body().size)
    }
    /// Their RFC 6962 root.
    async fn root(&self) -> Hash {
        Hash(self.0.body().root)
    }
    /// By the court's current key.
    async fn signature(&self) -> Signature {
        Signature(self.0.endorsement.signature)
    }
    /// The signed checkpoint as canonical bytes.
    async fn canonical(&self) -> Bytes {
        Bytes::of(self.0)
    }
}

pub struct Receipt(pub log::Receipt);

/// Proof that a command is durably in the log. Keep the command until an overlay covers this index.
#[Object]
impl Receipt {
    /// The index of the entry that applied the command.
    async fn index(&self) -> Long {
        Long(self.0.inclusion.index)
    }
    /// That entry.
    async fn entry(&self) -> Result<Entry> {
        Ok(Entry(Wire::decode(&self.0.inclusion.entry)?))
    }
    /// The inclusion proof, from the leaf up.
    async fn path(&self) -> Vec<Hash> {
        self.0.inclusion.path.iter().copied().map(Hash).collect()
    }
    /// What the path leads to.
    async fn checkpoint(&self) -> Checkpoint<'_> {
        Checkpoint(&self.0.checkpoint)
    }
    /// The whole receipt as canonical bytes.
    async fn canonical(&self) -> Bytes {
        Bytes::of(&self.0)
    }
}

/// An RFC 6962 proof.
#[derive(SimpleObject)]
pub struct Proof {
    /// Its hashes, from the bottom up.
    path: Vec<Hash>,
    /// As canonical bytes, with the entry or the old root that it is about.
    canonical: Bytes,
}

impl Proof {
    pub fn new(path: &[assize_wire::Hash], whole: &impl Wire) -> Self {
        Self { path: path.iter().copied().map(Hash).collect(), canonical: Bytes::of(whole) }
    }
}

pub struct LogPage(pub Arc<assize_node::Page>);

/// Consecutive entries. To resume after it, subscribe from its checkpoint's size.
#[Object]
impl LogPage {
    /// The entries, in order.
    #[graphql(complexity = "BULKY * child_complexity")]
    async fn entries(&self) -> Result<Vec<Entry>> {
        self.0.entries.iter().map(|bytes| Ok(Entry(Wire::decode(bytes)?))).collect()
    }
    /// The same entries as canonical bytes.
    #[graphql(complexity = "MAX_COST / 2")]
    async fn canonical_entries(&self) -> Vec<Bytes> {
        self.0.entries.iter().cloned().map(Bytes).collect()
    }
    /// Of the log that ends with these entries.
    async fn checkpoint(&self) -> Checkpoint<'_> {
        Checkpoint(&self.0.checkpoint)
    }
}

pub struct Overlay(pub Arc<Cosigned<EmergencyOverlay>>);

/// A checkpoint and the registry's state there, signed by a quorum of replicas.
#[Object]
impl Overlay {
    /// How many entries it covers.
    async fn size(&self) -> Long {
        Long(self.0.body().checkpoint.size)
    }
    /// Their RFC 6962 root.
    async fn root(&self) -> Hash {
        Hash(self.0.body().checkpoint.root)
    }
    /// Unix time on the replicas' clock. Its life is counted from here.
    async fn time(&self) -> Long {
        Long(self.0.body().time)
    }
    /// The cursor of the last change of standing that it covers.
    async fn feed_cursor(&self) -> Long {
        Long(self.0.body().feed.changes)
    }
    /// The replicas that signed it.
    async fn signers(&self) -> Vec<PublicKey> {
        self.0.signatures.iter().map(|endorsement| PublicKey(endorsement.signer)).collect()
    }
    /// The overlay and its signatures as canonical bytes.
    async fn canonical(&self) -> Bytes {
        Bytes::of(&*self.0)
    }
}
