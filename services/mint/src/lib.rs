//! The blind mint. [`operator`] buys a credential, and builds without the `server` feature.

pub mod operator;
#[cfg(feature = "server")]
pub mod server;
