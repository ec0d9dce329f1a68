//! Has libFuzzer drive every parser. The modules are those of the ingest crate's `fuzzing` test.
#![no_main]

#[path = "../../crates/ingest/tests/fuzzing/exercise.rs"]
mod exercise;
#[path = "../../crates/ingest/tests/fuzzing/mutate.rs"]
mod mutate;
#[path = "../../crates/ingest/tests/fuzzing/seeds.rs"]
mod seeds;

use std::path::Path;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(init: write_seeds(), |input: &[u8]| exercise::exercise(input));

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let changed = random.bool().then(|| mutate::mutate_json(&input[..size], &mut random)).flatten();
    match changed.filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            input[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(input, size, max_size),
    }
});

/// Into `corpus` in the current folder.
fn write_seeds() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/ingest/fixtures");
    for (number, seed) in seeds::seeds(&fixtures).iter().enumerate() {
        std::fs::write(format!("corpus/seed-{number}"), seed).expect("there is a folder `corpus`");
    }
}
