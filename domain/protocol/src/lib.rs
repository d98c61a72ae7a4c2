//! The network under the court: who signs what, and how a client checks it.

mod amount;
pub mod authorities;
pub mod declaration;
pub mod handshake;
pub mod keys;
pub mod mint;
pub mod overlay;
pub mod payment;
pub mod purchase;
pub mod roster;
pub mod snapshot;
pub mod standing;
pub mod transparency;

pub use amount::{Amount, AmountError};

/// Seconds since the Unix epoch.
pub type Timestamp = u64;

/// A span of time.
pub type Seconds = u64;

/// The domain hash of a network's genesis. Every signed body names it.
pub type NetworkId = assize_wire::Hash;

/// A case's number on its network, from 1.
pub type CaseId = u64;
