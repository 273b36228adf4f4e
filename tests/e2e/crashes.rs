//! Runs that are killed, run out of room, or meet each other.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde_json::json;
use xparq_simulator::{Format, busy_trace};

use crate::harness::Bench;
use crate::tagging::tags;
use crate::tools::wait_until;

const SAMPLES: i64 = 20_000;

fn with_traces(count: u32) -> Bench {
    let bench = Bench::new();
    for number in 0..count {
        let format = Format { cpus: 1, os_build: 19041 + number, ..Format::default() };
        bench.write(&format!("runs/{number}.etl"), &busy_trace(SAMPLES, format));
    }
    bench
}

fn start(bench: &Bench, line: &str) -> Child {
    bench.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// The number of traces, each of which must have every table and every sample.
#[track_caller]
fn whole_traces(bench: &Bench) -> usize {
    let folders = bench.path("lake").read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let folders: Vec<_> = folders.filter(|path| !path.ends_with(".staging")).collect();
    folders.iter().for_each(|folder| assert_eq!(folder.read_dir().unwrap().count(), xparq_schema::TABLES.len()));
    if !folders.is_empty() {
        assert_eq!(bench.sql("SELECT count(*) FROM samples GROUP BY trace_id"), json!(vec![[SAMPLES]; folders.len()]));
    }
    folders.len()
}

fn is_staging(bench: &Bench) -> bool {
    bench.path("lake/.staging").read_dir().into_iter().flatten().flatten().any(|entry| entry.path().is_dir())
}

#[test]
fn a_killed_run_leaves_whole_traces_and_the_next_cleans_up() {
    let (bench, clock) = (with_traces(3), Instant::now());
    bench.ok("ingest runs --lake timing");
    let (duration, mut leftovers) = (clock.elapsed(), 0);
    for (flags, least) in [("", 0), ("--force --tag again=1", 3)] {
        for eighths in 0..8 {
            let mut run = start(&bench, &format!("ingest runs --lake lake {flags}"));
            wait_until("it writes", || is_staging(&bench) || run.try_wait().unwrap().is_some());
            std::thread::sleep(duration * eighths / 8);
            run.kill().and_then(|()| run.wait()).unwrap();
            leftovers += usize::from(is_staging(&bench));
            assert!(whole_traces(&bench) >= least);
        }
        bench.ok("ingest runs --lake lake");
        assert_eq!((whole_traces(&bench), bench.path("lake/.staging").exists()), (3, false));
    }
    assert!(leftovers > 0, "no kill came while it was writing");
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privileges.
#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_lake_as_it_was() {
    let bench = with_traces(2);
    bench.ok("ingest runs/0.etl --lake lake --tag kept=1");
    for (blocks, line) in [
        (0, "tag lake x=1 --all"),
        (0, "ingest runs --lake lake --force"),
        (2, "ingest runs --lake lake"),
        (8, "ingest runs --lake lake --force"),
    ] {
        let outcome = bench.run_limited(&format!("trap '' XFSZ; ulimit -f {blocks}"), line);
        assert_eq!(outcome.says(&["lake", "too large"]).status, Some(1), "{line}");
        assert_eq!((whole_traces(&bench), tags(&bench)), (1, json!(["kept=1"])));
        assert!(!bench.path("lake/.staging").exists());
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_nothing_behind() {
    let bench = Bench::new();
    bench.write("long.etl", &busy_trace(1_000_000, Format { keeps_truth: false, ..Format::default() }));
    std::fs::create_dir(bench.path("temp")).unwrap();
    let in_temp = || bench.path("temp").read_dir().unwrap().count();
    for line in ["ingest long.etl --lake lake", "report weight long.etl --temp-dir temp"] {
        let mut run = start(&bench, line);
        wait_until("it writes", || is_staging(&bench) || in_temp() > 0);
        std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", run.id())]).status().unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(130));
        assert_eq!((whole_traces(&bench), is_staging(&bench), in_temp()), (0, false, 0));
    }
}

#[test]
fn ingests_of_one_trace_at_once_store_it_once_with_all_their_tags() {
    let bench = with_traces(2);
    let runs = [1, 2, 3, 4].map(|number| start(&bench, &format!("ingest runs --lake lake --tag t{number}=x")));
    runs.into_iter().for_each(|mut run| assert!(run.wait().unwrap().success()));
    assert_eq!((whole_traces(&bench), tags(&bench)), (2, json!(vec!["t1=x t2=x t3=x t4=x"; 2])));
}

#[test]
fn queries_see_whole_traces_while_they_are_redone_symbolized_and_tagged() {
    let bench = Bench::new();
    bench.ok("demo demo");
    bench.ok("ingest demo/primes-slow.etl --lake lake");
    let query = "SELECT count(*), sum(weight_ns) FROM samples JOIN frames USING (trace_id, frame_id) JOIN stacks USING (trace_id, stack_id)";
    let (expected, is_over) = (bench.sql(query), AtomicBool::new(false));
    let writers: [fn(u8) -> String; 4] = [
        |_| "ingest demo/primes-slow.etl --lake lake --force".to_owned(),
        |_| "symbolize lake --symbols demo/symbols".to_owned(),
        |round| format!("tag lake a{round}=x --all"),
        |round| format!("tag lake b{round}=x --all"),
    ];
    std::thread::scope(|scope| {
        let bench = &bench;
        let reader = scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                assert_eq!(bench.sql(query), expected);
            }
        });
        let writers = writers.map(|line| scope.spawn(move || (0..8).for_each(|round| drop(bench.ok(&line(round))))));
        let results = writers.map(|writer| writer.join());
        is_over.store(true, Ordering::Relaxed);
        results.into_iter().chain([reader.join()]).for_each(Result::unwrap);
    });
    assert_eq!(bench.sql("SELECT count(*) FROM tags"), json!([[16]]));
    assert_eq!(
        bench.report("weight --by function --limit 1 --process primes", "function weight_ms"),
        json!([["IsPrime", 900]])
    );
}
