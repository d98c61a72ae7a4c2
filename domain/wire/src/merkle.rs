//! RFC 6962 Merkle trees, arranged so that a tree of any size can live in a database.
//!
//! Only perfect subtrees are stored, and they never change. A [`Plan`] names the ones that a root or
//! a proof needs, so the caller can fetch them all at once.

use std::ops::Range;

use sha2::{Digest, Sha256};

use crate::{Hash, Wire};

pub fn leaf_hash(leaf: &[u8]) -> Hash {
    Hash(Sha256::new().chain_update([0]).chain_update(leaf).finalize().into())
}

fn parent_hash(left: &Hash, right: &Hash) -> Hash {
    Hash(Sha256::new().chain_update([1]).chain_update(left.0).chain_update(right.0).finalize().into())
}

/// The root over perfect subtrees that shrink from left to right.
fn fold(subtrees: impl DoubleEndedIterator<Item = Hash>) -> Hash {
    let root = subtrees.rev().reduce(|right, left| parent_hash(&left, &right));
    root.unwrap_or_else(|| Hash(Sha256::digest([]).into()))
}

/// The perfect subtree of `2^level` leaves that ends with leaf `last`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    pub last: u64,
    pub level: u32,
}

fn perfect_subtrees(leaves: &Range<u64>) -> impl DoubleEndedIterator<Item = Node> + use<> {
    let (start, count) = (leaves.start, leaves.end - leaves.start);
    let levels = (0..u64::BITS - count.leading_zeros()).rev().filter(move |level| count >> level & 1 == 1);
    levels.map(move |level| Node { last: start + (count >> level << level) - 1, level })
}

/// The runs of leaves whose hashes make up a root or a proof, in the proof's order.
pub struct Plan(Vec<Range<u64>>);

impl Plan {
    pub fn root(size: u64) -> Self {
        Self(std::iter::once(0..size).collect())
    }

    /// `None` unless the leaf is in the tree.
    pub fn inclusion(index: u64, size: u64) -> Option<Self> {
        (index < size).then(|| Self(descend(index, size, |subtree| subtree.end - subtree.start == 1).1))
    }

    /// `None` unless `0 < old <= new`.
    pub fn consistency(old: u64, new: u64) -> Option<Self> {
        (0 < old && old <= new).then(|| {
            let (shared, mut path) = descend(old - 1, new, |subtree| subtree.end == old);
            // A subtree that starts at 0 is the old root, which the verifier has.
            if shared.start > 0 {
                path.insert(0, shared);
            }
            Self(path)
        })
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.0.iter().flat_map(perfect_subtrees)
    }

    pub fn resolve(&self, hash_of: impl Fn(Node) -> Hash) -> Vec<Hash> {
        self.0.iter().map(|leaves| fold(perfect_subtrees(leaves).map(&hash_of))).collect()
    }
}

/// Walks from the root toward `leaf` until `stop`; gives that subtree and its siblings, lowest first.
fn descend(leaf: u64, size: u64, stop: impl Fn(&Range<u64>) -> bool) -> (Range<u64>, Vec<Range<u64>>) {
    let (mut subtree, mut siblings) = (0..size, Vec::new());
    while !stop(&subtree) {
        let middle = subtree.start + (1 << (subtree.end - subtree.start - 1).ilog2());
        let (left, right) = (subtree.start..middle, middle..subtree.end);
        let (inside, outside) = if leaf < middle { (left, right) } else { (right, left) };
        siblings.push(outside);
        subtree = inside;
    }
    siblings.reverse();
    (subtree, siblings)
}

pub fn verify_inclusion(leaf: Hash, index: u64, size: u64, path: &[Hash], root: &Hash) -> bool {
    let Some(Plan(siblings)) = Plan::inclusion(index, size) else { return false };
    let climb = |below: Hash, (leaves, sibling): (&Range<u64>, &Hash)| {
        if leaves.start > index { parent_hash(&below, sibling) } else { parent_hash(sibling, &below) }
    };
    siblings.len() == path.len() && siblings.iter().zip(path).fold(leaf, climb) == *root
}

pub fn verify_consistency(old: (u64, &Hash), new: (u64, &Hash), path: &[Hash]) -> bool {
    let ((old_size, old_root), (new_size, new_root)) = (old, new);
    let Some(Plan(runs)) = Plan::consistency(old_size, new_size) else { return false };
    let mut steps = runs.iter().zip(path).peekable();
    let shared = *steps.next_if(|(leaves, _)| leaves.end == old_size).map_or(old_root, |(_, hash)| hash);
    let roots = steps.fold((shared, shared), |(old, new), (leaves, sibling)| {
        if leaves.start >= old_size {
            (old, parent_hash(&new, sibling))
        } else {
            (parent_hash(sibling, &old), parent_hash(sibling, &new))
        }
    });
    runs.len() == path.len() && roots == (*old_root, *new_root)
}

/// The right edge of a tree: all that is needed to append to it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Wire)]
pub struct Frontier {
    size: u64,
    peaks: Vec<Hash>,
}

impl Frontier {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn root(&self) -> Hash {
        fold(self.peaks.iter().copied())
    }

    pub fn peaks(&self) -> impl Iterator<Item = (Node, Hash)> {
        perfect_subtrees(&(0..self.size)).zip(self.peaks.iter().copied())
    }

    /// Appends a leaf, and gives the hash of each perfect subtree that it completes, by level.
    pub fn push(&mut self, leaf: Hash) -> Vec<Hash> {
        let (mut top, mut completed) = (leaf, vec![leaf]);
        let merged = self.peaks.len() - self.size.trailing_ones() as usize;
        for left in self.peaks.drain(merged..).rev() {
            top = parent_hash(&left, &top);
            completed.push(top);
        }
        self.peaks.push(top);
        self.size += 1;
        completed
    }
}

/// A whole tree in memory.
#[derive(Debug, Clone, Default)]
pub struct Tree {
    frontier: Frontier,
    levels: Vec<Vec<Hash>>,
}

impl Tree {
    pub fn push(&mut self, leaf: Hash) {
        for (level, hash) in self.frontier.push(leaf).into_iter().enumerate() {
            match self.levels.get_mut(level) {
                Some(hashes) => hashes.push(hash),
                None => self.levels.push(vec![hash]),
            }
        }
    }

    pub fn frontier(&self) -> &Frontier {
        &self.frontier
    }

    /// Panics if the plan is for a larger tree.
    pub fn resolve(&self, plan: &Plan) -> Vec<Hash> {
        plan.resolve(|node| self.levels[node.level as usize][(node.last >> node.level) as usize])
    }
}

impl FromIterator<Hash> for Tree {
    fn from_iter<I: IntoIterator<Item = Hash>>(leaves: I) -> Self {
        let mut tree = Self::default();
        leaves.into_iter().for_each(|leaf| tree.push(leaf));
        tree
    }
}
