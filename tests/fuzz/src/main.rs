//! The libFuzzer program for the target that XPARQ_FUZZ names. `tests/fuzz/run` builds and starts it.
#![no_main]

use std::sync::LazyLock;

use xparq_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("XPARQ_FUZZ").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("XPARQ_FUZZ names a target")
});

libfuzzer_sys::fuzz_target!(
    init: for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        std::fs::write(format!("{}/seed-{number}", TARGET.name), seed).expect("the corpus is in the current folder");
    },
    |input: &[u8]| {
        (TARGET.read)(input);
    }
);
