//! The snapshots that a replica has built. Proofs and searches are answered from here, not from memory.

use std::collections::{BTreeMap, BTreeSet};

use assize_protocol::roster::{Enrolment, Rank, Roster, Standings, Tenure};
use assize_protocol::snapshot::{AgentProof, SnapshotBody};
use assize_protocol::transparency::TransparencyLogEntry;
use assize_wire::merkle::{Frontier, Plan, leaf_hash};
use assize_wire::{Keypair, PublicKey, Signed, Text, Wire};

use crate::runs::resolve_from;
use crate::{Result, Store, StoreError, signed};

const ROWS_AT_ONCE: usize = 10_000;
/// The current epoch and the one before, even while the next is built and has not begun.
const EPOCHS_KEPT: u64 = 3;

impl Store {
    /// The latest snapshot that this replica has built, and the end of its transparency chain.
    pub async fn last_snapshot(&self) -> Result<Option<(SnapshotBody, Signed<TransparencyLogEntry>)>> {
        let query = sqlx::query_as("SELECT body, transparency FROM snapshots ORDER BY epoch DESC LIMIT 1");
        let row: Option<(Vec<u8>, Vec<u8>)> = query.fetch_optional(&self.pool).await?;
        row.map(|(body, link)| Ok((Wire::decode(&body)?, Wire::decode(&link)?))).transpose()
    }

    /// Up to `limit` entries of this replica's transparency chain, from the epoch `from` on.
    pub async fn transparency(&self, from: u64, limit: usize) -> Result<Vec<Signed<TransparencyLogEntry>>> {
        let query = sqlx::query_scalar(
            "SELECT transparency FROM snapshots WHERE epoch >= $1 ORDER BY epoch LIMIT $2",
        );
        let rows: Vec<Vec<u8>> =
            query.bind(signed(from)).bind(signed(limit as u64)).fetch_all(&self.pool).await?;
        rows.iter().map(|row| Ok(Wire::decode(row)?)).collect()
    }

    /// The agent's tenure in the latest snapshot that this replica has built.
    pub async fn tenure(&self, agent: &PublicKey) -> Result<Option<Tenure>> {
        let query = sqlx::query_as(
            "SELECT pseudonym, rank FROM snapshot_entries WHERE epoch = (SELECT max(epoch) FROM snapshots) AND agent = $1",
        );
        let row = query.bind(agent.0).fetch_optional(&self.pool).await?;
        Ok(row.map(|(pseudonym, rank)| Tenure { pseudonym: PublicKey(pseudonym), rank: Rank(rank) }))
    }

    pub async fn enrolments(&self, snapshot: &SnapshotBody) -> Result<Vec<Enrolment>> {
        let mut enrolments = Vec::new();
        for start in (0..signed(snapshot.agents)).step_by(ROWS_AT_ONCE) {
            let query = sqlx::query_as(
                "SELECT entry, pseudonym, rank FROM snapshot_entries WHERE epoch = $1 AND index >= $2 AND index < $3 ORDER BY index",
            );
            let query = query.bind(signed(snapshot.epoch)).bind(start).bind(start + ROWS_AT_ONCE as i64);
            let rows: Vec<(Vec<u8>, [u8; 32], [u8; 40])> = query.fetch_all(&self.pool).await?;
            for (entry, pseudonym, rank) in rows {
                let tenure = Tenure { pseudonym: PublicKey(pseudonym), rank: Rank(rank) };
                enrolments.push(Enrolment { entry: Wire::decode(&entry)?, tenure });
            }
        }
        if enrolments.len() as u64 != snapshot.agents {
            return Err(StoreError::Damaged(format!(
                "the snapshot of epoch {} lacks entries",
                snapshot.epoch
            )));
        }
        Ok(enrolments)
    }

    /// Builds and stores the snapshot of `epoch`, from the last one's agents and `added`, and links it into
    /// the replica's transparency chain.
    pub async fn add_snapshot(
        &self,
        replica: &Keypair,
        epoch: u64,
        added: Vec<Enrolment>,
        standings: Standings,
    ) -> Result<SnapshotBody> {
        let (held, last_link) = match self.last_snapshot().await? {
            Some((body, link)) => (self.enrolments(&body).await?, Some(link)),
            None => (Vec::new(), None),
        };
        let network = self.network();
        let roster =
            tokio::task::spawn_blocking(move || Roster::build(network, epoch, held, added, &standings))
                .await
                .expect("building a snapshot does not panic");
        let body = roster.snapshot.body().clone();
        let link = replica.sign(TransparencyLogEntry::after(last_link.as_ref(), network, body.digest()));
        self.save_snapshot(&roster, &link).await?;
        Ok(body)
    }

