//! The network as a whole, and one agent in it.

use assize_court::event::Topic;
use assize_court::log::Entry;
use assize_court::parameters::{self, RUBRIC};
use assize_court::records::{AgentRecord, Globals};
use assize_court::tables::{ARBITERS, PARAMETERS, TICKS};
use assize_protocol::standing::revocation_tag;
use assize_wire::Tag;
use async_graphql::{Context, Object, SimpleObject};

use super::{Case, Standing};
use crate::court;
use crate::error::Result;
use crate::paging::{self, Page};
use crate::scalars::{Amount, Bytes, EvmAddress, Hash, Long, PublicKey};

/// The amounts and periods of a case. Periods are in seconds.
#[derive(SimpleObject)]
pub struct Parameters {
    /// An appeal's bond is twice this.
    report_bond: Amount,
    /// What a member must hold to be drawn.
    minimum_stake: Amount,
    /// For voting against the eventual supermajority.
    minority_slash: Amount,
    /// For a seat with no opened ballot.
    absence_slash: Amount,
    /// For each opened ballot, out of the round's bond.
    ballot_fee: Amount,
    /// From the filing to the sealing of the evidence.
    reply_window: Long,
    /// How long a panel has to vote.
    review_window: Long,
    /// How long sealed ballots are waited for.
    opening_window: Long,
    /// How long a first verdict may be appealed.
    appeal_window: Long,
    /// How long the other side has to answer an appeal.
    answer_window: Long,
    /// How long after a payment it may be reported.
    filing_limit: Long,
    /// How long after a case is final its evidence is erased.
    evidence_retention: Long,
    /// The digest of the jurors' guide.
    rubric_digest: Hash,
    /// The guide's text, if it is the standard one.
    rubric: Option<&'static str>,
    /// The parameters as canonical bytes.
    canonical: Bytes,
}

impl From<&parameters::Parameters> for Parameters {
    fn from(held: &parameters::Parameters) -> Self {
        Self {
            report_bond: Amount(held.report_bond),
            minimum_stake: Amount(held.minimum_stake),
            minority_slash: Amount(held.minority_slash),
            absence_slash: Amount(held.absence_slash),
            ballot_fee: Amount(held.ballot_fee),
            reply_window: Long(held.reply_window),
            review_window: Long(held.review_window),
            opening_window: Long(held.opening_window),
            appeal_window: Long(held.appeal_window),
            answer_window: Long(held.answer_window),
            filing_limit: Long(held.filing_limit),
            evidence_retention: Long(held.evidence_retention),
            rubric_digest: Hash(held.rubric),
            rubric: (Tag::Rubric.hash(RUBRIC.as_bytes()) == held.rubric).then_some(RUBRIC),
            canonical: Bytes::of(held),
        }
    }
}

/// A current replica. To trust its keys, derive them from the genesis and the handovers.
#[derive(SimpleObject)]
pub struct Replica {
    /// The key that signs its ticks and overlays.
    key: PublicKey,
    /// Where it serves.
    url: String,
    /// The Unix time of its last tick; null if it has never ticked.
    last_tick: Option<Long>,
}

pub struct Network(pub Globals);

