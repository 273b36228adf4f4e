//! Random schedules come back as the simulator scripted them, however the work is divided.

use serde_json::{Value, json};
use xparq_simulator::random::{RandomMachine, Workload};
use xparq_simulator::{Format, Machine, Truth, us};

use crate::harness::Bench;

pub fn random_trace(seed: u64, steps: usize, format: Format) -> (Vec<u8>, Truth) {
    let mut random = RandomMachine::new(
        Machine::new(Format { sample_interval_ns: Some(us(500)), ..format }),
        &Workload::small(seed),
    );
    (0..steps).for_each(|_| random.step());
    random.settle().finish()
}

/// Each query's rows must be the truth's, in any order.
#[track_caller]
fn assert_same_rows(bench: &Bench, query: &str, truth: impl Iterator<Item = Value>, context: &str) {
    let mut theirs: Vec<String> = truth.map(|row| row.to_string()).collect();
    let mut ours: Vec<String> = bench.sql(query).as_array().unwrap().iter().map(Value::to_string).collect();
    assert!(theirs.len() > 10, "{context}: the script gives too few rows for {query}");
    theirs.sort();
    ours.sort();
    let only = |these: &[String], those: &[String]| {
        these.iter().filter(|row| those.binary_search(row).is_err()).take(2).cloned().collect::<Vec<_>>()
    };
    assert!(
        ours == theirs,
        "{context}: {query}\nonly ours: {:#?}\nonly the truth's: {:#?}",
        only(&ours, &theirs),
        only(&theirs, &ours)
    );
}

pub fn assert_is_true(bench: &Bench, truth: &Truth, format: &Format, context: &str) {
    assert_eq!(
        bench.sql("SELECT sum(count), (SELECT count(*) FROM diagnostics WHERE severity = 'loss') FROM event_counts"),
        json!([[truth.records, 0]]),
        "{context}"
    );
    // A compact switch does not say who ran after a CPU's last one.
    let whole = if format.compact_switches { "WHERE run_ns IS NOT NULL" } else { "" };
    let switches = truth.switches.iter().filter(|switch| whole.is_empty() || switch.run_ns.is_some()).map(|switch| {
        let (ts_ns, left_ns, ready_ns, (waker, by_dpc)) =
            (switch.ts_ns, switch.last_switch_out_ns, switch.ready_ns, switch.waker.unzip());
        let durations = [
            left_ns.map(|left| ts_ns - left),
            ready_ns.zip(left_ns).map(|(ready, left)| ready - left),
            ready_ns.map(|ready| ts_ns - ready),
        ];
        json!([
            ts_ns,
            switch.cpu,
            switch.pid,
            switch.tid,
            switch.process_name,
            left_ns,
            ready_ns,
            durations,
            switch.run_ns,
            switch.wait_reason,
            waker,
            by_dpc,
            switch.stack,
            switch.ready_stack
        ])
    });
    let query = format!(
        "SELECT ts_ns, cpu, pid, tid, process_name, last_switch_out_ns, ready_ts_ns, [off_cpu_ns, wait_ns, ready_ns], run_ns, wait_reason,
          readying_tid, readied_by_dpc, array_to_string(k.frames, ';') AS stack, array_to_string(r.frames, ';') AS ready_stack
        FROM cswitch c LEFT JOIN stacks k ON k.stack_id = c.stack_id LEFT JOIN stacks r ON r.stack_id = ready_stack_id {whole}"
    );
    assert_same_rows(bench, &query, switches, context);

    let samples = truth
        .samples
        .iter()
        .map(|sample| json!([sample.ts_ns, sample.cpu, sample.tid, sample.process_name, us(500), sample.stack]));
    let query = "SELECT ts_ns, cpu, tid, process_name, weight_ns, array_to_string(frames, ';') FROM samples LEFT JOIN stacks USING (stack_id)";
    assert_same_rows(bench, query, samples, context);

    let interrupts = (truth.interrupts.iter()).map(|done| {
        json!([done.start_ns, done.ts_ns, done.cpu, done.fragments.iter().map(|(start, end)| end - start).sum::<i64>()])
    });
    assert_same_rows(bench, "SELECT start_ns, ts_ns, cpu, exclusive_ns FROM dpcisr", interrupts, context);

    let ios = truth.ios.iter().map(|io| {
        let on_its_disk = || truth.ios.iter().filter(|other| other.disk == io.disk);
        let disk_free_ns =
            on_its_disk().map(|other| other.ts_ns).filter(|&done_ns| done_ns < io.ts_ns).max().unwrap_or(i64::MIN);
        let in_flight = on_its_disk().filter(|other| other.start_ns < io.start_ns && io.start_ns < other.ts_ns).count();
        json!([
            io.start_ns,
            io.ts_ns,
            io.disk,
            io.tid,
            io.ts_ns - io.start_ns.max(disk_free_ns),
            in_flight,
            io.path,
            io.stack
        ])
    });
    let query = "SELECT start_ns, ts_ns, disk, tid, service_ns, queue_depth, path, array_to_string(frames, ';') FROM diskio LEFT JOIN stacks USING (stack_id)";
    assert_same_rows(bench, query, ios, context);
}