    /// In one transaction: stores the snapshot, extends the chain, and drops what the snapshot has outdated.
    async fn save_snapshot(&self, roster: &Roster, link: &Signed<TransparencyLogEntry>) -> Result<()> {
        let (body, entries) = (roster.snapshot.body(), roster.snapshot.entries());
        let (epoch, mut tree) = (signed(body.epoch), Frontier::default());
        let mut transaction = self.pool.begin().await?;
        for (entries, tenures) in entries.chunks(ROWS_AT_ONCE).zip(roster.tenures.chunks(ROWS_AT_ONCE)) {
            let first = signed(tree.size());
            let leaves: Vec<_> = entries.iter().map(Wire::encode).collect();
            let hashes: Vec<Vec<u8>> = leaves
                .iter()
                .map(|leaf| tree.push(leaf_hash(leaf)).iter().flat_map(|hash| hash.0).collect())
                .collect();
            let offers = entries
                .iter()
                .flat_map(|entry| entry.capabilities.iter().map(|name| (name.as_bytes(), entry.agent.0)));
            let (capabilities, providers): (Vec<_>, Vec<_>) = offers.unzip();
            sqlx::query(
                "WITH offers AS (INSERT INTO capabilities SELECT $1, * FROM unnest($2::bytea[], $3::bytea[]))
                 INSERT INTO snapshot_entries SELECT $1, $4 + number - 1, agent, entry, hashes, pseudonym, rank
                 FROM unnest($5::bytea[], $6::bytea[], $7::bytea[], $8::bytea[], $9::bytea[])
                 WITH ORDINALITY AS rows (agent, entry, hashes, pseudonym, rank, number)",
            )
            .bind(epoch)
            .bind(capabilities)
            .bind(providers)
            .bind(first)
            .bind(entries.iter().map(|entry| entry.agent.0).collect::<Vec<_>>())
            .bind(leaves)
            .bind(hashes)
            .bind(tenures.iter().map(|tenure| tenure.pseudonym.0).collect::<Vec<_>>())
            .bind(tenures.iter().map(|tenure| tenure.rank.0).collect::<Vec<_>>())
            .execute(&mut transaction)
            .await?;
        }
        // The planner takes an epoch that it has not seen for empty, and would read all of it for each proof.
        sqlx::query("ANALYZE (SKIP_LOCKED) snapshot_entries").execute(&mut transaction).await?;
        sqlx::query(
            "WITH covered AS (DELETE FROM pending_registrations pending USING snapshot_entries listed
                              WHERE listed.epoch = $1 AND listed.agent = pending.agent AND listed.rank >= pending.rank),
             old_entries AS (DELETE FROM snapshot_entries WHERE epoch <= $2),
             old_offers AS (DELETE FROM capabilities WHERE epoch <= $2)
             INSERT INTO snapshots VALUES ($1, $3, $4)",
        )
        .bind(epoch)
        .bind(signed(body.epoch.saturating_sub(EPOCHS_KEPT)))
        .bind(body.encode())
        .bind(link.encode())
        .execute(transaction.however_long())
        .await?;
        Ok(transaction.commit().await?)
    }

    /// How many agents an epoch has. It is out of range unless its entries are here.
    async fn agents_in(&self, epoch: u64) -> Result<u64> {
        if epoch == 0 {
            return Ok(0);
        }
        let query = sqlx::query_scalar(
            "SELECT body FROM snapshots WHERE epoch = $1 AND epoch > (SELECT max(epoch) FROM snapshots) - $2",
        );
        let body: Option<Vec<u8>> =
            query.bind(signed(epoch)).bind(signed(EPOCHS_KEPT)).fetch_optional(&self.pool).await?;
        Ok(SnapshotBody::decode(&body.ok_or(StoreError::OutOfRange)?)?.agents)
    }

    /// The proofs of those `agents` that the epoch lists, in ascending order of key.
    pub async fn prove_agents(&self, epoch: u64, agents: &[PublicKey]) -> Result<Vec<AgentProof>> {
        let query = sqlx::query_as(
            "SELECT index, entry FROM snapshot_entries WHERE epoch = $1 AND agent = ANY($2) ORDER BY index",
        );
        let keys: Vec<_> = agents.iter().map(|agent| agent.0).collect();
        let size = self.agents_in(epoch).await?;
        let found: Vec<(i64, Vec<u8>)> = query.bind(signed(epoch)).bind(keys).fetch_all(&self.pool).await?;
        let plans: Option<Vec<_>> =
            found.iter().map(|(index, _)| Plan::inclusion(*index as u64, size)).collect();
        let plans = plans.ok_or(StoreError::OutOfRange)?;

        let needed: BTreeSet<_> = plans.iter().flat_map(Plan::nodes).map(|node| signed(node.last)).collect();
        let query =
            sqlx::query_as("SELECT index, hashes FROM snapshot_entries WHERE epoch = $1 AND index = ANY($2)");
        let query = query.bind(signed(epoch)).bind(Vec::from_iter(needed));
        let rows: BTreeMap<i64, Vec<u8>> = query.fetch_all(&self.pool).await?.into_iter().collect();
        let prove = |((index, entry), plan): (&(i64, Vec<u8>), &Plan)| {
            Ok(AgentProof {
                entry: Wire::decode(entry)?,
                index: *index as u64,
                path: resolve_from(plan, &rows)?,
            })
        };
        found.iter().zip(&plans).map(prove).collect()
    }

    /// The first `limit` agents after `after` that offer a capability, whatever their standing.
    pub async fn providers(
        &self,
        epoch: u64,
        capability: &Text,
        after: Option<PublicKey>,
        limit: usize,
    ) -> Result<Vec<PublicKey>> {
        let query = sqlx::query_scalar(
            "SELECT agent FROM capabilities WHERE epoch = $1 AND capability = $2 AND agent > $3 ORDER BY agent LIMIT $4",
        );
        let after = after.map_or(Vec::new(), |agent| agent.0.to_vec());
        let query =
            query.bind(signed(epoch)).bind(capability.as_bytes()).bind(after).bind(signed(limit as u64));
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(PublicKey).collect())
    }
}
