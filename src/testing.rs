//! What unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Property tests are the same on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` widen them.
pub fn seeded() -> Config {
    let config = Config::default();
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    Config { rng_seed, failure_persistence: None, ..config }
}

/// For a property whose cases are slow.
pub fn seeded_with(cases: u32) -> Config {
    if std::env::var_os("PROPTEST_CASES").is_some() { seeded() } else { Config { cases, ..seeded() } }
}

/// Splits bytes into pieces whose lengths cycle through `lengths`.
pub fn chunks<'a>(mut bytes: &'a [u8], lengths: &'a [usize]) -> impl Iterator<Item = &'a [u8]> {
    lengths.iter().cycle().map_while(move |length| {
        let (chunk, rest) = bytes.split_at((*length).min(bytes.len()));
        bytes = rest;
        (!chunk.is_empty()).then_some(chunk)
    })
}
