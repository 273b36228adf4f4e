//! Batches, tags and retention.

use serde_json::{Value, json};
use xparq_simulator::{Format, busy_trace, random_trace};

use crate::harness::Bench;

fn with_runs(paths: &[&str]) -> Bench {
    let bench = Bench::new();
    (1..).zip(paths).for_each(|(busy_ms, path)| bench.write(path, &busy_trace(busy_ms, Format::default())));
    bench
}

/// Each trace's tags, in the order of their lengths.
pub fn tags(bench: &Bench) -> Value {
    let each = "SELECT string_agg(key || '=' || value, ' ' ORDER BY key) FROM traces LEFT JOIN tags USING (trace_id) GROUP BY trace_id, end_ns ORDER BY end_ns";
    bench.sql(each).as_array().unwrap().iter().map(|row| row[0].clone()).collect()
}

#[test]
fn a_tree_is_tagged_by_its_paths_and_a_second_run_skips_it() {
    let bench = with_runs(&["runs/7/open/1.etl", "runs/7/save as/2.ETL", "runs/8/open/1.etl", "runs/stray.dat"]);
    let line = "ingest runs --lake lake --tag lab=a --tag-pattern {build}/{test}/{run}.etl";
    bench.ok(line).says(&["stray.dat"]);
    let expected =
        ["build=7 lab=a run=1 test=open", "build=7 lab=a run=2 test=save as", "build=8 lab=a run=1 test=open"];
    assert_eq!(tags(&bench), json!([expected[0], expected[1], expected[2], "lab=a"]));
    let written = || {
        let files = bench.path("lake").read_dir().unwrap().flat_map(|trace| trace.unwrap().path().read_dir().unwrap());
        files.map(|file| file.unwrap().metadata().unwrap().modified().unwrap()).max()
    };
    let before = written();
    bench.ok(line);
    assert_eq!(written(), before);
    bench.ok("ingest runs/8 --lake lake --tag build=9").says(&["build changes from 8 to 9"]);
    bench.fails("ingest runs --lake lake --tag-pattern {build", 2, &["{build", "not closed"]);
}

#[test]
fn a_spreadsheets_csv_gives_tags_in_every_form() {
    let plain = "File,owner,note\r\nruns\\a.etl,Zoë,\"x, \"\"y\"\"\"\r\nb,Al,\r\n,,\r\n";
    let semicolons = "sep=;\nFile;owner;note\nruns/A.etl;Zoë;\"x, \"\"y\"\"\"\nb.etl;Al;";
    let tabs = "\u{feff}File\towner\tnote\ra.etl\tZoë\t\"x, \"\"y\"\"\"\rb.etl\tAl\r";
    let in_utf16 = tabs.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let in_latin1 = plain.chars().map(|letter| letter as u8).collect();
    for file in [format!("\u{feff}{plain}").into_bytes(), semicolons.into(), in_utf16, in_latin1] {
        let bench = with_runs(&["runs/a.etl", "runs/b.etl"]);
        bench.write("tags.csv", &file);
        bench.ok("ingest runs --lake lake --tag-file tags.csv");
        assert_eq!(tags(&bench), json!(["note=x, \"y\" owner=Zoë", "owner=Al"]));
    }
}

#[test]
fn an_unsound_csv_stops_the_ingest_and_a_row_without_a_file_is_told() {
    let bench = with_runs(&["a.etl"]);
    for (file, reason) in [
        ("name,x\na,1", "`file`"),
        ("file,x\na,1\na,2", "rows 2 and 3"),
        ("file,x\na,1,2", "row 2"),
        ("file,x\na,\"1", "quotation"),
    ] {
        bench.write("tags.csv", file.as_bytes());
        bench.fails("ingest a.etl --lake lake --tag-file tags.csv", 1, &["tags.csv", reason]);
        assert!(!bench.path("lake").exists());
    }
    bench.write("tags.csv", b"file,x\na,1\ngone,2");
    bench.ok("ingest a.etl --lake lake --tag-file tags.csv").says(&["row 3, gone"]);
}

