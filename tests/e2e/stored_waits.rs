//! The stored waits equal those that window functions compute from the raw columns.

use xparq_simulator::{Format, random_trace};

use crate::harness::Bench;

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