/// This court's network.
#[Object]
impl Network {
    /// The hash of the genesis: the one value that a client pins.
    async fn id(&self) -> Hash {
        Hash(self.0.network)
    }
    /// The genesis as canonical bytes.
    async fn genesis(&self, context: &Context<'_>) -> Bytes {
        Bytes::of(court(context).genesis())
    }
    /// The signed handovers that have taken effect after a generation, as canonical bytes.
    async fn handovers(&self, context: &Context<'_>, #[graphql(default)] after: u32) -> Result<Vec<Bytes>> {
        Ok(court(context).store().handovers_after(after).await?.iter().map(Bytes::of).collect())
    }
    /// How many handovers have taken effect.
    async fn generation(&self) -> u32 {
        self.0.generation
    }
    /// Unix time on the replicas' clock.
    async fn time(&self) -> Long {
        Long(self.0.clock)
    }
    /// The seconds of outage so far, by which deadlines have moved.
    async fn outages(&self) -> Long {
        Long(self.0.outages)
    }
    /// The epoch of the latest snapshot.
    async fn epoch(&self) -> Long {
        Long(self.0.epoch)
    }
    /// How many entries the log has.
    async fn log_size(&self, context: &Context<'_>) -> Result<Long> {
        Ok(Long(court(context).store().head().await?.checkpoint.size))
    }
    /// How many cases have been filed.
    async fn case_count(&self) -> Long {
        Long(self.0.cases)
    }
    /// The sum of every credited deposit.
    async fn deposited(&self) -> Amount {
        Amount(self.0.deposited)
    }
    /// The `BondVault` contract.
    async fn vault(&self, context: &Context<'_>) -> EvmAddress {
        EvmAddress(court(context).genesis().charter.vault.address)
    }
    /// The parameters that a case filed now would get.
    async fn parameters(&self, context: &Context<'_>) -> Result<Parameters> {
        Ok((&court(context).store().read(|view| PARAMETERS.load(view, self.0.parameters)).await?).into())
    }
    /// The arbiters from whom a case filed now would get its benches.
    async fn arbiters(&self, context: &Context<'_>) -> Result<Vec<PublicKey>> {
        Ok(court(context)
            .store()
            .read(|view| ARBITERS.load(view, self.0.arbiters))
            .await?
            .into_iter()
            .map(PublicKey)
            .collect())
    }
    /// The current replicas.
    async fn replicas(&self, context: &Context<'_>) -> Result<Vec<Replica>> {
        let lineage = court(context).lineage();
        let read = |view: &_| {
            TICKS.preload(view, lineage.current().replica_keys())?;
            lineage
                .current()
                .replicas
                .iter()
                .map(|replica| {
                    let last_tick = TICKS.get(view, replica.key)?.map(|tick| Long(tick.time));
                    Ok(Replica { key: PublicKey(replica.key), url: replica.url.to_string(), last_tick })
                })
                .collect()
        };
        Ok(court(context).store().read(read).await?)
    }
}

pub struct Agent {
    pub key: assize_wire::PublicKey,
    pub record: AgentRecord,
}

/// An agent's record. Any key has one, which is clean until a case says otherwise.
#[Object]
impl Agent {
    /// By the court's word. The overlay is what proves it.
    async fn standing(&self) -> Standing {
        self.record.standing().into()
    }
    /// Whether no appeal can lift the standing.
    async fn is_final(&self) -> bool {
        self.record.is_final()
    }
    /// The domain hash of its key.
    async fn revocation_tag(&self) -> Hash {
        Hash(revocation_tag(&self.key))
    }
    /// Cases against it that ended in a settlement.
    async fn settlements(&self) -> u32 {
        self.record.settlements
    }
    /// Cases against it that ended in a refund.
    async fn refunds(&self) -> u32 {
        self.record.refunds
    }
    /// The cases against it, oldest first.
    #[graphql(complexity = "paging::cost(first, child_complexity)")]
    async fn cases(
        &self,
        context: &Context<'_>,
        #[graphql(default = 50)] first: usize,
        after: Option<String>,
    ) -> Result<Page<Case>> {
        let (store, from) =
            (court(context).store(), paging::cursor(&after)?.map_or(0, |index: u64| index.saturating_add(1)));
        let filings = store.entries_about(Topic::Agent(self.key), from, paging::lookahead(first)?).await?;
        let ids: Vec<_> = filings.iter().filter_map(Entry::filed_case).collect();
        let cases = store.read(|view| Case::read_all(view, &ids)).await?;
        Ok(paging::page(first, &after, filings.iter().map(|entry| entry.index).zip(cases)))
    }
    /// The record as canonical bytes.
    async fn canonical(&self) -> Bytes {
        Bytes::of(&self.record)
    }
}
