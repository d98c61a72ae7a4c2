//! Members, accounts and payouts.

use assize_court::state::{Halt, View};
use assize_court::tables::{BALANCES, EARNINGS, OPEN_CASES};
use assize_court::{payout, records};
use async_graphql::{ComplexObject, Context, Json, SimpleObject};

use super::{Case, MemberKind, MemberStatus};
use crate::court;
use crate::error::Result;
use crate::paging::{self, Page};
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

/// A key's tokens and open cases.
#[derive(SimpleObject)]
#[graphql(complex)]
pub struct Account {
    #[graphql(skip)]
    key: assize_wire::PublicKey,
    /// Free to bond, stake or withdraw.
    balance: Amount,
    /// Bonded as a member's stake.
    stake: Amount,
    /// Every fee and reward that it has had as a juror.
    earned: Amount,
    /// Every slash of its stake.
    slashed: Amount,
}

impl Account {
    pub fn read(view: &impl View, key: assize_wire::PublicKey) -> Result<Self, Halt> {
        let [balance, stake] = [records::Account::Balance(key), records::Account::Stake(key)];
        view.require_loaded(
            &mut [BALANCES.key(balance), BALANCES.key(stake), EARNINGS.key(key)].into_iter(),
        )?;
        let held = |account| BALANCES.get(view, account).map(|amount| Amount(amount.unwrap_or_default()));
        let records::Earnings { earned, slashed } = EARNINGS.get(view, key)?.unwrap_or_default();
        Ok(Self {
            key,
            balance: held(balance)?,
            stake: held(stake)?,
            earned: Amount(earned),
            slashed: Amount(slashed),
        })
    }
}

#[ComplexObject]
impl Account {
    /// Oldest first: the cases that it is a party to and that are not final, and those in which it has a
    /// seat that is not yet decided.
    #[graphql(complexity = "paging::cost(first, child_complexity)")]
    async fn open_cases(
        &self,
        context: &Context<'_>,
        #[graphql(default = 50)] first: usize,
        after: Option<String>,
    ) -> Result<Page<Case>> {
        let (last, count) = (paging::cursor(&after)?.unwrap_or(0), paging::lookahead(first)?);
        let read = |view: &_| {
            let rows = OPEN_CASES.after(view, Some((self.key, last)), count)?;
            let own = rows.into_iter().filter_map(|((key, case), ())| (key == self.key).then_some(case));
            Case::read_all(view, &own.collect::<Vec<_>>())
        };
        let cases = court(context).store().read(read).await?;
        Ok(paging::page(first, &after, cases.into_iter().map(|case| (case.number(), case))))
    }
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
