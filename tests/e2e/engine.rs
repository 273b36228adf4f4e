//! The library `xparq-engine`, as other programs call it.

use std::path::Path;
use std::sync::mpsc;
use std::thread;

use xparq_engine::arrow::array::RecordBatchReader;
use xparq_engine::{
    Cancellation, Error, ErrorKind, ExportFormat, IngestOptions, Lake, Observer, OpenOptions, Report, ReportOptions,
    Rows, Selection, StackSource, WarningKind, XperfAction, XperfStyle,
};
use xparq_simulator::{Format, busy_trace, random_trace};

use crate::harness::Bench;

/// A query that cannot finish in a test's lifetime.
const ENDLESS: &str = "SELECT count(*) FROM range(1000000000000000) WHERE value % 7 = 9";

/// The traces `a`, `b` and `c`, in which app.exe runs for 10, 20 and 40 ms.
fn three_traces() -> (Bench, Lake) {
    let bench = Bench::new();
    for (name, busy_ms) in [("a", 10), ("b", 20), ("c", 40)] {
        bench.ingest(&format!("{name}.etl"), &busy_trace(busy_ms, Format::default()), &format!("--tag name={name}"));
    }
    let lake = open(&bench.path("lake"));
    (bench, lake)
}

fn open(source: &Path) -> Lake {
    Lake::open(source, &OpenOptions::default(), &()).unwrap()
}

fn only(lake: &Lake, name: &str) -> Lake {
    let mut selection = Selection::default();
    selection.tags = vec![("name".to_owned(), name.to_owned())];
    lake.narrow(&selection).unwrap()
}

fn numbers(mut rows: Rows, column: &str) -> Result<Vec<f64>, Error> {
    rows.iter_rows().map(|row| Ok(row?.float(column)?)).collect()
}

fn query(lake: &Lake, sql: &str) -> Result<Vec<f64>, Error> {
    numbers(lake.sql(sql)?, "n")
}

fn weight_of_app(lake: &Lake) -> Rows {
    let mut options = ReportOptions::default();
    options.processes = vec!["app".to_owned()];
    lake.report(&Report::named("weight").unwrap(), &options).unwrap()
}

#[test]
fn rows_outlive_their_temporary_lake_and_move_to_another_thread() {
    let bench = Bench::new();
    bench.write("trace.etl", &busy_trace(25, Format::default()));
    std::fs::create_dir(bench.path("temp")).unwrap();
    let mut options = OpenOptions::default();
    options.ingest.temp_dir = Some(bench.path("temp"));
    let rows = weight_of_app(&Lake::open(&bench.path("trace.etl"), &options, &()).unwrap());
    assert!(rows.schema().field_with_name("weight_ms").is_ok());
    assert_eq!(thread::spawn(move || numbers(rows, "weight_ms").unwrap()).join().unwrap(), [25.0]);
    let is_lake = |entry: &std::fs::DirEntry| entry.file_name().to_string_lossy().starts_with("xparq-");
    assert_eq!(bench.path("temp").read_dir().unwrap().flatten().filter(is_lake).count(), 0);
}

#[test]
fn one_open_lake_answers_several_threads_each_about_its_own_trace() {
    let (_bench, lake) = three_traces();
    thread::scope(|scope| {
        for (name, busy_ms) in [("a", 10.0), ("b", 20.0), ("c", 40.0)].repeat(2) {
            let lake = &lake;
            scope.spawn(move || {
                assert_eq!(numbers(weight_of_app(&only(lake, name)), "weight_ms").unwrap(), [busy_ms]);
                assert_eq!(query(lake, "SELECT count(*) AS n FROM samples WHERE pid = 100").unwrap(), [70.0]);
            });
        }
    });
}

#[test]
fn narrowing_reads_no_file_and_applies_to_views_too() {
    let (bench, lake) = three_traces();
    let view = "CREATE VIEW mine AS SELECT * FROM samples WHERE pid = 100 AND has_events(trace_id, 'samples')";
    only(&lake, "a").sql(view).unwrap().for_each(drop);
    std::fs::rename(bench.path("lake"), bench.path("away")).unwrap();
    let narrowed = only(&lake, "b");
    std::fs::rename(bench.path("away"), bench.path("lake")).unwrap();
    for source in ["mine", "named_samples WHERE pid = 100", "cpu_time(NULL, NULL), range(20) WHERE pid = 100"] {
        assert_eq!(query(&narrowed, &format!("SELECT count(*) AS n FROM {source}")).unwrap(), [20.0], "{source}");
    }
    assert_eq!(query(&lake, "SELECT count(*) AS n FROM mine").unwrap(), [70.0]);
}

