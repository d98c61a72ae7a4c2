//! Queries. All are public but `evidence`.

use assize_court::event::Topic;
use assize_court::evidence::Document;
use assize_court::findings::{Accusation, Status};
use assize_court::payout;
use assize_court::records::Account as Ledger;
use assize_court::tables::{AGENTS, BALANCES, GLOBALS, MEMBERS};
use assize_node::CourtError;
use assize_protocol::overlay;
use assize_wire::Wire;
use async_graphql::{Context, InputObject, Object};

use crate::error::Result;
use crate::gate::{HEAVY, HEAVY_UNITS};
use crate::paging::{self, Page};
use crate::scalars::{Amount, Bytes, EvmAddress, Hash, Long, PublicKey};
use crate::types::*;
use crate::{charge, court};

/// The read token in a request's `Authorization` header.
pub struct BearerToken(pub Vec<u8>);

/// How much of the registry a client already holds.
#[derive(InputObject)]
struct RegistryCursor {
    /// The digest of its snapshot.
    snapshot: Hash,
    /// The feed cursor of its overlay.
    changes: Long,
}

async fn held_in(context: &Context<'_>, account: Ledger) -> Result<Amount> {
    Ok(Amount(court(context).store().read(|view| BALANCES.get(view, account)).await?.unwrap_or_default()))
}

pub struct Query;

/// Everything that can be read.
#[Object]
impl Query {
    /// The network as a whole.
    async fn network(&self, context: &Context<'_>) -> Result<Network> {
        Ok(Network(court(context).store().read(|view| GLOBALS.load(view, ())).await?))
    }

    /// One case; null if there is none of that number.
    async fn case(&self, context: &Context<'_>, id: Long) -> Result<Option<Case>> {
        Ok(court(context).store().read(|view| Case::read_all(view, &[id.0])).await?.pop())
    }

    /// The docket, newest first.
    #[graphql(complexity = "paging::cost(first, child_complexity)")]
    async fn cases(
        &self,
        context: &Context<'_>,
        #[graphql(default = 50)] first: usize,
        after: Option<String>,
    ) -> Result<Page<Case>> {
        let (before, count) = (paging::cursor(&after)?.unwrap_or(u64::MAX), paging::lookahead(first)?);
        let read = |view: &_| {
            let end = before.min(GLOBALS.load(view, ())?.cases + 1);
            Case::read_all(view, &(1..end).rev().take(count).collect::<Vec<_>>())
        };
        let cases = court(context).store().read(read).await?;
        Ok(paging::page(first, &after, cases.into_iter().map(|case| (case.number(), case))))
    }

    /// A case's documents, for its parties, jurors and arbiters. Send a read token as `Authorization: Bearer <hex>`.
    #[graphql(complexity = "HEAVY + child_complexity")]
    async fn evidence(&self, context: &Context<'_>, case: Long) -> Result<Vec<Evidence>> {
        let token = context.data_opt::<BearerToken>().ok_or(CourtError::Unauthenticated)?;
        let reader = court(context).authenticate(&token.0)?;
        let documents = court(context).evidence(reader, case.0).await?;
        charge(context, HEAVY_UNITS);
        Ok(Evidence::of_case(documents))
    }

    /// Runs every check of a filing, without funds and without filing. `report` is the document's canonical bytes.
    #[graphql(complexity = "HEAVY + child_complexity")]
    async fn dry_run(
        &self,
        context: &Context<'_>,
        reporter: PublicKey,
        agent: PublicKey,
        category: Category,
        report: Bytes,
    ) -> Result<DryRun> {
        charge(context, HEAVY_UNITS);
        let Document::Report(report) = Document::parse(&report.0)? else {
            return Err(CourtError::WrongDocument.into());
        };
        let accusation = Accusation { reporter: reporter.0, agent: agent.0, category: category.into() };
        let checks = court(context).examine(accusation, &report).await?.checks;
        let admissible = checks.iter().all(|finding| finding.status == Status::Passed);
        Ok(DryRun { admissible, findings: checks.iter().map(Into::into).collect() })
    }

    /// One agent's record.
    async fn agent(&self, context: &Context<'_>, key: PublicKey) -> Result<Agent> {
        Ok(Agent {
            key: key.0,
            record: court(context).store().read(|view| AGENTS.get(view, key.0)).await?.unwrap_or_default(),
        })
    }

    /// One member; null unless governance has admitted the key.
    async fn member(&self, context: &Context<'_>, key: PublicKey) -> Result<Option<Member>> {
        Ok(court(context)
            .store()
            .read(|view| MEMBERS.get(view, key.0))
            .await?
            .map(|member| Member::new(key.0, &member)))
    }

    /// Every member, in order of key.
    #[graphql(complexity = "paging::cost(first, child_complexity)")]
    async fn members(
        &self,
        context: &Context<'_>,
        #[graphql(default = 50)] first: usize,
        after: Option<String>,
    ) -> Result<Page<Member>> {
        let (from, count) = (paging::cursor(&after)?, paging::lookahead(first)?);
        let members = court(context).store().read(|view| MEMBERS.after(view, from, count)).await?;
        Ok(paging::page(first, &after, members.iter().map(|(key, member)| (key, Member::new(*key, member)))))
    }

    /// A key's tokens and open cases.
    async fn account(&self, context: &Context<'_>, key: PublicKey) -> Result<Account> {
        Ok(court(context).store().read(|view| Account::read(view, key.0)).await?)
    }

