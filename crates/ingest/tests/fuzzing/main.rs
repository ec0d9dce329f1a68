//! The quick, seeded form of `fuzz/`, which shares these modules.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod exercise;
mod mutate;
mod seeds;

use std::panic::catch_unwind;
use std::path::Path;

use self::exercise::exercise;

#[test]
fn changed_traffic_breaks_no_parser() {
    let mut random = fastrand::Rng::with_seed(1);
    for mut seed in seeds::seeds(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")) {
        let at = random.usize(..seed.len());
        let input = mutate::mutate_json(&seed, &mut random).unwrap_or_else(|| {
            seed[at] = random.u8(..);
            seed
        });
        assert!(catch_unwind(|| exercise(&input)).is_ok(), "{}", input.escape_ascii());
    }
}