#[test]
fn a_title_above_the_header_and_full_windows_paths_change_nothing() {
    let bench = with_runs(&["runs/7/open/1.etl", "runs/8/open/1.etl", "runs/9/open/1.etl"]);
    // macOS keeps a file's attributes beside it on other file systems.
    bench.write("runs/7/open/._1.etl", b"\0\x05\x16\x07\0\x02\0\0Mac OS X");
    let rows = [
        "Runs of 3 May, lab 2;",
        ";",
        "File;owner",
        r"C:\Lab\7\Open\1.etl;Al",
        r"\\server\share\8\open\1.etl;Bo",
        r"D:\6\open\2.etl;Cy",
    ];
    bench.write("tags.csv", rows.join("\r\n").as_bytes());
    bench.ok("ingest runs --lake lake --tag-file tags.csv").says(&["9/open/1.etl could be", "row 6"]);
    assert_eq!(tags(&bench), json!(["owner=Al", "owner=Bo", null]));
}

#[test]
fn tags_change_only_where_chosen() {
    let bench = with_runs(&["runs/a.etl", "runs/b.etl"]);
    bench.ok("ingest runs --lake lake --tag old=1");
    bench.fails("tag lake x=1", 2, &["--all"]);
    bench.ok("tag lake x=1 y=2 --trace a --remove old");
    bench.ok("tag lake x=3 --all");
    assert_eq!(tags(&bench), json!(["x=3 y=2", "old=1 x=3"]));
}

#[test]
fn retention_goes_by_the_time_of_recording() {
    let bench = Bench::new();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 + 11_644_473_600;
    for (name, days, flags) in [("old", 100, ""), ("kept", 101, "--tag keep=yes"), ("recent", 80, "")] {
        let start_time = (now - days * 86_400) * 10_000_000;
        bench.ingest(name, &busy_trace(5, Format { start_time, ..Format::default() }), flags);
    }
    let names = || bench.sql("SELECT name FROM traces ORDER BY name");
    bench.fails("rm lake", 2, &["--all"]);
    bench.fails("rm lake --older-than 90d --keep kep=yes", 2, &["'keep'"]);
    bench.ok("rm lake --older-than 90d --keep keep=no --dry-run").says(&["spares no trace"]);
    assert_eq!(names(), json!([["kept"], ["old"], ["recent"]]));
    bench.ok("rm lake --older-than 90d --keep Keep=YES");
    bench.ok("rm lake --older-than 90d --keep keep=yes");
    assert_eq!(names(), json!([["kept"], ["recent"]]));
    assert_eq!(bench.path("lake").read_dir().unwrap().count(), 2);
}

#[test]
fn a_report_over_many_traces_has_the_rows_of_its_single_query() {
    let bench = Bench::new();
    for seed in 0..14 {
        bench.write(&format!("runs/{}/{seed}.etl", seed % 3), &random_trace(seed, 100, Format::default()).0);
    }
    bench.ok("ingest runs --lake lake --tag-pattern {build}/");
    let reports = "info;weight --by process,module;weight --by tag:build,function --limit 3;calltree --limit 4;waits;cpu-timeline;disk;metrics;summary --table cswitch --by process --sum run_ns";
    for report in reports.split(';') {
        let (name, flags) = report.split_once(' ').unwrap_or((report, ""));
        let line = format!("report {name} lake {flags}");
        let query = bench.ok(&format!("{line} --show-sql")).stdout;
        assert_eq!(bench.ok(&format!("{line} --format json")).objects(), bench.objects(&query), "{report}");
    }
}

#[test]
fn a_full_path_of_a_sibling_run_gives_no_tags() {
    let bench = with_runs(&["n/1234/open/1.etl", "runs/b/2.etl"]);
    bench.write("tags.csv", b"file,build\nD:\\lab\\1233\\open\\1.etl,1233\nC:\\runs\\a\\2.etl,a\n");
    bench
        .ok("ingest n runs --lake lake --tag-file tags.csv")
        .says(&["1233/open/1.etl looks like another run", "a/2.etl looks"]);
    assert_eq!(tags(&bench), json!([null, null]));
}
