//! `xparq demo`, and the stories that its traces tell.

use serde_json::json;

use crate::harness::{Bench, repository};

pub fn demo() -> Bench {
    let bench = Bench::new();
    bench.ok("demo .");
    bench
}

#[test]
fn the_built_in_traces_are_the_simulators() {
    for (name, bytes) in xparq_simulator::demo::traces() {
        let is_current = std::fs::read(repository().join("cli/demo").join(name)).unwrap() == bytes;
        assert!(is_current, "{name} is stale: run `cargo run -p xparq-simulator --bin make-demo`");
    }
}

#[test]
fn the_stuck_ui_shows_its_wait_its_waker_and_the_timer() {
    let bench = demo();
    let rows =
        bench.report("waits --trace stuck-ui --limit 2", "tid wait_ms readying_tid readied_by_dpc stack ready_stack");
    let numbers = |row: usize| json!(rows[row].as_array().unwrap()[..4]);
    assert_eq!((numbers(0), numbers(1)), (json!([4204, 5000.2, 4208, false]), json!([4208, 5000, null, true])));
    for (row, column, frames) in [
        (0, 4, "stuckui.exe!OnButtonClick;stuckui.exe!WaitForJob"),
        (0, 5, "stuckui.exe!FinishJob;ntdll.dll!ZwSetEvent"),
        (1, 4, "stuckui.exe!SlowJob;ntdll.dll!ZwDelayExecution"),
        (1, 5, "ntoskrnl.exe!KiTimerExpiration"),
    ] {
        assert!(rows[row][column].as_str().unwrap().contains(frames), "{rows}");
    }
    let again = bench.ok("demo .");
    assert!(again.stdout.contains("OnButtonClick") && again.stderr.contains("simulated"));
}

#[test]
fn the_primes_spend_their_time_in_isprime_and_printf() {
    let rows = demo().report(
        "weight --tag demo=primes --process primes.exe --by function --limit 2",
        "trace_name function weight_ms",
    );
    let (slow, fast) = ("primes-slow.etl", "primes-fast.etl");
    assert_eq!(
        rows,
        json!([[slow, "IsPrime", 900], [slow, "printf", 200], [fast, "printf", 200], [fast, "IsPrime", 100]])
    );
}

#[test]
fn a_users_file_is_never_overwritten() {
    let bench = Bench::new();
    bench.write("symbols/ntdll.pdb", b"mine");
    bench.fails("demo .", 1, &["ntdll.pdb"]);
    assert_eq!(std::fs::read(bench.path("symbols/ntdll.pdb")).unwrap(), b"mine");
}
