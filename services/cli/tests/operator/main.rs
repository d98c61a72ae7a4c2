//! `assize key`, `assize wallet` and `assize mint`, run as an operator runs them.

mod ceremony;
mod desk;
mod key;
mod mint;
mod monero;
mod obtain;
mod saved_files;
mod usdc;
mod wallet;
mod works;
