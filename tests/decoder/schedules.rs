//! Random schedules come back as the simulator scripted them, however the work is divided.

use serde_json::{Value, json};
use xparq_lake::Row;
use xparq_simulator::{Format, Truth, random_format, random_trace, us};

use crate::division::{assert_division_does_not_matter, divided};
use crate::harness::DecodedTrace;

/// The rows must be the truth's, in any order.
#[track_caller]
fn assert_same_rows(rows: Value, truth: impl Iterator<Item = Value>, context: &str) {
    let mut expected: Vec<String> = truth.map(|row| row.to_string()).collect();
    let mut found: Vec<String> = rows.as_array().unwrap().iter().map(Value::to_string).collect();
    assert!(expected.len() > 10, "{context}: the script gives too few rows");
    expected.sort();
    found.sort();
    let only = |these: &[String], those: &[String]| {
        these.iter().filter(|row| those.binary_search(row).is_err()).take(2).cloned().collect::<Vec<_>>()
    };
    assert!(
        found == expected,
        "{context}\nonly decoded: {:#?}\nonly true: {:#?}",
        only(&found, &expected),
        only(&expected, &found)
    );
}

pub fn assert_is_true(trace: &DecodedTrace, truth: &Truth, format: &Format, context: &str) {
    let records: u64 = trace.table("event_counts").iter().map(|row| row.get::<u64>("count").unwrap()).sum();
    assert_eq!(records, truth.records, "{context}");
    let is_loss = |row: &Row| row.text("severity").unwrap() == "loss";
    assert_eq!(trace.rows_where("diagnostics", "kind", is_loss), json!([]), "{context}");

    // A compact switch does not say who ran after a CPU's last one.
    let is_known = |run_ns: Option<i64>| !format.compact_switches || run_ns.is_some();
    let switches = truth.switches.iter().filter(|switch| is_known(switch.run_ns)).map(|switch| {
        let (waker, by_dpc) = switch.waker.unzip();
        json!([
            switch.ts_ns,
            switch.cpu,
            switch.pid,
            switch.tid,
            switch.process_name,
            switch.last_switch_out_ns,
            switch.ready_ns,
            switch.last_switch_out_ns.map(|out_ns| switch.ts_ns - out_ns),
            switch.ready_ns.zip(switch.last_switch_out_ns).map(|(ready_ns, out_ns)| ready_ns - out_ns),
            switch.ready_ns.map(|ready_ns| switch.ts_ns - ready_ns),
            switch.run_ns,
            switch.wait_reason,
            waker,
            by_dpc,
            switch.stack,
            switch.ready_stack
        ])
    });
    let columns = "ts_ns cpu pid tid process_name last_switch_out_ns ready_ts_ns off_cpu_ns wait_ns ready_ns run_ns \
        wait_reason readying_tid readied_by_dpc stack ready_stack";
    let rows = trace.rows_where("cswitch", columns, |row| is_known(row.optional("run_ns").unwrap()));
    assert_same_rows(rows, switches, context);

    let samples = truth
        .samples
        .iter()
        .map(|sample| json!([sample.ts_ns, sample.cpu, sample.tid, sample.process_name, us(500), sample.stack]));
    assert_same_rows(trace.rows("samples", "ts_ns cpu tid process_name weight_ns stack"), samples, context);

    let interrupts = truth.interrupts.iter().map(|done| {
        json!([done.start_ns, done.ts_ns, done.cpu, done.fragments.iter().map(|(start, end)| end - start).sum::<i64>()])
    });
    assert_same_rows(trace.rows("dpcisr", "start_ns ts_ns cpu exclusive_ns"), interrupts, context);

    let ios = truth.ios.iter().map(|io| {
        let on_its_disk = || truth.ios.iter().filter(|other| other.disk == io.disk);
        let disk_free_ns =
            on_its_disk().map(|other| other.ts_ns).filter(|&done_ns| done_ns < io.ts_ns).max().unwrap_or(i64::MIN);
        let in_flight = on_its_disk().filter(|other| other.start_ns < io.start_ns && io.start_ns < other.ts_ns).count();
        let service_ns = io.ts_ns - io.start_ns.max(disk_free_ns);
        json!([io.start_ns, io.ts_ns, io.disk, io.tid, service_ns, in_flight, io.path, io.stack])
    });
    assert_same_rows(trace.rows("diskio", "start_ns ts_ns disk tid service_ns queue_depth path stack"), ios, context);
}

/// XPARQ_SEEDS=500 searches longer.
#[test]
fn random_schedules_come_back_true_for_any_threads_and_chunks() {
    for seed in 0..std::env::var("XPARQ_SEEDS").map_or(24, |count| count.parse().unwrap()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let format = random_format(&mut rng);
        let (etl, truth) = random_trace(seed, 4000, format.clone());
        let options = divided(rng.u8(1..=5).into(), 1 << rng.u8(10..=18));
        let context =
            format!("seed {seed}, {:?} threads, {:?} bytes, {format:?}", options.threads, options.chunk_bytes);
        assert_is_true(&DecodedTrace::with(&etl, &options), &truth, &format, &context);
    }
}

#[test]
fn rows_ids_and_order_do_not_depend_on_threads_or_chunks() {
    for seed in 100..104 {
        let (etl, _) = random_trace(seed, 4000, random_format(&mut fastrand::Rng::with_seed(seed)));
        assert_division_does_not_matter(&etl, &[(4, 1), (3, 30_000)]);
    }
}

#[test]
fn a_wrapped_ring_gives_the_same_rows_in_any_chunks() {
    let (etl, _) = random_trace(7, 4000, Format { cpus: 4, ring: Some(40), buffer_size: 4096, ..Format::default() });
    assert_division_does_not_matter(&etl, &[(4, 1)]);
}
