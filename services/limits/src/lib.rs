//! The HTTP server of a court or a replica. Each client gets a bounded share of it, so that a noisy one
//! slows only itself.

mod allowance;
mod clients;
mod server;

pub use allowance::{Allowance, Limited, Slot};
pub use clients::Proxies;
pub use server::{Routes, Site, allowance_of, read_body};
