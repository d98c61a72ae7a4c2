//! Running a whole log again, with the rules that the court and the replicas run.

use assize_court::Refusal;
use assize_court::event::{CaseEvent, Event, Movement, Reason};
use assize_court::genesis::{Charter, Genesis};
use assize_court::log::{Divergence, Entry};
use assize_court::memory::MemoryCourt;
use assize_court::records::Account;
use assize_court::tables::{AUTHORITIES, BALANCES, GLOBALS};
use assize_court::verified::Verified;
use assize_protocol::overlay::EmergencyOverlay;
use assize_protocol::{Amount, NetworkId, Timestamp};
use assize_wire::{Bytes, Cosigned, Hash, PublicKey, Wire};
use serde::Serialize;

use crate::{AuditError, check_signatures};

/// An entry whose signatures have been looked at. That needs no state, so entries can be checked in parallel.
pub struct Checked {
    bytes: Bytes,
    command: Result<Verified, Refusal>,
}

impl Checked {
    pub fn new(bytes: Bytes) -> Self {
        Self { command: Verified::of_entry(&bytes), bytes }
    }
}

/// What the log says about the chains, each with the index of its entry. Only a chain node can check these.
#[derive(Debug, Clone, Default)]
pub struct ChainClaims {
    /// How many of the vault's deposits the log has taken account of, with any of nothing.
    pub deposits_seen: u64,
    pub deposits: Vec<(u64, PublicKey, Amount)>,
    pub beacons: Vec<(u64, Timestamp, Hash)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Summary {
    pub network: NetworkId,
    pub entries: u64,
    pub root: Hash,
    pub time: Timestamp,
    pub cosignatures: usize,
    pub cases: u64,
    pub verdicts: u64,
    pub deposited: Amount,
}

pub struct Auditor {
    court: MemoryCourt,
    charter: Charter,
    claims: ChainClaims,
    verdicts: u64,
}

impl Auditor {
    /// Starts from entry 0.
    pub fn new(network: NetworkId, first_entry: &[u8]) -> Result<Self, AuditError> {
        let genesis = Entry::decode(first_entry)
            .and_then(|entry| Genesis::decode(&entry.command))
            .map_err(|_| AuditError::NoGenesis)?;
        if genesis.network() != network {
            return Err(AuditError::OtherNetwork(genesis.network()));
        }
        let founded = || {
            Divergence::check(first_entry, &assize_court::found(&genesis)?)?;
            Ok(MemoryCourt::new(&genesis)?)
        };
        let court = founded().map_err(|divergence| AuditError::Entry(0, divergence))?;
        Ok(Self { court, charter: genesis.charter, claims: ChainClaims::default(), verdicts: 0 })
    }

    pub fn size(&self) -> u64 {
        self.court.size()
    }

    pub fn charter(&self) -> &Charter {
        &self.charter
    }

    pub fn push(&mut self, entry: &Checked) -> Result<(), AuditError> {
        let index = self.size();
        let mut replay = || {
            let outcome = self.court.apply(entry.command.as_ref().map_err(Refusal::clone)?)?;
            Divergence::check(&entry.bytes, &outcome).map(|()| outcome)
        };
        for event in replay().map_err(|divergence| AuditError::Entry(index, divergence))?.entry.events {
            match event {
                Event::Case { what: CaseEvent::Decided { .. }, .. } => self.verdicts += 1,
                Event::BeaconFixed { time, randao } => self.claims.beacons.push((index, time, randao)),
                Event::Moved(Movement {
                    to: Account::Balance(account),
                    amount,
                    reason: Reason::Deposit,
                    ..
                }) => {
                    self.claims.deposits.push((index, account, amount));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Checks that a quorum signed exactly the log so far, and that its money adds up. Also gives what
    /// the log has claimed about the chains since the last call.
    pub fn conclude(
        &mut self,
        cosigned: &Cosigned<EmergencyOverlay>,
    ) -> Result<(Summary, ChainClaims), AuditError> {
        let (overlay, state) = (cosigned.body(), self.court.state());
        if self.court.overlay() != Some(overlay) || overlay.checkpoint != self.court.checkpoint() {
            return Err(AuditError::OtherCheckpoint);
        }
        let read = || {
            Ok::<_, assize_court::state::Halt>((
                GLOBALS.load(state, ())?,
                AUTHORITIES.load(state, overlay.generation)?,
                BALANCES.after(state, None, usize::MAX)?,
            ))
        };
        let (globals, replicas, balances) = read().expect("state in memory is whole");
        if Amount::checked_sum(balances.into_iter().map(|(_, amount)| amount)) != Some(globals.deposited) {
            return Err(AuditError::Unbalanced);
        }
        let summary = Summary {
            network: globals.network,
            entries: self.size(),
            root: overlay.checkpoint.root,
            time: overlay.time,
            cosignatures: check_signatures(cosigned, &replicas)?,
            cases: globals.cases,
            verdicts: self.verdicts,
            deposited: globals.deposited,
        };
        Ok((summary, ChainClaims { deposits_seen: globals.deposits, ..std::mem::take(&mut self.claims) }))
    }
}
