//! The court on real processes: PostgreSQL, anvil, a court node and five replicas.

mod api;
mod audit;
mod commands;
mod crashes;
mod demo;
mod dishonest_court;
mod endings;
mod evidence;
mod governance;
mod neighbours;
mod presumption;
mod queue;
mod refusals;

use std::fmt::Debug;

use assize_client::ClientError;

const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");

fn code<T: Debug>(outcome: Result<T, ClientError>) -> String {
    outcome.expect_err("it was accepted").code().to_owned()
}
