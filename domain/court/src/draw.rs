//! Who sits: a jury by VRF from a fixed pool and beacon, or a bench from the list of arbiters.

use std::collections::BTreeMap;

use assize_protocol::{Amount, NetworkId};
use assize_wire::{Hash, PublicKey, Tag, Text, Wire};

use crate::case::{Case, RoundId};
use crate::genesis::MIN_ARBITERS;

const LARGEST_BENCH: usize = 7;

/// An unpaused member that may sit, if its stake meets the case's minimum.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Candidate {
    pub member: PublicKey,
    pub operator: Text,
    pub stake: Amount,
}

pub fn draw_input(network: &NetworkId, (case, round): RoundId, pool: &Hash, beacon: &Hash) -> Hash {
    Tag::DrawInput.hash_parts(&[&network.0, &case.to_be_bytes(), &[round], &pool.0, &beacon.0])
}

/// Ranks the operators and seats one member of each of the first `size`. Neither stake above the
/// minimum nor a second member improves an operator's odds.
pub fn seat_jury(output: &[u8; 64], candidates: &[Candidate], size: usize) -> Vec<PublicKey> {
    let member_rank = |member: &PublicKey| Tag::MemberRank.hash_parts(&[output, &member.0]);
    let mut ranked = BTreeMap::<Hash, PublicKey>::new();
    for Candidate { member, operator, .. } in candidates {
        let seat =
            ranked.entry(Tag::OperatorRank.hash_parts(&[output, operator.as_bytes()])).or_insert(*member);
        if seat != member && member_rank(member) < member_rank(seat) {
            *seat = *member;
        }
        if ranked.len() > size {
            ranked.pop_last();
        }
    }
    ranked.into_values().collect()
}

/// A case's two disjoint benches of odd size, without its parties; `None` if too few arbiters remain.
/// Cases take the list in rotation, to share the work.
pub fn benches(arbiters: &[PublicKey], case: &Case) -> Option<[Vec<PublicKey>; 2]> {
    let mut neutral: Vec<_> =
        arbiters.iter().copied().filter(|arbiter| case.side_of(arbiter).is_none()).collect();
    if neutral.len() < MIN_ARBITERS {
        return None;
    }
    let size = ((neutral.len() / 2 - 1) | 1).min(LARGEST_BENCH);
    let turn = case.id % neutral.len() as u64;
    neutral.rotate_left(turn as usize);
    Some([neutral[..size].to_vec(), neutral[size..2 * size].to_vec()])
}
