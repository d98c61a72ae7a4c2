//! Who sits: a jury by VRF from a fixed pool and beacon, or a bench from the list of arbiters.

use std::collections::BTreeMap;

use assize_protocol::{Amount, NetworkId};
use assize_wire::{Hash, PublicKey, Tag, Text, Wire};
use curve25519_dalek::Scalar;

use crate::case::{Case, RoundId};
use crate::genesis::MIN_ARBITERS;

const LARGEST_BENCH: usize = 7;

assize_wire::byte_array!(
    /// An ECVRF-RISTRETTO255-SHA512 proof.
    VrfProof, 80
);

/// An unpaused member that may sit, if its stake meets the case's minimum.
#[derive(Debug, Clone, PartialEq, Eq, Wire)]
pub struct Candidate {
    pub member: PublicKey,
    pub operator: Text,
    pub stake: Amount,
}

#[derive(Clone)]
pub struct VrfKey(vrf_r255::SecretKey);

impl VrfKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let scalar = Scalar::from_bytes_mod_order(*seed).to_bytes();
        Self(
            Option::from(vrf_r255::SecretKey::from_bytes(scalar))
                .expect("a reduced random seed is a non-zero scalar"),
        )
    }

    pub fn public(&self) -> [u8; 32] {
        vrf_r255::PublicKey::from(self.0).to_bytes()
    }

    pub fn prove(&self, input: &Hash) -> VrfProof {
        VrfProof(self.0.prove(&input.0).to_bytes())
    }
}

/// The VRF's output, if the proof holds.
pub fn vrf_output(key: &[u8; 32], input: &[u8], proof: &VrfProof) -> Option<[u8; 64]> {
    vrf_r255::PublicKey::from_bytes(*key)?.verify(input, &vrf_r255::Proof::from_bytes(proof.0)?).into()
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
