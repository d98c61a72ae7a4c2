//! Each test runs on an anvil of its own.

mod beacon;
mod chain;
mod node_faults;
mod payments;
mod proxy;
mod refunds;
mod settings;
mod shop;
mod vault;
mod wallet;
