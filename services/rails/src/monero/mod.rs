//! Monero, through `monerod` and `monero-wallet-rpc`.

mod daemon;
mod disclosure;
pub(crate) mod keys;
pub(crate) mod out_proof;
mod rpc;
pub(crate) mod verifier;
pub(crate) mod wallet;
