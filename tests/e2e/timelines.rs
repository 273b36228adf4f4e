//! Reports for each interval, on the traces in `reports.rs`.

use serde_json::json;

use crate::reports::{disk_bench, interrupts_bench, story_bench};

#[test]
fn cpu_timeline() {
    let bench = story_bench();
    // CPU 1 is known only from its first switch at 10 ms to its last at 60 ms.
    let all = json!([[0, 40, 60, 75, 10], [40, 80, 50, 62.5, 10], [80, 100, 20, 50, 0]]);
    assert_eq!(bench.report("cpu-timeline --interval 40ms", "start_ms end_ms cpu_ms cpu_pct idle_ms"), all);
    let by_cpu = json!([[25, 0, 25, 75], [25, 1, 100, 0], [45, 0, 50, 50], [45, 1, 100, 0]]);
    assert_eq!(
        bench.report("cpu-timeline --interval 20ms --range 25ms 55ms --by cpu", "start_ms cpu cpu_pct idle_pct"),
        by_cpu
    );
    assert_eq!(
        bench.report("cpu-timeline --interval 50ms --by thread --process editor", "start_ms tid cpu_ms"),
        json!([[0, 104, 30], [50, 104, 40], [50, 108, 10]])
    );
    bench.fails("report cpu-timeline lake --interval 1ns", 1, &["longer --interval"]);
}

#[test]
fn weight_timeline() {
    let rows = json!([[0, 0, 60], [0, 1, 80], [50, 0, 100], [50, 1, 20]]);
    assert_eq!(story_bench().report("weight-timeline --interval 50ms --by cpu", "start_ms cpu weight_pct"), rows);
}

#[test]
fn disk_timeline() {
    let rows = json!([
        [0, 0, 1, 0, 75],
        [0, 1, 0, 0, 0],
        [40, 0, 0, 1, 25],
        [40, 1, 0, 0, 25],
        [80, 0, 0, 0, 0],
        [80, 1, 0, 0, 0]
    ]);
    assert_eq!(disk_bench().report("disk-timeline --interval 40ms", "start_ms disk reads writes usage_pct"), rows);
}

#[test]
fn dpcisr_timeline() {
    let rows = json!([
        [0, "DPC", 1, 0.45, 0.35, 26.923077],
        [0, "ISR", 1, 0.1, 0.1, 7.692308],
        [0.65, "DPC", 1, 0.05, 0.05, 7.142857],
        [0.65, "ISR", 0, 0, 0, 0]
    ]);
    assert_eq!(
        interrupts_bench()
            .report("dpcisr-timeline --interval 650us", "start_ms kind count total_ms exclusive_ms usage_pct"),
        rows
    );
}
