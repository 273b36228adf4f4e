//! Joins by time give the rows of an ordinary join, without pairing every row with every other.

use serde_json::json;
use xparq_simulator::{Format, random_trace};

use crate::harness::Bench;

#[track_caller]
fn uses_interval_join(bench: &Bench, query: &str) -> bool {
    bench.sql(&format!("EXPLAIN {query}")).to_string().contains("IntervalJoinExec")
}

#[test]
fn each_sample_joins_the_run_of_the_thread_that_was_sampled() {
    let (etl, truth) = random_trace(3, 3000, Format { cpus: 4, ..Format::default() });
    let bench = Bench::with(&etl);
    let covered = truth.samples.iter().filter_map(|sample| {
        let covers = |start_ns: i64, run_ns: i64| (start_ns..start_ns + run_ns).contains(&sample.ts_ns);
        let mut runs = truth.switches.iter().filter(|run| run.cpu == sample.cpu);
        let run = runs.find(|run| run.run_ns.is_some_and(|run_ns| covers(run.ts_ns, run_ns)))?;
        Some([sample.ts_ns, sample.cpu.into(), run.ts_ns, sample.tid.into()])
    });
    let expected: Vec<_> = covered.collect();
    assert!(expected.len() > 100);
    for condition in [
        "s.ts_ns >= c.ts_ns AND s.ts_ns < c.ts_ns + run_ns",
        "run_ns > 0 AND in_range(s.ts_ns, c.ts_ns, c.ts_ns + run_ns)",
    ] {
        let query = format!(
            "SELECT s.ts_ns, s.cpu, c.ts_ns AS run_start_ns, c.tid
             FROM samples s JOIN cswitch c ON c.trace_id = s.trace_id AND c.cpu = s.cpu AND {condition} ORDER BY 1, 2"
        );
        assert_eq!(bench.sql(&query), json!(expected));
        assert!(uses_interval_join(&bench, &query), "{condition}");
    }
}

/// The intervals nest, overlap, touch, run backwards and have NULLs. DataFusion's own join gives the expected rows: it
/// runs when the times are fractions, which the rule leaves alone.
#[test]
fn every_kind_of_join_on_untidy_intervals_equals_the_ordinary_join() {
    let bench = Bench::with(&random_trace(1, 10, Format::default()).0);
    let mut random = fastrand::Rng::with_seed(7);
    let mut table = |rows: usize| {
        let mut row = |id| {
            let start = random.i64(-20..60);
            let end = start + if random.bool() { random.i64(-2..4) } else { random.i64(0..50) };
            let cells = [random.i64(0..3), start, end];
            let cells =
                cells.map(|cell| if id > 0 && random.u8(..10) == 0 { "NULL".to_owned() } else { cell.to_string() });
            format!("({id}, {})", cells.join(", "))
        };
        (0..rows).map(&mut row).collect::<Vec<_>>().join(", ")
    };
    let (small, large) = (table(25), table(90));
    let conditions = [
        "a.k = b.k AND a.lo >= b.lo AND a.lo < b.hi",
        "a.k = b.k AND b.lo BETWEEN a.lo - 2 AND a.hi AND a.id + b.id <> 30",
        "a.lo < b.hi AND a.hi > b.lo",
        "a.k = b.k AND (b.lo IS NULL OR a.lo >= b.lo) AND (b.hi IS NULL OR a.lo < b.hi)",
    ];
    let joins = [
        ("JOIN", "a.id, b.id AS b"),
        ("LEFT JOIN", "a.id, b.id AS b"),
        ("RIGHT JOIN", "a.id, b.id AS b"),
        ("FULL JOIN", "a.id, b.id AS b"),
        ("LEFT SEMI JOIN", "a.id"),
        ("LEFT ANTI JOIN", "a.id"),
        ("RIGHT SEMI JOIN", "b.id"),
        ("RIGHT ANTI JOIN", "b.id"),
    ];
    for (number, (join, columns)) in joins.into_iter().enumerate() {
        for (index, condition) in conditions.into_iter().enumerate() {
            let (a, b) = if (number + index) % 2 == 0 { (&small, &large) } else { (&large, &small) };
            let query = |time_type: &str| {
                let typed = |rows| {
                    format!(
                        "(SELECT id, k, lo::{time_type} AS lo, hi::{time_type} AS hi FROM (VALUES {rows}) t (id, k, lo, hi))"
                    )
                };
                let order = if columns.contains(',') { "1, 2" } else { "1" };
                format!("SELECT {columns} FROM {} a {join} {} b ON {condition} ORDER BY {order}", typed(a), typed(b))
            };
            assert_eq!(bench.sql(&query("BIGINT")), bench.sql(&query("DOUBLE")), "{join} ON {condition}");
            assert!(uses_interval_join(&bench, &query("BIGINT")), "{join} ON {condition}");
            assert!(number > 0 || !uses_interval_join(&bench, &query("DOUBLE")));
        }
    }
}
