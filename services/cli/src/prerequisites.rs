//! How to get the programs that `demo` and `dev` start, for someone who may have no checkout.

use anyhow::{Error, anyhow};
use assize_devnet::process::find_program;

const MONERO: &str = "Install Monero, as with `apt install monero`";
const ADVICE: [(&str, &str); 4] = [
    ("initdb", "Install the PostgreSQL server, as with `apt install postgresql`"),
    ("anvil", "Install Foundry, from https://getfoundry.sh"),
    ("monerod", MONERO),
    ("monero-wallet-rpc", MONERO),
];

/// If a missing program caused `error`, says how to get it.
pub fn advise(error: Error) -> Error {
    let cause = error.root_cause().to_string();
    let is_the_cause =
        |program: &str| find_program(program.as_ref()).is_err_and(|lack| lack.to_string() == cause);
    match ADVICE.into_iter().find(|(program, _)| is_the_cause(program)) {
        Some((program, advice)) => anyhow!("{program} is not on PATH. {advice}"),
        None => error,
    }
}