    /// What the treasury holds.
    async fn treasury(&self, context: &Context<'_>) -> Result<Amount> {
        held_in(context, Ledger::Treasury).await
    }

    /// Every account that holds anything.
    #[graphql(complexity = "paging::cost(first, child_complexity)")]
    async fn ledger(
        &self,
        context: &Context<'_>,
        #[graphql(default = 50)] first: usize,
        after: Option<String>,
    ) -> Result<Page<LedgerRow>> {
        let from =
            paging::cursor::<assize_wire::Bytes>(&after)?.map(|bytes| Ledger::decode(&bytes)).transpose()?;
        let count = paging::lookahead(first)?;
        let rows = court(context).store().read(|view| BALANCES.after(view, from, count)).await?;
        Ok(paging::page(
            first,
            &after,
            rows.iter().map(|(account, amount)| (Bytes::of(account).0, LedgerRow::new(account, *amount))),
        ))
    }

    /// All that was ever withdrawn to an address, whether or not a signed root covers it yet.
    async fn withdrawn(&self, context: &Context<'_>, payee: EvmAddress) -> Result<Amount> {
        held_in(context, Ledger::Payout(payee.0)).await
    }

    /// What the vault needs to pay an address; null until the replicas have signed a root that includes it.
    async fn claim(&self, context: &Context<'_>, payee: EvmAddress) -> Result<Option<Claim>> {
        Ok(court(context).store().read(|view| payout::Claim::read(view, payee.0)).await?.map(Into::into))
    }

    /// A key's notices, oldest first.
    #[graphql(complexity = "paging::cost(first, child_complexity)")]
    async fn inbox(
        &self,
        context: &Context<'_>,
        key: PublicKey,
        #[graphql(default = 50)] first: usize,
        after: Option<String>,
    ) -> Result<Page<Notice>> {
        let notices = Notice::after(
            court(context),
            key.0,
            paging::cursor(&after)?.unwrap_or(0),
            paging::lookahead(first)?,
        )
        .await?;
        Ok(paging::page(first, &after, notices))
    }

    /// Every cosigned change of standing, oldest first.
    #[graphql(complexity = "paging::cost(first, child_complexity)")]
    async fn standings(
        &self,
        context: &Context<'_>,
        #[graphql(default = 50)] first: usize,
        after: Option<String>,
    ) -> Result<Page<StandingChange>> {
        let changes = StandingChange::after(
            court(context),
            paging::cursor(&after)?.unwrap_or(0),
            paging::lookahead(first)?,
        )
        .await?;
        Ok(paging::page(first, &after, changes))
    }

    /// The log, oldest first; or, given a case, the entries about it but for its ballots. A page of
    /// large entries may be short.
    #[graphql(complexity = "paging::cost(first, child_complexity)")]
    async fn entries(
        &self,
        context: &Context<'_>,
        case: Option<Long>,
        #[graphql(default = 50)] first: usize,
        after: Option<String>,
    ) -> Result<Page<Entry>> {
        let (store, count) = (court(context).store(), paging::lookahead(first)?);
        let from = paging::cursor(&after)?.map_or(0, |index: u64| index.saturating_add(1));
        let numbered = |entry: assize_court::log::Entry| (entry.index, Entry(entry));
        if let Some(case) = case {
            return Ok(paging::page(
                first,
                &after,
                store.entries_about(Topic::Case(case.0), from, count).await?.into_iter().map(numbered),
            ));
        }
        let size = store.head().await?.checkpoint.size;
        let entries = store.entries(from..size.min(from.saturating_add(first as u64))).await?;
        let entries =
            entries.iter().map(|bytes| Wire::decode(bytes).map(numbered)).collect::<Result<Vec<_>, _>>()?;
        let mut page = paging::page(first, &after, entries);
        page.has_next_page = from.saturating_add(page.edges.len() as u64) < size;
        Ok(page)
    }

    /// The first receipt of the command with this id; null if it was never applied.
    async fn receipt(&self, context: &Context<'_>, command: Hash) -> Result<Option<Receipt>> {
        Ok(court(context).receipt_of(command.0).await?.map(Receipt))
    }

    /// Proof that entry `index` is among the log's first `size`.
    async fn inclusion(&self, context: &Context<'_>, index: Long, size: Long) -> Result<Proof> {
        let inclusion = court(context).store().inclusion(index.0, size.0).await?;
        Ok(Proof::new(&inclusion.path, &inclusion))
    }

    /// Proof that the log at size `old` is a prefix of the log at size `new`.
    async fn consistency(&self, context: &Context<'_>, old: Long, new: Long) -> Result<Proof> {
        let consistency = court(context).store().consistency(old.0, new.0).await?;
        Ok(Proof::new(&consistency.path, &consistency))
    }

    /// The latest overlay that a quorum signed; null before the first.
    async fn overlay(&self, context: &Context<'_>) -> Result<Option<Overlay>> {
        Ok(court(context).store().cosigned().await?.map(|overlay| Overlay(overlay.into())))
    }

    /// That overlay with its snapshot and the changes of standing that the caller lacks, as canonical bytes.
    #[graphql(complexity = "HEAVY")]
    async fn registry(&self, context: &Context<'_>, held: Option<RegistryCursor>) -> Result<Option<Bytes>> {
        let held =
            held.map(|held| overlay::RegistryCursor { snapshot: held.snapshot.0, changes: held.changes.0 });
        Ok(court(context).store().registry_update(held).await?.as_ref().map(Bytes::of))
    }
}