pub fn random_format(rng: &mut fastrand::Rng) -> Format {
    Format {
        cpus: rng.u16(1..=6),
        wide: rng.u8(..4) > 0,
        buffer_size: 1024 << rng.u8(..4),
        compressed: rng.bool(),
        start_rundown: rng.u8(..4) > 0,
        wake_ups: rng.u8(..5) > 0,
        compact_switches: rng.u8(..3) == 0,
        deferred_user_stacks: rng.bool(),
        stack_cache: rng.bool().then(|| rng.usize(3..20)),
        os_build: [7601, 9200, 15063, 16299, 19041, 22000, 22621, 26100][rng.usize(..8)],
        begin_ns: if rng.bool() { -us(9000) } else { 0 },
        ..Format::default()
    }
}

/// XPARQ_SEEDS=500 searches longer.
#[test]
fn random_schedules_come_back_true_for_any_threads_and_chunks() {
    for seed in 0..std::env::var("XPARQ_SEEDS").map_or(24, |count| count.parse().unwrap()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let format = random_format(&mut rng);
        let (etl, truth) = random_trace(seed, 4000, format.clone());
        let flags = format!("--threads {} --chunk-bytes {}", rng.u8(1..=5), 1 << rng.u8(10..=18));
        let bench = Bench::new();
        bench.ingest("trace.etl", &etl, &flags);
        assert_is_true(&bench, &truth, &format, &format!("seed {seed}, {flags}, {format:?}"));
    }
}

/// Every row of every table, in the order of the file.
pub fn all_rows(bench: &Bench) -> Vec<(String, String)> {
    use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
    let folder = xparq_schema::trace_folders(&bench.path("lake")).unwrap().remove(0);
    let read = |table: &&xparq_schema::Table| {
        let mut writer = xparq_engine::arrow::json::LineDelimitedWriter::new(Vec::new());
        let file = std::fs::File::open(folder.join(table.file_name())).unwrap();
        ParquetRecordBatchReader::try_new(file, 4096).unwrap().for_each(|batch| writer.write(&batch.unwrap()).unwrap());
        (table.name.to_owned(), String::from_utf8(writer.into_inner()).unwrap())
    };
    xparq_schema::TABLES.iter().filter(|table| table.name != "traces").map(read).collect()
}

pub fn assert_division_does_not_matter(etl: &[u8], divisions: &[&str]) {
    let lake_of = |flags| {
        let bench = Bench::new();
        bench.ingest("trace.etl", etl, flags);
        all_rows(&bench)
    };
    let whole = lake_of("--threads 1 --chunk-bytes 1000000000");
    for flags in divisions {
        for ((table, expected), (_, found)) in whole.iter().zip(lake_of(flags)) {
            assert!(*expected == found, "{table} differs with {flags}");
        }
    }
    for (table, rows) in whole.iter().filter(|(_, rows)| rows.contains("\"ts_ns\"")) {
        let times = rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap()["ts_ns"].as_i64());
        assert!(times.is_sorted(), "{table} is not in time order");
    }
}

