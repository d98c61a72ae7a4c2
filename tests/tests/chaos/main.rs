//! The fault campaign. With `--seed N` it runs in full; without, it injects one fault of each kind.

mod campaign;
mod chain;
mod clocks;
mod faults;
mod liar;
mod plan;
mod verdict;
mod witness;
mod workload;

use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::plan::Plan;

const PROGRAM: &str = env!("CARGO_BIN_EXE_assize-under-test");
const NAME: &str = "a_short_fault_campaign";

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let plan = match arguments.first().map(String::as_str) {
        Some("--seed") => {
            Plan::full(arguments.get(1).and_then(|seed| seed.parse().ok()).context("the seed is a number")?)
        }
        // Cargo hands every test program the name that tests are picked by.
        _ if arguments.iter().any(|word| !word.starts_with('-') && !NAME.contains(word)) => {
            return Ok(ExitCode::SUCCESS);
        }
        _ if arguments.iter().any(|word| word == "--list" || word == "--ignored") => {
            return Ok(ExitCode::SUCCESS);
        }
        _ => Plan::short(),
    };
    let (counts, mut complaints) = campaign::run(&plan).await?;
    complaints.extend(counts.out_of_bounds(plan.least_faults));
    complaints.iter().for_each(|complaint| eprintln!("FAILED: {complaint}"));
    println!("{counts}");
    Ok(if complaints.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
