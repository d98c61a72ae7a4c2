//! Real nodes for tests, demos and local development.
//!
//! Each launcher listens on a free loopback port and keeps its files in a temporary folder.
//! Its processes end when it is dropped, or when the program that owns it dies. Linux only.

mod actors;
pub mod anvil;
mod backend;
mod cast;
mod daemon;
mod enrolment;
pub mod monero;
mod network;
pub mod postgres;
pub mod process;
mod site;

pub use actors::statement;
pub use anvil::{Anvil, AnvilOptions};
pub use backend::Backend;
pub use cast::{Cast, Person};
pub use daemon::{Daemon, free_address};
pub use enrolment::MINT_FEE;
pub use monero::{Monero, MoneroWalletRpc};
pub use network::{Network, NetworkOptions, TOKEN, eventually};
pub use postgres::Postgres;
pub use process::{Launch, Process, free_port};
