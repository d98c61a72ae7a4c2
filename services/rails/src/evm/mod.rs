//! Ethereum and the chains that share its API.

pub(crate) mod abi;
mod history;
pub(crate) mod node;
mod payer;
pub(crate) mod preset;
pub(crate) mod verifier;
pub(crate) mod wallet;
