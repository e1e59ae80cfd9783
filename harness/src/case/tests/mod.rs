mod damaged_files;
mod data;
mod fuzzing;
mod schema;

use proptest::test_runner::{Config, RngSeed};

/// The same inputs in every run, so that a failure comes back.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
