//! Truncated, damaged and lossy traces give what they can, and say what they cannot.

use serde_json::json;
use xparq_simulator::{Fields, Format, Machine, ms};

use crate::harness::{Bench, busy_trace};
use crate::inputs::{gzip, zip};
use crate::schedules::random_trace;

const BUFFER: usize = 1024;
/// A sample's record has 32 bytes, and a buffer's header 72.
const SAMPLES_IN_BUFFER: usize = (BUFFER - 72) / 32;

/// A trace, and the offsets of the buffers of CPU 1, which holds nothing but samples.
fn trace(compressed: bool) -> (Vec<u8>, Vec<usize>) {
    let etl = busy_trace(500, Format { buffer_size: BUFFER, compressed, ..Format::default() });
    let size_at = |offset: usize| u32::from_le_bytes(etl[offset..offset + 4].try_into().unwrap()) as usize;
    let starts =
        std::iter::successors(Some(0), |&offset| Some(offset + size_at(offset)).filter(|&next| next < etl.len()));
    let of_cpu_1 = starts.filter(|&offset| etl[offset + 40] == 1).collect();
    (etl, of_cpu_1)
}

/// The samples of CPU 1 that are left, after checking that the loss is told everywhere.
#[track_caller]
fn salvage(etl: &[u8], kind: &str) -> usize {
    let bench = Bench::new();
    bench.write("hurt.etl", etl);
    bench.fails("ingest hurt.etl --lake lake --strict", 1, &["hurt.etl", "--strict"]);
    assert!(!bench.path("lake").exists());
    assert!(bench.ok("ingest hurt.etl --lake lake").stderr.contains("warning: hurt.etl"));
    assert_eq!(bench.sql(&format!("SELECT severity FROM diagnostics WHERE kind = '{kind}'")), json!([["loss"]]));
    assert!(bench.ok("report weight lake").stderr.contains("warning: hurt.etl"));
    bench.fails("ingest hurt.etl --lake lake --strict", 1, &["--strict"]);
    bench.sql("SELECT count(*) FROM samples WHERE cpu = 1")[0][0].as_u64().unwrap() as usize
}

#[test]
fn a_cut_file_gives_every_whole_record() {
    let (etl, buffers) = trace(false);
    assert_eq!(salvage(&etl[..buffers[5]], "truncated"), 5 * SAMPLES_IN_BUFFER);
    assert_eq!(salvage(&etl[..buffers[5] + 30], "truncated"), 5 * SAMPLES_IN_BUFFER);
    assert_eq!(salvage(&etl[..buffers[5] + 72 + 3 * 32 + 20], "truncated"), 5 * SAMPLES_IN_BUFFER + 3);
    let (etl, buffers) = trace(true);
    assert!(
        (5 * SAMPLES_IN_BUFFER + 1..6 * SAMPLES_IN_BUFFER)
            .contains(&salvage(&etl[..buffers[5] + 72 + 80], "truncated"))
    );
}

#[test]
fn a_wiped_buffer_costs_only_its_own_records() {
    for (compressed, filler) in [(false, 0), (false, 0xA7), (true, 0), (true, 0xFF)] {
        let (mut etl, buffers) = trace(compressed);
        etl[buffers[3]..buffers[3] + 100].fill(filler);
        assert_eq!(salvage(&etl, "damaged_bytes"), 500 - SAMPLES_IN_BUFFER);
    }
}

#[test]
fn a_damaged_record_costs_the_rest_of_its_buffer() {
    let (mut etl, buffers) = trace(false);
    etl[buffers[3] + 72 + 10 * 32 + 3] = 0x11;
    assert_eq!(salvage(&etl, "damaged_buffer"), 500 - SAMPLES_IN_BUFFER + 10);
}

#[test]
fn a_cut_archive_gives_what_unpacks() {
    let (etl, _) = trace(false);
    for archive in [gzip(&etl), zip(&[("trace.etl", &etl)])] {
        assert!((100..400).contains(&salvage(&archive[..archive.len() / 2], "damaged_archive")));
    }
}

#[test]
fn lost_events_are_told_at_ingest_and_in_every_report() {
    let etl = busy_trace(9, Format { events_lost: 42, ..Format::default() });
    assert_eq!(salvage(&etl, "events_lost"), 9);
    let bench = Bench::with(&etl);
    for report in ["info", "processes", "weight", "cpu", "waits", "dpcisr", "disk"] {
        assert!(
            bench.ok(&format!("report {report} lake --format csv")).stderr.contains("42 event(s) were lost"),
            "{report}"
        );
    }
}

#[test]
fn a_short_payload_is_counted_and_skipped() {
    let mut machine = Machine::new(Format::default());
    machine.at(ms(1)).log(1, 0x0F2E, 2, Fields::new(true).zeros(6));
    machine.at(ms(2)).sample(1);
    assert_eq!(salvage(&machine.finish().0, "malformed_record"), 1);
}

/// XPARQ_SEEDS=5000 searches longer. Debug builds also catch overflows.
#[test]
fn random_damage_never_panics() {
    let bench = Bench::new();
    let formats = [false, true].map(|more| Format {
        compressed: more,
        compact_switches: more,
        stack_cache: more.then_some(8),
        buffer_size: 2048,
        ..Format::default()
    });
    let traces = [formats[0].clone(), formats[1].clone(), Format { compressed: false, ..formats[1].clone() }]
        .map(|format| random_trace(5, 400, format).0);
    let mut options = xparq_ingest::Options::default();
    (options.chunk_bytes, options.threads) = (Some(4096), Some(2));
    let mut damaged = 0;
    let seeds = std::env::var("XPARQ_SEEDS").map_or(150, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut etl = traces[rng.usize(..3)].clone();
        for _ in 0..1 << rng.u8(..8) {
            let (at, length) = (rng.usize(..etl.len() - 8), rng.usize(1..=8));
            let filler = [0, 0xFF, 0x7F, rng.u8(..)][rng.usize(..4)];
            etl[at..at + length].fill(filler);
        }
        bench.write("trace.etl", &etl);
        let results = xparq_ingest::ingest(&[bench.path("trace.etl")], &bench.path("lake"), &options, &());
        damaged += u64::from(results[0].as_ref().is_ok_and(|trace| !trace.diagnostics.is_empty()));
        let _ = std::fs::remove_dir_all(bench.path("lake"));
    }
    assert!(damaged > seeds / 2, "only {damaged} traces were read and found damaged");
}