#[test]
fn rows_ids_and_order_do_not_depend_on_threads_or_chunks() {
    for seed in 100..104 {
        let (etl, _) = random_trace(seed, 4000, random_format(&mut fastrand::Rng::with_seed(seed)));
        assert_division_does_not_matter(&etl, &["--threads 4 --chunk-bytes 1", "--threads 3 --chunk-bytes 30000"]);
    }
}

#[test]
#[cfg_attr(not(has_traces), ignore = "needs XPARQ_TRACES")]
fn nor_do_they_in_real_traces() {
    let folder = crate::real::traces_folder();
    for name in ["etw.etl", "net.4.5.2.x64.etl.zip"] {
        assert_division_does_not_matter(
            &std::fs::read(folder.join(name)).unwrap(),
            &["--threads 3 --chunk-bytes 100000"],
        );
    }
}

/// The waits anew, from the raw columns alone: a thread's switch-outs, wake-ups and switch-ins in
/// that order within a tick (but a run of no length before its end), with each switch-out starting a stretch off the CPU.
const WAITS_BY_WINDOW: &str = "
    WITH steps AS (
      SELECT old_thread_key AS thread_key, ts_ns, 0 AS step, old_state AS state FROM cswitch WHERE old_tid <> 0
      UNION ALL SELECT thread_key, ts_ns, 1, NULL FROM readythread
      UNION ALL SELECT thread_key, ts_ns, CASE run_ns WHEN 0 THEN -1 ELSE 2 END, NULL FROM cswitch WHERE tid <> 0
    ),
    stretches AS (
      SELECT *, step = 0 AND lag(step) OVER (PARTITION BY thread_key ORDER BY ts_ns, step) = 1 AS is_woken_early,
        sum(CASE step WHEN 0 THEN 1 ELSE 0 END) OVER (PARTITION BY thread_key ORDER BY ts_ns, step ROWS UNBOUNDED PRECEDING) AS stretch FROM steps
    ),
    waits AS (
      SELECT thread_key, ts_ns, step,
        min(CASE step WHEN 0 THEN ts_ns END) OVER stretch AS left_ns,
        min(CASE WHEN step = 1 OR is_woken_early OR state IN ('Ready', 'Running', 'Standby', 'DeferredReady') THEN ts_ns END) OVER stretch AS first_ns
      FROM stretches WINDOW stretch AS (PARTITION BY thread_key, stretch)
    )
    SELECT thread_key, ts_ns, ts_ns - left_ns AS off_cpu_ns, woken_ns - left_ns AS wait_ns, ts_ns - woken_ns AS ready_ns
    FROM (SELECT *, CASE WHEN first_ns <= ts_ns THEN first_ns END AS woken_ns FROM waits) WHERE step IN (-1, 2) ORDER BY 1, 2, 3";

const WAITS_AS_STORED: &str =
    "SELECT thread_key, ts_ns, off_cpu_ns, wait_ns, ready_ns FROM cswitch WHERE tid <> 0 ORDER BY 1, 2, 3";

#[test]
fn window_functions_find_the_same_waits() {
    for (seed, wake_ups) in [(1, true), (2, true), (3, false)] {
        let bench = Bench::new();
        bench.ingest(
            "trace.etl",
            &random_trace(seed, 6000, Format { cpus: 4, wake_ups, ..Format::default() }).0,
            "--chunk-bytes 20000",
        );
        let stored = bench.objects(WAITS_AS_STORED);
        assert!(stored.len() > 500);
        assert!(stored == bench.objects(WAITS_BY_WINDOW), "seed {seed}");
    }
}

#[test]
#[cfg_attr(not(has_traces), ignore = "needs XPARQ_TRACES")]
fn window_functions_find_the_same_waits_in_a_real_trace() {
    let real = crate::real::real_lake();
    let stored = real.objects("slow-ppt", WAITS_AS_STORED);
    assert_eq!(stored.len(), 29_533 - 13_987);
    assert!(stored == real.objects("slow-ppt", WAITS_BY_WINDOW));
}