#[test]
fn a_filter_on_trace_id_opens_no_other_traces_file() {
    let (bench, lake) = three_traces();
    let [a, b, c] = ["a", "b", "c"].map(|name| only(&lake, name).traces()[0].id.clone());
    std::fs::write(bench.path("lake").join(&c).join("samples.parquet"), "damaged").unwrap();
    let count = |filter: &str| query(&lake, &format!("SELECT count(*) AS n FROM samples WHERE pid = 100 AND {filter}"));
    assert_eq!(count(&format!("trace_id = '{b}'")).unwrap(), [20.0]);
    assert_eq!(count(&format!("trace_id IN ('{a}', '{b}')")).unwrap(), [30.0]);
    assert_eq!(count(&format!("trace_id <> '{c}'")).unwrap(), [30.0]);
    assert_eq!(count("trace_id = 'none'").unwrap(), [0.0]);
    assert_eq!(count(&format!("trace_id = '{c}'")).unwrap_err().kind(), ErrorKind::DamagedLake);
}

/// With one trace the optimiser drops `trace_id` from keys, which must change no answer.
#[test]
fn joins_and_groups_on_trace_id_are_right_for_one_trace() {
    let (_bench, lake) = three_traces();
    let other = only(&lake, "b").traces()[0].id.clone();
    let cases = [
        ("SELECT count(*) AS n FROM samples WHERE pid = 100 GROUP BY trace_id", vec![10.0]),
        ("SELECT count(*) AS n FROM samples WHERE pid = 7 GROUP BY trace_id", vec![]),
        ("SELECT count(*) AS n FROM samples WHERE pid = 100 GROUP BY ROLLUP (trace_id, pid)", vec![10.0; 3]),
        ("SELECT count(*) AS n FROM samples JOIN threads t USING (trace_id, thread_key) WHERE t.tid = 104", vec![10.0]),
        ("SELECT count(m.trace_id) AS n FROM traces t LEFT JOIN marks m ON m.trace_id = t.trace_id", vec![0.0]),
        (
            "SELECT count(*) AS n FROM traces t LEFT JOIN marks m ON m.trace_id = t.trace_id JOIN tags g ON g.trace_id = m.trace_id",
            vec![0.0],
        ),
        (
            "SELECT max(place) AS n FROM (SELECT row_number() OVER (PARTITION BY trace_id) AS place FROM samples WHERE pid = 100)",
            vec![10.0],
        ),
        (
            &format!("SELECT count(*) AS n FROM samples JOIN (VALUES ('{other}')) v(trace_id) USING (trace_id)"),
            vec![0.0],
        ),
        (
            &format!(
                "SELECT count(*) AS n FROM (SELECT trace_id FROM traces UNION ALL SELECT '{other}') GROUP BY trace_id"
            ),
            vec![1.0, 1.0],
        ),
    ];
    for (sql, expected) in cases {
        assert_eq!(query(&only(&lake, "a"), sql).unwrap(), expected, "{sql}");
    }
}

#[test]
fn a_read_only_lake_queries_but_writes_and_defines_nothing() {
    let (bench, lake) = three_traces();
    let copy = bench.path("copy.csv");
    let statements = [
        format!("COPY samples TO '{}'", copy.display()),
        format!("EXPLAIN ANALYZE COPY samples TO '{}'", copy.display()),
        format!("CREATE EXTERNAL TABLE outside STORED AS PARQUET LOCATION '{}'", bench.path("lake").display()),
        "CREATE VIEW mine AS SELECT 1".to_owned(),
        "SELECT 1 AS n INTO mine".to_owned(),
        "DROP TABLE samples; SELECT 1".to_owned(),
        "SET datafusion.execution.batch_size = 1".to_owned(),
    ];
    for statement in statements {
        assert_eq!(query(&lake.read_only(), &statement).unwrap_err().kind(), ErrorKind::Refused, "{statement}");
    }
    assert!(!copy.exists());
    assert_eq!(query(&lake.read_only(), "SELECT count(*) AS n FROM named_samples WHERE pid = 100").unwrap(), [70.0]);
}

