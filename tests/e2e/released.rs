//! `tests/lakes/format-1` was written from a demo trace by the first release. It must always open.

use serde_json::json;

use crate::harness::{Bench, repository};

pub fn copy_lake(bench: &Bench, name: &str) {
    let released = repository().join("tests/lakes/format-1");
    for file in released.read_dir().unwrap().flat_map(|trace| trace.unwrap().path().read_dir().unwrap()) {
        let file = file.unwrap().path();
        let within = file.strip_prefix(&released).unwrap().display();
        bench.write(&format!("{name}/{within}"), &std::fs::read(&file).unwrap());
    }
}

#[test]
fn a_lake_of_format_1_opens_whole() {
    let (bench, fresh) = (Bench::new(), Bench::new());
    copy_lake(&bench, "lake");
    fresh.ok("demo demo");
    fresh.ok("ingest demo/stuck-ui.etl --lake lake --symbols demo/symbols --tag demo=stuck-ui");
    for table in xparq_schema::TABLES {
        let query = format!("SELECT * FROM {}", table.name);
        let (old, new) = (bench.objects(&query), fresh.objects(&query));
        if table.is_written_by(1) {
            assert_eq!(old.len(), new.len(), "{}", table.name);
        }
    }
    for table in ["samples", "cswitch", "readythread", "stacks", "threads", "tags"] {
        let query = format!("SELECT * FROM {table}");
        assert_eq!(bench.sql(&query), fresh.sql(&query), "{table}");
    }
    assert_eq!(bench.report("waits --limit 1", "tid wait_ms"), json!([[4204, 5000.2]]));
    bench.ok("html lake -o page.html");
    bench.fails("report fileio lake", 1, &["no file operations"]);
}

#[test]
fn it_takes_tags_and_symbols_and_its_traces_can_be_redone() {
    let bench = Bench::new();
    copy_lake(&bench, "lake");
    bench.ok("demo demo");
    bench.ok("tag lake build=1 --all");
    bench.ok("symbolize lake --symbols demo/symbols");
    bench.ok("ingest demo/primes-slow.etl --lake lake --tag build=2");
    bench.ok("compare lake --base build=1 --new build=2").says(&["mixed decoder versions"]);
    bench.ok("ingest demo/stuck-ui.etl --lake lake");
    assert_eq!(bench.sql("SELECT count(DISTINCT decoder_version) FROM traces"), json!([[1]]));
    assert_eq!(bench.report("waits --tag demo=stuck-ui --limit 1", "tid")[0][0], 4204);
    assert_eq!(bench.sql("SELECT count(*) > 0 FROM frames WHERE function = 'OnButtonClick'"), json!([[true]]));
}
