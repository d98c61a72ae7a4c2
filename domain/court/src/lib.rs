//! The court as one pure state machine. The server runs [`step`]; every replica and any auditor
//! runs it again, and must get the same bytes.

pub mod ballot;
pub mod case;
pub mod command;
pub mod draw;
pub mod event;
pub mod evidence;
pub mod findings;
pub mod genesis;
mod key;
pub mod log;
pub mod memory;
pub mod parameters;
pub mod part;
pub mod payout;
pub mod reckoning;
pub mod records;
mod refusal;
pub mod replica;
mod rules;
pub mod secrets;
pub mod split;
pub mod state;
pub mod tables;
pub mod tally;
pub mod verified;
pub mod vrf;

pub use refusal::Refusal;
pub use rules::{Due, Outcome, check_admission, found, likely_keys, step};
