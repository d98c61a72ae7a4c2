//! What a batch has yet to write, and the one statement that writes it.

use std::collections::BTreeSet;

use assize_court::Outcome;
use assize_court::event::{CaseEvent, Event};
use assize_court::state::{Key, View};
use assize_protocol::overlay::EmergencyOverlay;
use assize_wire::merkle::Frontier;
use assize_wire::{Bytes, Hash, Wire};
use sqlx::PgExecutor;

use crate::log::command_prefix;
use crate::runs::Runs;
use crate::{CHANNEL, Loaded, Result, StoreError, signed};

/// Nothing is written unless the head moves. It must not have changed while the statement waited for it,
/// even back to the same log, since the deletions would miss the rows that a rebuild had made meanwhile.
const WRITE: &str = "
    WITH moved AS (UPDATE head SET frontier = $2, overlay = coalesce($3, overlay)
                   WHERE frontier = $1 AND xmin = (SELECT xmin FROM head) RETURNING 1),
    entries AS (INSERT INTO entries SELECT * FROM unnest($4::bigint[], $5::bytea[], $6::bytea[])
                WHERE EXISTS (TABLE moved)),
    commands AS (INSERT INTO commands SELECT *, $10::bigint FROM unnest($7::bigint[], $8::bytea[], $9::bigint[])
                 WHERE EXISTS (TABLE moved)),
    topics AS (INSERT INTO topics SELECT * FROM unnest($11::bytea[], $12::bigint[]) WHERE EXISTS (TABLE moved)),
    upserts AS (INSERT INTO state SELECT * FROM unnest($13::bytea[], $14::bytea[]) WHERE EXISTS (TABLE moved)
                ON CONFLICT (key) DO UPDATE SET value = excluded.value),
    deletions AS (DELETE FROM state WHERE key = ANY($15) AND EXISTS (TABLE moved)),
    erasures AS (DELETE FROM documents WHERE case_id = ANY($16) AND EXISTS (TABLE moved))
    SELECT pg_notify($17, '') FROM moved";

#[derive(Default)]
pub(crate) struct Rows {
    pub runs: Runs,
    changed_keys: BTreeSet<Key>,
    commands: (Vec<[u8; 32]>, Vec<i64>),
    topics: (Vec<Vec<u8>>, Vec<i64>),
    pub erased_cases: Vec<i64>,
    overlay: Option<Vec<u8>>,
}

impl Rows {
    /// `hashes` are of the subtrees that the entry completes, and `overlay` is its own if it is a signing point.
    pub fn push(&mut self, outcome: &Outcome, hashes: &[Hash], overlay: Option<&EmergencyOverlay>) {
        let (index, events) = (signed(outcome.entry.index), &outcome.entry.events);
        self.runs.push(outcome.entry.index, &outcome.bytes, hashes);
        if let Some(overlay) = overlay {
            // A rollback keeps what was cosigned, which ends at a signing point.
            self.runs.end_run();
            self.overlay = Some(overlay.encode());
        }
        self.commands.extend(outcome.commands.iter().map(|id| (id.0, index)));
        let topics: BTreeSet<_> = events.iter().flat_map(Event::topics).collect();
        self.topics.extend(topics.iter().map(|topic| (topic.encode(), index)));
        self.erased_cases.extend(events.iter().filter_map(|event| match event {
            Event::Case { case, what: CaseEvent::EvidenceErased, .. } => Some(signed(*case)),
            _ => None,
        }));
        self.changed_keys.extend(outcome.writes.keys());
    }

    /// Moves the head from one log to the other. `entries` are all that were pushed, or none if they are stored.
    pub async fn write(
        self,
        database: impl PgExecutor<'_>,
        [from, to]: [&Frontier; 2],
        entries: &[Bytes],
        state: &Loaded,
    ) -> Result<()> {
        let (mut upserts, mut deletions) = ((Vec::new(), Vec::new()), Vec::new());
        for key in &self.changed_keys {
            match state.lookup(key).flatten() {
                Some(value) => upserts.extend([(&key[..], value)]),
                None => deletions.push(&key[..]),
            }
        }
        let runs = self.runs.column(entries);
        let statement = sqlx::query(WRITE)
            .bind(from.encode())
            .bind(to.encode())
            .bind(&self.overlay)
            .bind(&self.runs.firsts[..runs.len()])
            .bind(&runs)
            .bind(&self.runs.hashes[..runs.len()])
            .bind(self.commands.0.iter().map(command_prefix).collect::<Vec<_>>())
            .bind(&self.commands.0)
            .bind(&self.commands.1)
            .bind(signed(to.size()))
            .bind(&self.topics.0)
            .bind(&self.topics.1)
            .bind(&upserts.0)
            .bind(&upserts.1)
            .bind(&deletions)
            .bind(&self.erased_cases)
            .bind(CHANNEL);
        if statement.execute(database).await?.rows_affected() == 1 {
            Ok(())
        } else {
            Err(StoreError::Overtaken)
        }
    }
}
