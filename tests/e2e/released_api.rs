//! Uses each public item that xparq-ingest, xparq-queries and xparq-schema have released, as an outside program
//! would. If a change needs an edit of this file, it breaks such programs. Only add to it.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use xparq_ingest::{Diagnostic, Ingested, Observer, Options, Phase, Severity, Status, Symbolized};
use xparq_queries::arrow::array::{AsArray, RecordBatch};
use xparq_queries::arrow::datatypes::{Float64Type, Int64Type, Schema, SchemaRef};
use xparq_queries::{
    BoundReport, Change, CompareOptions, Comparison, Lake, LakeOptions, Moment, Report, ReportOptions, Rows, Trace,
    Verdict, View,
};
use xparq_schema::{Column, ColumnType, Table};
use xparq_simulator::{Format, Machine, ms, reason};

use crate::harness::{Bench, repository};
use crate::reports::story;
use crate::symbols::primes_trace;

/// Notes the names of the methods that are called.
#[derive(Default)]
struct Calls(Mutex<Vec<&'static str>>);

impl Calls {
    fn add(&self, method: &'static str) {
        self.0.lock().unwrap().push(method);
    }

    fn includes(&self, method: &str) -> bool {
        self.0.lock().unwrap().contains(&method)
    }
}

impl Observer for Calls {
    fn batch_started(&self, _files: usize) {
        self.add("batch_started");
    }
    fn file_started(&self, _file: &str) {
        self.add("file_started");
    }
    fn trace_started(&self, _total: u64) {
        self.add("trace_started");
    }
    fn advanced(&self, _amount: u64) {
        self.add("advanced");
    }
    fn finished(&self, _result: &Result<Ingested, xparq_ingest::Error>) {
        self.add("finished");
    }
    fn noted(&self, _message: &str) {
        self.add("noted");
    }
    fn warned(&self, _message: &str) {
        self.add("warned");
    }
    fn downloading(&self, _file: &str, _bytes: u64, _total: Option<u64>) {
        self.add("downloading");
    }
    fn pdb_parsed(&self, _file: &str) {
        self.add("pdb_parsed");
    }
}

fn pair(key: &str, value: &str) -> (String, String) {
    (key.to_owned(), value.to_owned())
}

fn ingest_one(bench: &Bench, etl: &[u8], options: &Options, observer: &dyn Observer) -> Ingested {
    bench.write("night/trace.etl", etl);
    xparq_ingest::ingest(&[bench.path("night/trace.etl")], &bench.path("lake"), options, observer).remove(0).unwrap()
}

#[test]
fn a_program_ingests_tags_and_removes_a_trace() {
    let (bench, calls) = (Bench::new(), Calls::default());
    let etl = story(Format { events_lost: 3, ..Format::default() }).finish().0;
    bench.write("tags.csv", b"file,owner\ntrace.etl,lab\n");
    let mut options = Options::default();
    options.name = Some("story".to_owned());
    options.tags = BTreeMap::from([pair("build", "7")]);
    options.tag_pattern = Some("{shift}/*.etl".to_owned());
    options.tag_file = Some(bench.path("tags.csv"));
    options.tables = vec!["samples".to_owned(), "events".to_owned()];
    (options.providers, options.manifests) = (Vec::<String>::new(), Vec::<PathBuf>::new());
    (options.threads, options.chunk_bytes, options.temp_dir) = (Some(2_usize), Some(4096_usize), Some(bench.path(".")));
    (options.merge, options.strict, options.force) = (false, false, false);

    let Ingested { trace_id, name, file, status, record_count, bytes, diagnostics, phases, .. } =
        ingest_one(&bench, &etl, &options, &calls);
    assert_eq!((name.as_str(), status, bytes), ("story", Status::Added, etl.len() as u64));
    assert!(file.ends_with("trace.etl") && record_count > 200_u64);
    let Diagnostic { kind, severity, count, message, .. } = diagnostics[0].clone();
    assert_eq!((kind.as_str(), severity, count), ("events_lost", Severity::Loss, 3_u64));
    assert!(message.contains('3') && ![Severity::Warning, Severity::Note].contains(&severity));
    let Phase { name, elapsed, serial, .. } = phases[0].clone();
    let _: (&'static str, Duration, Duration) = (name, elapsed, serial);
    for method in ["batch_started", "file_started", "trace_started", "advanced", "finished"] {
        assert!(calls.includes(method), "{method}");
    }
    assert_eq!(ingest_one(&bench, &etl, &options, &()).status, Status::Present);
    options.force = true;
    assert_eq!(ingest_one(&bench, &etl, &options, &()).status, Status::Replaced);

    let folder = bench.path("lake").join(trace_id);
    let changes = BTreeMap::from([("build".to_owned(), None), ("keep".to_owned(), Some("yes".to_owned()))]);
    let tags = BTreeMap::from([pair("keep", "yes"), pair("owner", "lab"), pair("shift", "night")]);
    assert_eq!(xparq_ingest::change_tags(&folder, &changes).unwrap(), tags);
    xparq_ingest::remove(&folder).unwrap();
    let error: xparq_ingest::Error = xparq_ingest::remove(&folder).unwrap_err();
    assert!(!folder.exists() && !error.is_usage());
    let _: Box<dyn std::error::Error + Send + Sync> = error.into();
    // Calling it would stall every other test's ingest.
    let _: fn() = xparq_ingest::abandon;
}

#[test]
fn a_program_symbolizes_a_stored_trace() {
    let (bench, calls) = (Bench::new(), Calls::default());
    let folder = bench.path("lake").join(ingest_one(&bench, &primes_trace(), &Options::default(), &()).trace_id);
    let mut options = Options::default();
    options.symbols =
        Some(format!("{};{}", bench.path("missing").display(), repository().join("cli/demo/symbols").display()));
    options.symbol_cache = Some(bench.path("names").display().to_string());
    options.retry_missing = true;
    let mut results = Vec::new();
    xparq_ingest::symbolize(&[folder], &options, &calls, &mut |result| results.push(result));
    let Symbolized { name, frames, named_before, named, diagnostics, .. } = results.remove(0).unwrap();
    assert_eq!((name.as_str(), frames, named_before, named, diagnostics.len()), ("trace.etl", 1_usize, 0, 1, 0));
    assert!(calls.includes("pdb_parsed") && calls.includes("warned"));
}

fn first_batch(mut rows: Rows<'_>) -> RecordBatch {
    rows.next().unwrap().unwrap()
}

#[test]
fn a_program_opens_a_lake_and_runs_sql_and_a_report() {
    let bench = Bench::new();
    bench.ingest("trace.etl", &story(Format::default()).finish().0, "--tag build=7");
    let mut options = LakeOptions::default();
    (options.traces, options.tags) = (vec!["trace".to_owned()], vec![pair("build", "7")]);
    (options.since_us, options.last, options.groups) = (Some(0_i64), Some(1_usize), vec![vec![pair("build", "7")]]);
    (options.threads, options.memory_bytes) = (NonZeroUsize::new(2), Some(1_usize << 30));
    (options.temp_dir, options.cluster) = (Some(bench.path(".")), None::<String>);
    let lake = Lake::open(&bench.path("lake"), &options).unwrap();

    let traces: &[Trace] = lake.traces();
    let Trace { id, name, folder, tags, start_time_us, begin_ns, end_ns, cpu_count, .. } = traces[0].clone();
    assert_eq!((name.as_str(), folder, tags), ("trace.etl", bench.path("lake").join(id), [pair("build", "7")].into()));
    assert_eq!((start_time_us, begin_ns, end_ns, cpu_count), (Some(1_704_164_645_000_000), 0, ms(100), 2_i64));
    assert_eq!(traces[0].losses().unwrap(), Vec::<String>::new());

    let rows = lake.query("SELECT count(*) AS marks FROM marks").unwrap();
    let (schema, warnings): (SchemaRef, &[String]) = (rows.schema(), rows.warnings());
    assert_eq!((schema.field(0).name().as_str(), warnings.len()), ("marks", 0));
    assert_eq!(first_batch(rows).column(0).as_primitive::<Int64Type>().value(0), 2);

    let mut options = ReportOptions::default();
    (options.by, options.processes) = (vec!["thread".to_owned()], vec!["server".to_owned()]);
    (options.threads, options.limit, options.parameters) =
        (vec![204_u32], Some(1_usize), BTreeMap::<String, String>::new());
    options.range = Some((Moment::Mark("Ask".to_owned()), Moment::Nanoseconds(ms(45))));
    let report = Report::named("cpu").unwrap();
    let bound = report.bind(&lake, &options).unwrap();
    let batch = first_batch(lake.query_report(&bound).unwrap());
    assert_eq!(batch["cpu_ms"].as_primitive::<Float64Type>().value(0), 15.0);
    let BoundReport { sql, warnings, warnings_by_column, label_columns, tree_weight, .. } = bound.clone();
    assert_eq!(first_batch(lake.query(&sql).unwrap()), batch);
    let _: (Vec<String>, Vec<(String, String)>) = (warnings, warnings_by_column);
    assert_eq!((label_columns, tree_weight), (2_usize, None::<String>));

    let error: xparq_queries::Error = Report::named("no-such-report").unwrap_err();
    assert!(error.is_usage() && !error.lacks_events());
    assert!(Report::named("fileio").unwrap().bind(&lake, &ReportOptions::default()).unwrap_err().lacks_events());
    let _: Box<dyn std::error::Error + Send + Sync> = error.into();
    #[cfg(feature = "cluster")]
    {
        type Outcome = Result<(), xparq_queries::Error>;
        let _: fn(std::net::SocketAddr, &str) -> Outcome = xparq_queries::run_scheduler;
        let _: fn(&str, std::net::SocketAddr, &str, &Path) -> Outcome = xparq_queries::run_executor;
    }
}

#[test]
fn a_program_lists_reports_and_views_and_parses_moments() {
    let tree: Report = Report::all().find(|report| report.name() == "calltree").unwrap();
    let (summary, manual, _): (&'static str, String, Option<usize>) =
        (tree.summary(), tree.manual(), tree.table_rows());
    assert!(!summary.is_empty() && manual.contains("inclusive_ms"));
    assert!(tree.is_tree() && !tree.has_stacks(&ReportOptions::default()));
    assert!(Report::named("waits").unwrap().has_stacks(&ReportOptions::default()));

    let View { name, meaning, sql, .. } = xparq_queries::views().find(|view| view.name == "thread_states").unwrap();
    let _: (&'static str, &'static str, &String) = (name, sql, &meaning);
    assert!(sql.contains("SELECT") && !meaning.is_empty());

    assert_eq!("1.5ms".parse::<Moment>(), Ok(Moment::Nanoseconds(1_500_000)));
    assert_eq!(Moment::Region("Load".to_owned()).to_string(), "Load");
}

#[test]
fn a_program_compares_two_builds() {
    let bench = Bench::new();
    for (build, base_ms) in [("1", 100), ("2", 200)] {
        for run in 0..3 {
            let mut machine = Machine::new(Format::default());
            let app = machine.process(100, "app.exe");
            let thread = machine.thread(app, 104);
            machine.run(0, thread);
            machine.at(ms(base_ms + run)).wait(thread, reason::EXECUTIVE);
            bench.ingest(
                &format!("{build}-{run}.etl"),
                &machine.finish().0,
                &format!("--tag build={build} --tag test=a"),
            );
        }
    }
    let mut options = CompareOptions::default();
    (options.base, options.new, options.within) =
        (vec![pair("build", "1")], vec![pair("build", "2")], vec!["test".to_owned()]);
    (options.metrics, options.fail_over_pct, options.floor) = (vec!["cpu".to_owned()], Some(5.0), Some(1.0));
    options.report = ReportOptions::default();
    let lake = Lake::open(&bench.path("lake"), &LakeOptions::default()).unwrap();
    let Comparison { changes, verdict, warnings, base, new, .. } = Comparison::of(&lake, &options).unwrap();
    let _: (&Vec<String>, &Vec<String>, &Vec<String>) = (&warnings, &base, &new);
    assert_eq!((verdict, base.len(), new.len()), (Verdict::Regression, 3, 3));

    let app = changes.iter().find(|change| change.metric == "cpu" && change.item == "app.exe").unwrap();
    let Change { within, unit, base_runs, new_runs, base_median, new_median, interval, verdict, is_chosen, .. } =
        app.clone();
    assert_eq!((within.as_str(), unit, base_runs, new_runs), ("test=a", "ms", 3_usize, 3_usize));
    assert_eq!((base_median, new_median, app.change()), (Some(101.0), Some(201.0), Some(100.0)));
    assert!(is_chosen && interval.is_some_and(|(low, high)| low < 100.0 && high > 100.0));
    assert!([verdict, Verdict::Worse, Verdict::Better, Verdict::TooFewRuns, Verdict::NoClearChange].is_sorted());
}

#[test]
fn a_program_reads_the_schema() {
    use ColumnType::{Address, Binary, Bool, Int32, Int32List, Int64, Text, TextList, TextMap, Timestamp};
    use xparq_schema as schema;
    #[rustfmt::skip]
    let released: [&'static Table; 30] = [
        &schema::TRACES, &schema::TAGS, &schema::EVENT_COUNTS, &schema::DIAGNOSTICS, &schema::PROCESSES, &schema::THREADS,
        &schema::IMAGES, &schema::CSWITCH, &schema::READYTHREAD, &schema::SAMPLES, &schema::STACKS, &schema::FRAMES,
        &schema::DISKIO, &schema::HARDFAULTS, &schema::FILES, &schema::DPCISR, &schema::MARKS, &schema::SYSCONFIG,
        &schema::FILEIO, &schema::REGISTRY, &schema::SYSCALLS, &schema::VIRTUALALLOC, &schema::COMMITS, &schema::PAGEFAULTS,
        &schema::NETWORK, &schema::CPUPOWER, &schema::PMCSAMPLES, &schema::EVENTS, &schema::REGIONS, &schema::PROCESSMEMORY,
    ];
    let (all, of_events): (&[&Table], &[&Table]) = (schema::TABLES, schema::EVENT_TABLES);
    assert!(released.iter().all(|table| all.iter().any(|listed| listed.name == table.name)));
    assert!(of_events.iter().any(|table| table.name == "samples"));

    let samples: &'static Table = schema::table("samples").unwrap();
    assert!(samples.is_written_by(1_i64) && !samples.meaning.is_empty() && samples.file_name() == "samples.parquet");
    let time: &'static Column = samples.columns().find(|column| column.name == "ts_ns").unwrap();
    assert_eq!((time.column_type, time.unit(), time.meaning.is_empty()), (Int64, Some("ns"), false));
    let arrow: Schema = samples.arrow_schema();
    assert_eq!(arrow.metadata()[schema::FORMAT_VERSION_KEY].parse(), Ok::<i32, _>(schema::FORMAT_VERSION));
    let names =
        [Bool, Int32, Int64, Address, Text, Timestamp, Int32List, TextList, TextMap, Binary].map(ColumnType::sql_name);
    assert_eq!(names[..3], ["BOOLEAN", "INT", "BIGINT"]);

    let lake: &Path = &repository().join("tests/lakes/format-1");
    let folders: Vec<PathBuf> = schema::trace_folders(lake).unwrap();
    assert_eq!((folders.len(), schema::STAGING_FOLDER), (1, ".staging"));
}
