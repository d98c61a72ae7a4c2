//! The log is stored in runs of consecutive entries, since PostgreSQL's cost is mostly for each row.

use std::collections::BTreeMap;

use assize_wire::merkle::{Node, Plan};
use assize_wire::{Bytes, Hash, Wire};

use crate::{Result, StoreError, signed};

/// What fits in one of PostgreSQL's pages beside the headers. A longer entry is a run by itself.
const RUN_BYTES: usize = 8_000;
/// The most that an entry in a run has before it.
const FRAMING_BYTES: usize = 3;

/// Rows of `entries` that are yet to be written.
#[derive(Default)]
pub(crate) struct Runs {
    pub firsts: Vec<i64>,
    pub hashes: Vec<Vec<u8>>,
    counts: Vec<usize>,
    room: usize,
}

impl Runs {
    /// `hashes` are of the subtrees that the entry completes.
    pub fn push(&mut self, index: u64, entry: &[u8], hashes: &[Hash]) {
        let bytes = FRAMING_BYTES + entry.len() + size_of_val(hashes);
        if bytes > self.room {
            self.firsts.push(signed(index));
            self.hashes.push(Vec::new());
            self.counts.push(0);
            self.room = RUN_BYTES;
        }
        self.room = self.room.saturating_sub(bytes);
        let last = self.firsts.len() - 1;
        self.hashes[last].extend(hashes.iter().flat_map(|hash| hash.0));
        self.counts[last] += 1;
    }

    /// Lets the log be cut back to the last entry that was pushed.
    pub fn end_run(&mut self) {
        self.room = 0;
    }

    /// The column of entries, given all that were pushed.
    pub fn column(&self, mut entries: &[Bytes]) -> Vec<Vec<u8>> {
        let runs = self.counts.iter().filter_map(|count| entries.split_off(..*count));
        runs.map(|run| run.to_vec().encode()).collect()
    }
}

/// The entries of stored runs, each with its index.
pub(crate) fn unpack(runs: Vec<(i64, Vec<u8>)>) -> Result<Vec<(u64, Bytes)>> {
    let mut entries = Vec::new();
    for (first, run) in runs {
        entries.extend((first as u64..).zip(Vec::<Bytes>::decode(&run)?));
    }
    Ok(entries)
}

/// How many perfect subtrees the first `leaves` leaves complete.
fn subtrees(leaves: u64) -> u128 {
    2 * u128::from(leaves) - u128::from(leaves.count_ones())
}

/// `runs` has, by the index of its first leaf, the hashes of the subtrees that each leaf completes in turn.
pub(crate) fn resolve_from(plan: &Plan, runs: &BTreeMap<i64, Vec<u8>>) -> Result<Vec<Hash>> {
    let hash_of = |node: Node| {
        let (first, hashes) = runs.range(..=signed(node.last)).next_back()?;
        let place = subtrees(node.last) - subtrees(*first as u64) + u128::from(node.level);
        hashes.as_chunks().0.get(usize::try_from(place).ok()?).copied().map(Hash)
    };
    if plan.nodes().any(|node| hash_of(node).is_none()) {
        return Err(StoreError::OutOfRange);
    }
    Ok(plan.resolve(|node| hash_of(node).unwrap_or(Hash::ZERO)))
}

#[cfg(test)]
mod tests {
    use assize_wire::merkle::{Frontier, Tree, leaf_hash};

    use super::*;

    #[test]
    fn runs_give_back_every_entry_and_proof_and_nothing_past_the_end() {
        let entries: Vec<_> =
            (0..200usize).map(|n| Bytes(vec![n as u8; n * n * n % 9_000 / (1 + n % 7)])).collect();
        let (mut runs, mut frontier) = (Runs::default(), Frontier::default());
        for (index, entry) in (0..).zip(&entries) {
            runs.push(index, entry, &frontier.push(leaf_hash(entry)));
            if index % 50 == 0 {
                runs.end_run();
            }
        }
        assert!(runs.firsts.len() < 100 && [1, 51, 101, 151].iter().all(|first| runs.firsts.contains(first)));
        let stored = runs.firsts.iter().copied().zip(runs.column(&entries)).collect();
        assert_eq!(unpack(stored).unwrap(), (0..).zip(entries.clone()).collect::<Vec<_>>());

        let tree: Tree = entries.iter().map(|entry| leaf_hash(entry)).collect();
        let hashes = runs.firsts.into_iter().zip(runs.hashes).collect();
        for plan in
            (0..200).flat_map(|index| [Plan::inclusion(index, 200), Plan::consistency(index, 199)]).flatten()
        {
            assert_eq!(resolve_from(&plan, &hashes).unwrap(), tree.resolve(&plan));
        }
        for size in [201, 256, 1 << 63, u64::MAX] {
            assert!(matches!(resolve_from(&Plan::root(size), &hashes), Err(StoreError::OutOfRange)));
        }
    }
}
