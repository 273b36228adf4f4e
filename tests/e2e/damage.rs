//! Truncated, damaged and lossy traces give what they can, and say what they cannot.

use serde_json::json;
use xparq_simulator::{Fields, Format, Machine, busy_trace, ms};

use crate::harness::Bench;
use crate::inputs::{gzip, zip};

const BUFFER: usize = 1024;
/// A sample's record has 32 bytes, and a buffer's header 72.
const SAMPLES_IN_BUFFER: usize = (BUFFER - 72) / 32;

/// A trace, and the offsets of the buffers of CPU 1, which holds nothing but samples.
fn trace(compressed: bool) -> (Vec<u8>, Vec<usize>) {
    let etl = busy_trace(500, Format { buffer_size: BUFFER, compressed, ..Format::default() });
    let buffers = buffers_of_cpu_1(&etl);
    (etl, buffers)
}

fn buffers_of_cpu_1(etl: &[u8]) -> Vec<usize> {
    let size_at = |offset: usize| u32::from_le_bytes(etl[offset..offset + 4].try_into().unwrap()) as usize;
    let starts =
        std::iter::successors(Some(0), |&offset| Some(offset + size_at(offset)).filter(|&next| next < etl.len()));
    starts.filter(|&offset| etl[offset + 40] == 1).collect()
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
fn a_cut_file_says_until_when_all_cpus_have_events() {
    let (etl, buffers) = trace(false);
    // CPU 0 also logs the rundown, so its buffers are not those of CPU 1. Samples are at 0.5 ms, 1.5 ms and so on.
    let bench = Bench::new();
    let said = bench.ingest("trace.etl", &etl[..buffers[5]], "");
    let fewest = bench.sql("SELECT min(samples) - 1 FROM (SELECT count(*) AS samples FROM samples GROUP BY cpu)");
    said.says(&[&format!("too low after {} ms", fewest[0][0])]);
    assert_eq!(Bench::new().ingest("trace.etl", &etl, "").stderr.lines().count(), 1);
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
fn so_does_one_among_buffers_of_wpp_messages() {
    for compressed in [false, true] {
        let mut machine = Machine::new(Format { buffer_size: BUFFER, compressed, ..Format::default() });
        for _ in 0..190 {
            let ticks = machine.after(ms(1)).ticks();
            let header = Fields::new(true).u16(48).raw(&[0, 0x90]).u16(11).u16(0xAB).u32(1).guid(7).i64(ticks);
            machine.log_raw(1, &header.zeros(8).bytes, b"text");
        }
        let (mut etl, bench) = (machine.finish().0, Bench::new());
        let fourth = buffers_of_cpu_1(&etl)[3];
        etl[fourth..fourth + 100].fill(0);
        bench.ingest("trace.etl", &etl, "").says(&["damaged"]);
        assert_eq!(bench.sql("SELECT count(*) FROM events"), json!([[190 - (BUFFER - 72) / 48]]));
    }
}

#[test]
fn a_damaged_record_costs_the_rest_of_its_buffer_and_the_record_before() {
    let (mut etl, buffers) = trace(false);
    etl[buffers[3] + 72 + 10 * 32 + 3] = 0x11;
    assert_eq!(salvage(&etl, "damaged_buffer"), 500 - SAMPLES_IN_BUFFER + 9);
}

#[test]
fn damage_that_begins_inside_a_record_does_not_stretch_the_range() {
    let range = |etl: &[u8]| Bench::with(etl).sql("SELECT begin_ns, end_ns FROM traces");
    for compressed in [false, true] {
        let (etl, buffers) = trace(compressed);
        let whole = range(&etl);
        // In a plain buffer, from each field of a sample on.
        for (start, filler) in (104..136).step_by(4).zip([0, 0x01, 0].into_iter().cycle()) {
            let mut hurt = etl.clone();
            hurt[buffers[3] + start..][..64].fill(filler);
            assert_eq!(range(&hurt), whole, "{filler} from byte {start}, compressed: {compressed}");
        }
    }
}

#[test]
fn a_wrong_time_in_an_intact_buffer_is_told() {
    let (etl, buffers) = trace(false);
    let told = |seconds: i64| {
        let (mut hurt, at) = (etl.clone(), buffers[3] + 72 + 10 * 32 + 8);
        let ticks = i64::from_le_bytes(etl[at..at + 8].try_into().unwrap()) + seconds * 10_000_000;
        hurt[at..at + 8].copy_from_slice(&ticks.to_le_bytes());
        Bench::with(&hurt).sql("SELECT count(*) FROM diagnostics WHERE kind = 'time_far_out'")[0][0] == 1
    };
    assert_eq!([-90, -1, 0, 1, 90].map(told), [true, true, false, true, true]);
}

#[test]
fn a_buffer_that_is_there_twice_counts_once() {
    let (mut etl, buffers) = trace(false);
    etl.copy_within(buffers[2]..buffers[2] + BUFFER, buffers[5]);
    assert_eq!(salvage(&etl, "repeated_buffer"), 500 - SAMPLES_IN_BUFFER);
    let (etl, buffers) = trace(true);
    assert_eq!(salvage(&[&etl[..], &etl[buffers[2]..]].concat(), "repeated_buffer"), 500);
}

#[test]
fn a_file_cut_early_says_what_it_lacks() {
    let mut machine = Machine::new(Format { buffer_size: BUFFER, sample_interval_ns: None, ..Format::default() });
    (0..100).for_each(|_| machine.after(ms(1)).sample(0));
    machine.sample(1);
    let (etl, bench) = (machine.finish().0, Bench::new());
    bench.ingest("trace.etl", &etl[..buffers_of_cpu_1(&etl)[0]], "").says(&["all events of 1 CPU(s)"]);
    bench.ingest("header.etl", &etl[..BUFFER], "");
    bench.fails("report weight lake --trace header", 1, &["no CPU samples", "truncated"]);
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

#[test]
#[cfg_attr(not(has_traces), ignore = "needs XPARQ_TRACES")]
fn a_real_trace_cut_or_overwritten_anywhere_keeps_its_intact_buffers() {
    let folder = crate::real::traces_folder();
    let (etl, bench) = (std::fs::read(folder.join("ShutdownPerfDiagLogger.etl")).unwrap(), Bench::new());
    let size = u32::from_le_bytes(etl[..4].try_into().unwrap()) as usize;
    // The number of records, and whether a loss is told.
    let read = |etl: &[u8]| {
        bench.write("hurt.etl", etl);
        let _ = std::fs::remove_dir_all(bench.path("lake"));
        let trace = xparq_ingest::ingest(&[bench.path("hurt.etl")], &bench.path("lake"), &Default::default(), &())
            .remove(0)
            .unwrap();
        (trace.record_count, trace.diagnostics.iter().any(|found| found.severity == xparq_ingest::Severity::Loss))
    };
    // Counted here from the records' sizes. They all have the kernel's headers or classic ones.
    let records_in = |buffer: &[u8]| {
        let number = |at: usize| Some(usize::from(u16::from_le_bytes(buffer.get(at..at + 2)?.try_into().unwrap())));
        let end = buffer
            .len()
            .min(buffer.get(48..52).map_or(0, |filled| u32::from_le_bytes(filled.try_into().unwrap()) as usize));
        let after = |&at: &usize| {
            let is_classic = [0x0A, 0x14].contains(&(number(at + 2)? & 0xFF));
            let size = number(if is_classic { at } else { at + 4 })?;
            (at + size <= end).then(|| at + size.next_multiple_of(8))
        };
        std::iter::successors(Some(72), after).count() as u64 - 1
    };
    let expected = |etl: &[u8]| etl.chunks(size).map(records_in).sum::<u64>();
    assert_eq!(read(&etl), (expected(&etl), false));
    for seed in 0..std::env::var("XPARQ_SEEDS").map_or(6, |count| count.parse().unwrap()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let cut = &etl[..rng.usize(size..etl.len())];
        assert_eq!(read(cut), (expected(cut), true), "cut at {}", cut.len());
        let (mut hurt, start) = (etl.clone(), size * rng.usize(1..etl.len() / size));
        hurt[start..start + size].fill_with(|| if seed % 2 == 0 { rng.u8(..) } else { 0 });
        assert_eq!(
            read(&hurt),
            (expected(&etl) - records_in(&etl[start..start + size]), true),
            "overwritten at {start}"
        );
    }
}
