//! A large registry, written straight into a replica's database, since registering it would take days.

use anyhow::Result;
use assize_protocol::roster::{Enrolment, Rank, Roster, Standings, Tenure};
use assize_protocol::snapshot::{AgentEntry, SnapshotBody};
use assize_protocol::transparency::TransparencyLogEntry;
use assize_store::Store;
use assize_wire::merkle::leaf_hash;
use assize_wire::{Hash, Keypair, PublicKey};

pub const CAPABILITY: &str = "translate";

pub fn agent(number: u64) -> PublicKey {
    PublicKey(leaf_hash(&number.to_be_bytes()).0)
}

pub fn enrolments(agents: u64) -> Vec<Enrolment> {
    let enrol = |number| Enrolment {
        entry: AgentEntry::new(agent(number), vec![CAPABILITY.into()], Vec::new()),
        tenure: Tenure { pseudonym: agent(number / 10), rank: Rank::new(0, &Hash::ZERO) },
    };
    (0..agents).map(enrol).collect()
}

/// Stores the next epoch's snapshot, of the last one's agents and `added`.
pub async fn next_epoch(store: &Store, replica: &Keypair, added: Vec<Enrolment>) -> Result<SnapshotBody> {
    let (epoch, held, last_link) = match store.last_snapshot().await? {
        Some((body, link)) => (body.epoch + 1, store.enrolments(&body).await?, Some(link)),
        None => (1, Vec::new(), None),
    };
    let roster = Roster::build(store.network(), epoch, held, added, &Standings::default());
    let link =
        TransparencyLogEntry::after(last_link.as_ref(), store.network(), roster.snapshot.body().digest());
    store.save_snapshot(&roster, &replica.sign(link)).await?;
    Ok(roster.snapshot.body().clone())
}
