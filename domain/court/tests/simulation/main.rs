//! Random histories, each from a seed. `ASSIZE_SEED=<seed>` runs that one alone.

mod cases;
mod cosigning;
#[path = "../harness/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests of the rules use the rest")]
mod harness;
mod node;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// One history's randomness, and a count of what happened in it.
struct Dice {
    rng: ChaCha8Rng,
    reached: BTreeMap<String, u64>,
}

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.rng.random_range(0..bound as u64) as usize
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn note(&mut self, what: impl Into<String>) {
        *self.reached.entry(what.into()).or_default() += 1;
    }
}

/// Runs the histories, and checks that together they reached everything in `expected`.
fn explore(histories: u64, expected: &[&str], run: impl Fn(&mut Dice)) {
    let chosen: Option<u64> =
        std::env::var("ASSIZE_SEED").ok().map(|seed| seed.parse().expect("a seed is a number"));
    let mut reached = BTreeMap::new();
    for seed in chosen.map_or(0..=histories - 1, |seed| seed..=seed) {
        let mut dice = Dice { rng: ChaCha8Rng::seed_from_u64(seed), reached };
        let passed = catch_unwind(AssertUnwindSafe(|| run(&mut dice))).is_ok();
        assert!(passed, "run this history again with ASSIZE_SEED={seed}");
        reached = dice.reached;
    }
    println!("{reached:#?}");
    let missed: Vec<_> = expected.iter().filter(|what| !reached.contains_key(**what)).collect();
    assert!(chosen.is_some() || missed.is_empty(), "no history reached {missed:?}");
}
