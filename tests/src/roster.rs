//! A large registry, written straight into a replica's database, since registering it would take days.

use anyhow::Result;
use assize_protocol::payment::{Address, EvmAddress};
use assize_protocol::roster::{Enrolment, Rank, Standings, Tenure};
use assize_protocol::snapshot::{AgentEntry, SnapshotBody};
use assize_store::Store;
use assize_wire::merkle::leaf_hash;
use assize_wire::{Hash, Keypair, PublicKey};

pub const CAPABILITY: &str = "translate";

pub fn agent(number: u64) -> PublicKey {
    PublicKey(leaf_hash(&number.to_be_bytes()).0)
}

/// Ten agents share an operator.
pub fn enrolment(number: u64, key: PublicKey) -> Enrolment {
    let entry = AgentEntry::new(key, vec![CAPABILITY.into()], vec![Address::Evm(EvmAddress([2; 20]))]);
    Enrolment {
        entry: AgentEntry { endpoint: format!("https://agent-{number}.example").as_str().into(), ..entry },
        tenure: Tenure { pseudonym: agent(u64::MAX - number / 10), rank: Rank::new(0, &Hash::ZERO) },
    }
}

pub fn enrolments(agents: u64) -> Vec<Enrolment> {
    (0..agents).map(|number| enrolment(number, agent(number))).collect()
}

/// Stores the next epoch's snapshot, of the last one's agents and `added`.
pub async fn next_epoch(store: &Store, replica: &Keypair, added: Vec<Enrolment>) -> Result<SnapshotBody> {
    let epoch = store.last_snapshot().await?.map_or(1, |(body, _)| body.epoch + 1);
    Ok(store.add_snapshot(replica, epoch, added, Standings::default()).await?)
}
