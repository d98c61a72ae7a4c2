//! Every table of the state. Prefixes are stored in databases: never reuse one.

use assize_protocol::authorities::{Authorities, Handover};
use assize_protocol::declaration::Declaration;
use assize_protocol::payment::EvmAddress;
use assize_protocol::snapshot::{SnapshotBody, SnapshotHeader};
use assize_protocol::standing::StandingChange;
use assize_protocol::{Amount, CaseId, Timestamp};
use assize_wire::{Cosigned, Hash, PublicKey, Signed};

use crate::ballot::SealedShare;
use crate::case::{Case, Round, RoundId};
use crate::command::Fact;
use crate::draw::Candidate;
use crate::genesis::Charter;
use crate::parameters::Parameters;
use crate::payout::{PayoutNode, Payouts};
use crate::records::*;
use crate::state::Table;

pub const CHARTER: Table<(), Charter> = Table::new(1);
pub const GLOBALS: Table<(), Globals> = Table::new(2);
/// The digests of applied commands and proposals that could otherwise apply twice.
pub const SEEN: Table<Hash, ()> = Table::new(3);

/// By generation.
pub const AUTHORITIES: Table<u32, Authorities> = Table::new(10);
/// By the generation that each begins. The one after the current generation waits for the vault.
pub const HANDOVERS: Table<u32, Cosigned<Handover>> = Table::new(11);
/// By version.
pub const PARAMETERS: Table<u32, Parameters> = Table::new(12);
/// By version.
pub const ARBITERS: Table<u32, Vec<PublicKey>> = Table::new(13);

pub const TICKS: Table<PublicKey, LastTick> = Table::new(20);
/// The facts in each replica's latest tick that the court was waiting for.
pub const REPORTS: Table<PublicKey, Vec<Fact>> = Table::new(21);
pub const BEACONS: Table<Timestamp, Hash> = Table::new(22);
pub const BEACONS_WANTED: Table<Timestamp, ()> = Table::new(23);

pub const CASES: Table<CaseId, Case> = Table::new(30);
pub const ROUNDS: Table<RoundId, Round> = Table::new(31);
/// Cases by the court time at which they next need an advance.
pub const DUE: Table<(CourtTime, CaseId), ()> = Table::new(32);
/// By the payment's mark.
pub const PAYMENTS: Table<Hash, PaymentUse> = Table::new(33);
/// By round and seat, until the round closes. A court does not store these.
pub const SEALED_SHARES: Table<(RoundId, u8), Vec<SealedShare>> = Table::new(34);
/// The rounds whose ballots are being opened, with the shares that replicas have sent so far.
pub const OPENINGS: Table<RoundId, Vec<ReleasedShares>> = Table::new(35);
/// The cases that are not over for a key: a party's until they are final, and a seat's until its verdict.
pub const OPEN_CASES: Table<(PublicKey, CaseId), ()> = Table::new(36);

pub const MEMBERS: Table<PublicKey, Member> = Table::new(40);
/// A version of the pool, as the digests of its pages. Versions share the pages that they have in common.
pub const POOLS: Table<Hash, Vec<Hash>> = Table::new(41);
pub const POOL_PAGES: Table<Hash, Vec<Candidate>> = Table::new(42);
/// The jury rounds that are not yet drawn, as a linked list by ticket.
pub const UNDRAWN: Table<u64, Neighbours> = Table::new(43);

/// An account with nothing in it has no row.
pub const BALANCES: Table<Account, Amount> = Table::new(50);
pub const PAYOUTS: Table<(), Payouts> = Table::new(51);
pub const PAYOUT_SLOTS: Table<EvmAddress, u64> = Table::new(52);
pub const PAYOUT_NODES: Table<Hash, PayoutNode> = Table::new(53);
pub const EARNINGS: Table<PublicKey, Earnings> = Table::new(54);

pub const AGENTS: Table<PublicKey, AgentRecord> = Table::new(60);
/// By cursor, from 1.
pub const FEED: Table<u64, StandingChange> = Table::new(61);
/// By epoch.
pub const SNAPSHOTS: Table<u64, SnapshotHeader> = Table::new(62);
/// By the epoch whose snapshot each fixes.
pub const CUTOFFS: Table<u64, Cutoff> = Table::new(63);
/// For the next epoch, while they are short of a quorum.
pub const DECLARATIONS: Table<(), Vec<Declaration>> = Table::new(64);
/// For the next epoch, while no quorum agrees.
pub const SNAPSHOT_SIGNATURES: Table<(), Vec<Signed<SnapshotBody>>> = Table::new(65);