#[test]
fn a_cancelled_query_stops_and_the_lake_answers_the_next() {
    let (_bench, lake) = three_traces();
    let cancellation = Cancellation::default();
    let cancellable = lake.with_cancellation(&cancellation);
    let (planned, is_planned) = mpsc::channel();
    let endless = thread::spawn(move || {
        let rows = cancellable.sql(ENDLESS)?;
        planned.send(()).unwrap();
        numbers(rows, "count(*)")
    });
    is_planned.recv().unwrap();
    assert_eq!(query(&lake, "SELECT count(*) AS n FROM traces").unwrap(), [3.0]);
    cancellation.cancel();
    assert_eq!(endless.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(
        only(&lake, "a").with_cancellation(&cancellation).trace_page().unwrap_err().kind(),
        ErrorKind::Cancelled
    );
    assert_eq!(numbers(weight_of_app(&only(&lake, "c")), "weight_ms").unwrap(), [40.0]);
}

#[test]
fn a_cancelled_ingest_leaves_nothing_and_the_next_one_works() {
    struct CancelsAtFirstProgress(Cancellation);
    impl Observer for CancelsAtFirstProgress {
        fn advanced(&self, _: u64) {
            self.0.cancel();
        }
    }
    let bench = Bench::new();
    let (etl, truth) = random_trace(1, 4000, Format::default());
    bench.write("trace.etl", &etl);
    let (inputs, lake) = ([bench.path("trace.etl")], bench.path("lake"));
    let mut options = IngestOptions::default();
    options.chunk_bytes = Some(10_000);
    let results = xparq_engine::ingest(&inputs, &lake, &options, &CancelsAtFirstProgress(options.cancellation.clone()));
    assert_eq!(
        results.into_iter().map(|result| result.unwrap_err().kind()).collect::<Vec<_>>(),
        [ErrorKind::Cancelled]
    );
    assert_eq!(lake.read_dir().into_iter().flatten().count(), 0);
    let ingested = xparq_engine::ingest(&inputs, &lake, &IngestOptions::default(), &()).remove(0).unwrap();
    assert_eq!(ingested.record_count, truth.records);
}

#[test]
fn errors_have_kinds_and_name_no_flag() {
    let (bench, lake) = three_traces();
    bench.write("text.etl", &[b'x'; 5000]);
    let report = |name: &str, change: fn(&mut ReportOptions)| {
        let mut options = ReportOptions::default();
        change(&mut options);
        lake.report(&Report::named(name).unwrap(), &options).map(drop)
    };
    let opened = |name: &str| Lake::open(&bench.path(name), &OpenOptions::default(), &()).map(drop);
    let cases = [
        (report("weight", |options| options.by = vec!["colour".to_owned()]), ErrorKind::InvalidRequest),
        (report("butterfly", |_| {}), ErrorKind::InvalidRequest),
        (report("marks", |options| options.threads = vec![104]), ErrorKind::InvalidRequest),
        (report("registry", |_| {}), ErrorKind::MissingEvents),
        (
            report("weight", |options| options.range = Some(("A".parse().unwrap(), "B".parse().unwrap()))),
            ErrorKind::NotFound,
        ),
        (
            report("cpu-timeline", |options| drop(options.parameters.insert("interval".into(), "1ns".into()))),
            ErrorKind::Limit,
        ),
        (query(&lake, "SELECT colour FROM samples").map(drop), ErrorKind::Sql),
        (query(&lake, "SELECT 1 AS another_name").map(drop), ErrorKind::Sql),
        (lake.trace_page().map(drop), ErrorKind::Limit),
        (opened("absent.etl"), ErrorKind::NotFound),
        (opened("text.etl"), ErrorKind::BadInput),
    ];
    for (result, kind) in cases {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(!error.to_string().contains("--"), "{error}");
    }
}

#[test]
fn every_result_carries_the_warning_of_lost_events() {
    let bench = Bench::with(&busy_trace(5, Format { events_lost: 42, ..Format::default() }));
    let lake = open(&bench.path("lake"));
    let mut folded = Vec::new();
    let all = [
        weight_of_app(&lake).warnings().to_vec(),
        lake.sql("SELECT 1").unwrap().warnings().to_vec(),
        lake.export(ExportFormat::Folded(StackSource::Samples), &ReportOptions::default(), &mut folded).unwrap(),
        lake.trace_page().unwrap().warnings,
        lake.xperf(&XperfAction::named("profile"), XperfStyle::default(), &mut Vec::new()).unwrap(),
    ];
    for warnings in all {
        let losses: Vec<_> = warnings.iter().filter(|warning| warning.kind == WarningKind::LostEvents).collect();
        assert!(matches!(losses[..], [loss] if loss.to_string().contains("42 event")), "{warnings:?}");
    }
    let folded = String::from_utf8(folded).unwrap();
    assert!(folded.lines().any(|line| line.starts_with("app.exe") && line.ends_with(" 5")), "{folded}");
}
