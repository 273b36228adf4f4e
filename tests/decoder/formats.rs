//! The ways in which Windows can lay a trace out.

use serde_json::json;
use xparq_ingest::Options;
use xparq_simulator::{Clock, Format, Header, Machine, busy_trace, ms, random_trace, reason};

use crate::harness::{DecodedTrace, has};
use crate::schedules::assert_is_true;

fn check(format: Format) {
    let (etl, truth) = random_trace(7, 3000, format.clone());
    assert_is_true(&DecodedTrace::with(&etl, &Options::default()), &truth, &format, &format!("{format:?}"));
}

#[test]
fn every_kernel_header_is_read_in_both_widths() {
    for header in [Header::Usual, Header::Compact, Header::WithCounters, Header::Full, Header::Instance] {
        [true, false].into_iter().for_each(|wide| check(Format { header, wide, ..Format::default() }));
    }
}

#[test]
fn every_clock_gives_true_times() {
    for clock in [Clock::SystemTime, Clock::Cycles { mhz: 2400 }, Clock::PerformanceCounter { hz: 30_000_000 }] {
        check(Format { clock, ..Format::default() });
    }
}

#[test]
fn cpus_past_256_keep_their_numbers() {
    let mut machine = Machine::new(Format { cpus: 700, ..Format::default() });
    let app = machine.process(100, "app.exe");
    let (low, high) = (machine.thread(app, 104), machine.thread(app, 108));
    machine.at(ms(1)).run(3, low);
    machine.at(ms(2)).run(515, high);
    machine.at(ms(5)).wait(low, reason::EXECUTIVE);
    machine.at(ms(9)).wait(high, reason::EXECUTIVE);
    let trace = DecodedTrace::of(machine);
    assert_eq!(trace.rows_where("cswitch", "cpu run_ns", has("pid", 100)), json!([[3, ms(4)], [515, ms(7)]]));
    assert_eq!(trace.rows("traces", "cpu_count"), json!([[700]]));
}

#[test]
fn more_than_seven_counters_in_a_header_are_skipped() {
    let etl = busy_trace(5, Format { header: Header::WithManyCounters, ..Format::default() });
    assert_eq!(
        DecodedTrace::with(&etl, &Options::default()).rows("cswitch", "tid run_ns"),
        json!([[104, ms(5)], [0, null]])
    );
}
