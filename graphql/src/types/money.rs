//! Members, accounts and payouts.

use assize_court::{payout, records};
use async_graphql::{Json, SimpleObject};

use super::{MemberKind, MemberStatus};
use crate::scalars::{Amount, Bytes, Hash, Long, PublicKey, json_of};

/// A key that governance has admitted to the pool.
#[derive(SimpleObject)]
pub struct Member {
    /// The key that holds the stake.
    key: PublicKey,
    /// An operator has at most one seat on a panel.
    operator: String,
    /// What it runs.
    kind: MemberKind,
    /// Whether it may be drawn.
    status: MemberStatus,
    /// A second key that may read its cases and vote, but not withdraw.
    voting_key: Option<PublicKey>,
    /// Its seats in cases that are not yet final.
    open_seats: u32,
    /// The record as canonical bytes.
    canonical: Bytes,
}

impl Member {
    pub fn new(key: assize_wire::PublicKey, member: &records::Member) -> Self {
        Self {
            key: PublicKey(key),
            operator: member.operator.to_string(),
            kind: member.kind.into(),
            status: member.status.into(),
            voting_key: member.voting_key.map(PublicKey),
            open_seats: member.open_seats,
            canonical: Bytes::of(member),
        }
    }
}

/// A key's tokens.
#[derive(SimpleObject)]
pub struct Account {
    /// Free to bond, stake or withdraw.
    pub balance: Amount,
    /// Bonded as a member's stake.
    pub stake: Amount,
}

/// An account of the double-entry ledger. Together they add up to all that was ever deposited.
#[derive(SimpleObject)]
pub struct LedgerRow {
    /// A key's balance or stake, a round's bond, the treasury, or an address's cumulative payout.
    account: Json<serde_json::Value>,
    /// What it holds.
    amount: Amount,
    /// The account as canonical bytes.
    canonical: Bytes,
}

impl LedgerRow {
    pub fn new(account: &records::Account, amount: assize_protocol::Amount) -> Self {
        Self { account: json_of(account), amount: Amount(amount), canonical: Bytes::of(account) }
    }
}

/// The arguments of the vault's `postRoot` and `claim`. Anyone may call both.
#[derive(SimpleObject)]
pub struct Claim {
    /// The root's sequence number. Post the root unless the vault has it already.
    sequence: Long,
    /// The Merkle root of every address's total.
    root: Hash,
    /// The replicas' signatures, in ascending order of signer.
    signatures: Vec<Bytes>,
    /// All that the address has ever been allowed to claim.
    total: Amount,
    /// The path from the address's leaf to the root.
    proof: Vec<Hash>,
    /// The claim as canonical bytes.
    canonical: Bytes,
}

impl From<payout::Claim> for Claim {
    fn from(claim: payout::Claim) -> Self {
        Self {
            sequence: Long(claim.root.sequence),
            root: Hash(claim.root.tree.root),
            signatures: claim
                .root
                .signatures
                .iter()
                .map(|signature| Bytes(assize_wire::Bytes(signature.0.to_vec())))
                .collect(),
            total: Amount(claim.total),
            proof: claim.proof.iter().copied().map(Hash).collect(),
            canonical: Bytes::of(&claim),
        }
    }
}
