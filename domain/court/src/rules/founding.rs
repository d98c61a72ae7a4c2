//! The state that a genesis gives.

use assize_protocol::Amount;
use assize_protocol::snapshot::SnapshotHeader;
use assize_protocol::standing::FeedPosition;
use assize_wire::{Bytes, Hash};

use super::{Draft, Outcome};
use crate::Refusal;
use crate::genesis::Genesis;
use crate::memory::MemoryState;
use crate::payout::{PayoutTree, Payouts};
use crate::records::Globals;
use crate::tables::*;

/// Entry 0.
pub fn found(genesis: &Genesis) -> Result<Outcome, Refusal> {
    genesis.validate()?;
    let snapshot = SnapshotHeader::first(genesis.network());
    let globals = Globals {
        network: genesis.network(),
        clock: genesis.time,
        outages: 0,
        generation: 0,
        parameters: 0,
        arbiters: 0,
        pool: Hash::ZERO,
        members: 0,
        cases: 0,
        epoch: 0,
        snapshot: snapshot.body().digest(),
        // As soon as the clock moves, so that agents who registered before the court opened need not wait.
        next_cutoff: genesis.time.saturating_add(1),
        feed: FeedPosition::START,
        deposits: 0,
        deposited: Amount::ZERO,
        next_ticket: 0,
        oldest_undrawn: None,
        newest_undrawn: None,
        subsidy_period: 0,
        subsidy_spent: Amount::ZERO,
    };
    let nothing = MemoryState::default();
    let mut draft = Draft::new(&nothing, 0, globals);
    draft.put(CHARTER, (), &genesis.charter);
    draft.put(AUTHORITIES, 0, &genesis.authorities);
    draft.put(PARAMETERS, 0, &genesis.parameters);
    draft.put(ARBITERS, 0, &genesis.arbiters);
    draft.put(SNAPSHOTS, 0, &snapshot);
    let tree = PayoutTree { root: Hash::ZERO, payees: 0 };
    draft.put(
        PAYOUTS,
        (),
        &Payouts { tree, last_sequence: 0, signer_generation: 0, collecting: None, signed: None },
    );
    draft.save_pool(&Vec::new());
    draft.save_globals();
    Ok(draft.finish(Bytes::of(genesis), false))
}
