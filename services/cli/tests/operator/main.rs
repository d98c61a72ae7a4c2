//! `assize key`, `assize wallet` and `assize mint`, run as an operator runs them.

mod desk;
mod key;
