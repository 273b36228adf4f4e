//! A large lake's index and stored metrics never change an answer, whatever happens to the folders or to the cache.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use xparq_simulator::{Format, busy_trace};

use crate::harness::Bench;
use crate::tools::wait_until;

/// Enough traces for an index.
const TRACES: i64 = 34;

/// The trace `runN` is busy for N ms, and was recorded N seconds after the others' base time.
fn write_run(bench: &Bench, number: i64) {
    let format = Format { start_time: Format::default().start_time + number * 10_000_000, ..Format::default() };
    bench.write(&format!("runs/run{number}.etl"), &busy_trace(number, format));
}

fn large_lake() -> Bench {
    let bench = Bench::new();
    (1..=TRACES).for_each(|number| write_run(&bench, number));
    bench.ok("ingest runs --lake lake --tag os=old");
    bench
}

fn cache_files(bench: &Bench) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(bench.path("lake/.xparq-cache")).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

fn folder_of(bench: &Bench, name: &str) -> PathBuf {
    let id = bench.sql(&format!("SELECT trace_id FROM traces WHERE name = '{name}.etl'"));
    bench.path("lake").join(id[0][0].as_str().unwrap())
}

fn names(bench: &Bench, choice: &str) -> Value {
    bench.report(&format!("cpu {choice} --process app"), "trace_name")
}

#[test]
fn the_index_follows_changes_that_were_made_without_it() {
    let bench = large_lake();
    wait_until("there is an index", || {
        names(&bench, "--last 1") == json!([["run34.etl"]]) && !cache_files(&bench).is_empty()
    });

    // Another lake stands in for a tool that knows nothing of this lake's index.
    write_run(&bench, 40);
    bench.ok("ingest runs/run40.etl runs/run7.etl --lake other --tag os=new");
    fs::remove_dir_all(folder_of(&bench, "run34")).unwrap();
    assert_eq!(names(&bench, "--last 1"), json!([["run33.etl"]]));
    for folder in xparq_schema::trace_folders(&bench.path("other")).unwrap() {
        let target = bench.path("lake").join(folder.file_name().unwrap());
        if target.exists() {
            fs::copy(folder.join("tags.parquet"), target.join("tags.parquet")).unwrap();
        } else {
            fs::rename(folder, target).unwrap();
        }
    }
    assert_eq!(names(&bench, "--last 1"), json!([["run40.etl"]]));
    assert_eq!(names(&bench, "--tag os=new"), json!([["run7.etl"], ["run40.etl"]]));

    let index = bench.path("lake/.xparq-cache/index");
    let altered = String::from_utf8_lossy(&fs::read(&index).unwrap()).replace("run33", "run99");
    fs::write(&index, altered).unwrap();
    assert_eq!(names(&bench, "--trace run33"), json!([["run33.etl"]]));

    fs::write(folder_of(&bench, "run5").join("traces.parquet"), "damaged").unwrap();
    bench.fails("report cpu lake --tag os=old", 1, &["traces.parquet"]);
}

#[test]
fn stored_metrics_are_used_only_for_the_same_files_and_options() {
    let bench = large_lake();
    let cpu_ms = |flags: &str| {
        let rows = bench.report(&format!("metrics --metric cpu {flags}"), "item value");
        let of_app = rows.as_array().unwrap().iter().filter(|row| row[0] == "app.exe");
        of_app.map(|row| row[1].as_i64().unwrap()).collect::<Vec<_>>()
    };
    let all: Vec<i64> = (1..=TRACES).collect();
    wait_until("each trace's metrics are stored", || {
        assert_eq!(cpu_ms(""), all);
        cache_files(&bench).len() > all.len()
    });
    let times = || cache_files(&bench).iter().map(|file| file.metadata().unwrap().modified().unwrap()).max();
    let stored_at = times();
    assert_eq!(cpu_ms(""), all);
    assert_eq!(times(), stored_at, "the metrics were computed again");
    assert_eq!(cpu_ms("--range 0ms 3ms"), all.iter().map(|&ms| ms.min(3)).collect::<Vec<_>>());

    write_run(&bench, 35);
    bench.ok("ingest runs --lake lake");
    bench.ok("tag lake --trace run2 os=new");
    assert_eq!(cpu_ms(""), (1..=35).collect::<Vec<_>>());
    assert_eq!(bench.report("metrics --metric cpu --trace run2", "tag:os")[0], json!(["new"]));

    for file in cache_files(&bench) {
        let mut content = fs::read(&file).unwrap();
        let middle = content.len() / 2;
        content[middle] ^= 1;
        fs::write(file, content).unwrap();
    }
    assert_eq!(cpu_ms(""), (1..=35).collect::<Vec<_>>());

    let removed = folder_of(&bench, "run9");
    fs::write(removed.join("cswitch.parquet"), "damaged").unwrap();
    bench.fails("report metrics lake --metric cpu", 1, &["cswitch.parquet"]);
    bench.ok("rm lake --trace run9");
    assert!(!bench.path("lake/.xparq-cache").join(removed.file_name().unwrap()).exists());
}

#[test]
fn a_lake_whose_cache_cannot_be_written_still_answers() {
    let bench = large_lake();
    let _ = fs::remove_dir_all(bench.path("lake/.xparq-cache"));
    bench.write("lake/.xparq-cache", b"a file in the folder's place");
    assert_eq!(names(&bench, "--last 1"), json!([["run34.etl"]]));
    assert_eq!(bench.report("metrics --metric cpu --last 1", "value")[0], json!([34]));
}
