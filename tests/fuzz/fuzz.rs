//! Hands libFuzzer's inputs to the target in `src/fuzz` that `FUZZ_TARGET` names.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("FUZZ_TARGET").expect("start this through tests/fuzz/run"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| botcanary::fuzz::run(&TARGET, input));
