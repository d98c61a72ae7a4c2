//! The HTTP server of every public port. Each client gets a bounded share of it, so that a noisy one
//! slows only itself.

mod allowance;
mod calls;
mod clients;
mod server;

pub use allowance::{Allowance, Limited, Slot};
pub use calls::{Callee, refuse_call, route};
pub use clients::Proxies;
pub use server::{Routes, Site, allowance_of, read_body};
