//! Wrapped and unclosed files, and records that are not the kernel's.

use serde_json::json;
use xparq_simulator::{Fields, Format, Machine, busy_trace, ms};

use crate::harness::Bench;

#[test]
fn a_wrapped_circular_file_gives_its_last_events_in_order() {
    let format = Format { cpus: 1, buffer_size: 1024, ring: Some(7), ..Format::default() };
    let bench = Bench::with(&busy_trace(1000, format));
    let kept = bench.sql("SELECT count(*), min(ts_ns), max(ts_ns), min(process_name), sum(weight_ns) FROM samples");
    let count = kept[0][0].as_i64().unwrap();
    assert!((100..250).contains(&count));
    assert_eq!(kept, json!([[count, ms(1000 - count) + 500_000, 999_500_000, "app.exe", ms(count)]]));
    assert_eq!(bench.sql("SELECT begin_ns FROM traces"), json!([[kept[0][1]]]));
    assert_eq!(bench.sql("SELECT kind FROM diagnostics"), json!([["wrapped"]]));
}

#[test]
fn a_file_that_was_never_closed_is_read_whole_and_its_unused_space_is_no_damage() {
    let mut etl = busy_trace(300, Format { closed: false, ..Format::default() });
    etl.extend([0; 1 << 16]);
    let bench = Bench::new();
    assert!(bench.ingest("trace.etl", &etl, "--strict").stderr.contains("never stopped"));
    assert_eq!(bench.sql("SELECT count(*) FROM samples WHERE process_name = 'app.exe'"), json!([[300]]));
}

#[test]
fn provider_and_wpp_records_are_counted() {
    let provider = 0x01234567_89ab_cdef_0123_456789abcdef;
    let mut machine = Machine::new(Format::default());
    for header_type in [0x12, 0x13] {
        let header = Fields::new(true)
            .u16(83)
            .raw(&[header_type, 0xC0])
            .zeros(12)
            .i64(987_654_321)
            .guid(provider)
            .u16(7)
            .u8(2)
            .zeros(37);
        machine.log_raw(0, &header.bytes, b"abc");
    }
    let message = |size, options| Fields::new(true).u16(size).raw(&[0, 0x90]).u16(11).u16(options);
    machine.log_raw(1, &message(46, 0xAB).u32(1).guid(provider).i64(987_654_321).zeros(8).bytes, b"ab");
    machine.log_raw(1, &message(12, 0x44).u32(5).bytes, b"");
    machine.at(ms(1)).mark("after them");
    let bench = Bench::of(machine);
    let counted =
        "SELECT provider, event, version, count, bytes FROM event_counts WHERE event IN ('7', '11') ORDER BY bytes";
    let guid = "01234567-89ab-cdef-0123-456789abcdef";
    assert_eq!(
        bench.sql(counted),
        json!([["WPP", "11", null, 1, 12], [guid, "11", null, 1, 46], [guid, "7", 2, 2, 166]])
    );
    assert_eq!(
        bench.sql("SELECT ts_ns, label, (SELECT count(*) FROM diagnostics) FROM marks"),
        json!([[ms(1), "after them", 1]])
    );
    // The message without a time is the one diagnostic; the others keep their payloads.
    let kept = "SELECT provider, event_id, fields IS NULL, CAST(payload AS VARCHAR) FROM events ORDER BY 2";
    assert_eq!(bench.sql(kept), json!([[guid, 7, true, "abc"], [guid, 7, true, "abc"], [guid, 11, true, "ab"]]));
}
