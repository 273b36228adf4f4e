//! Wait chains, thread states, hangs and waits for a CPU.

use serde_json::json;
use xparq_simulator::{Format, Frame, Machine, Stack, ms, random_trace, reason};

use crate::demo::demo;
use crate::harness::Bench;
use crate::reports::{story, story_bench};

#[test]
fn switches_and_the_tree_of_waits() {
    let bench = story_bench();
    let rows = json!([[null, null, 0, 30, null], [30, 45, 50, 30, 204], [80, 80, 90, 10, null]]);
    assert_eq!(
        bench.report("switches --thread 104", "last_switch_out_ms ready_time_ms switch_in_ms run_ms readying_tid"),
        rows
    );
    let both = |node| json!([node, 2, 30, 20]);
    let woken = |node| json!([node, 1, 20, 20]);
    let nodes = ["editor.exe (100)", "thread 104", "editor.exe!0x1", "editor.exe!0x4"].map(both).into_iter();
    let nodes = nodes.chain(["[Readied by]", "server.exe!0x7", "server.exe (200)", "thread 204"].map(woken));
    assert_eq!(bench.report("waits --tree", "node count off_cpu_ms max_off_cpu_ms"), json!(nodes.collect::<Vec<_>>()));
}

#[test]
fn one_command_tells_the_story_of_the_stuck_ui() {
    let bench = demo();
    let rows = bench.report("wait-chain --trace stuck-ui", "tid state duration_ms woken_by stack");
    let numbers: Vec<_> = rows.as_array().unwrap().iter().map(|row| json!(row.as_array().unwrap()[..4])).collect();
    let chain = json!([
        [4208, "Running", 0.05, null],
        [4208, "Waiting", 5000, "timer"],
        [4208, "Ready", 0.03, "timer"],
        [4208, "Running", 0.12, null],
        [4204, "Ready", 0.04, "thread 4208"],
    ]);
    assert_eq!(json!(numbers), chain);
    for (row, function) in [(1, "!SlowJob"), (3, "!FinishJob"), (4, "!OnButtonClick")] {
        assert!(rows[row][4].as_str().unwrap().contains(function));
    }
}

#[test]
fn a_chain_crosses_processes_and_never_blames_a_bystander() {
    let mut machine = Machine::new(Format { cpus: 4, ..Format::default() });
    let [client, server, store, bystander] = [1, 2, 3, 4].map(|number| {
        let process = machine.process(100 * number, &format!("p{number}.exe"));
        let thread = machine.thread(process, 100 * number + 4);
        machine.run(number as u16 - 1, thread);
        thread
    });
    machine.at(ms(10)).wait(client, reason::WR_LPC_REPLY);
    machine.at(ms(12)).wait(server, reason::USER_REQUEST);
    machine.at(ms(15)).wait(store, reason::EXECUTIVE);
    machine.at(ms(40)).wake_from_dpc(3, store, &Stack::default());
    machine.at(ms(41)).run(2, store);
    machine.at(ms(45)).wake(store, server);
    machine.at(ms(47)).run(1, server);
    machine.at(ms(50)).wake(server, client);
    machine.at(ms(56)).run(0, client);
    machine.at(ms(60)).wait(bystander, reason::EXECUTIVE);

    let bench = Bench::of(machine);
    let chain = json!([
        [10, 2, "Running", 1, 204, null],
        [12, 3, "Running", 2, 304, null],
        [15, 25, "Waiting", 2, 304, "DPC"],
        [40, 1, "Ready", 2, 304, "DPC"],
        [41, 4, "Running", 2, 304, null],
        [45, 2, "Ready", 1, 204, "thread 304"],
        [47, 3, "Running", 1, 204, null],
        [50, 6, "Ready", 0, 104, "thread 204"],
    ]);
    assert_eq!(bench.report("wait-chain", "start_ms duration_ms state level tid woken_by"), chain);
    assert_eq!(
        bench.report("wait-chain --thread 204 --at 20ms --range 30ms 43ms", "duration_ms state"),
        json!([[10, "Waiting"], [1, "Ready"], [2, "Running"]])
    );
    // A range that ends while the wakers are still asleep.
    assert_eq!(
        bench.report("wait-chain --thread 104 --range 13ms 30ms", "duration_ms state tid"),
        json!([[2, "Running", 304], [15, "Waiting", 304]])
    );
    bench.fails("report wait-chain lake --thread 104 --at 5ms", 1, &["no wait matches"]);
    Bench::of(story(Format { wake_ups: false, ..Format::default() })).fails(
        "report wait-chain lake",
        1,
        &["DISPATCHER"],
    );
}

/// Threads 104 and 108 each wait for the other's lock. 112 waits for work, 116 is woken at the
/// very end, and 120 runs.
fn deadlock() -> Bench {
    let mut machine = Machine::new(Format { cpus: 5, ..Format::default() });
    let app = machine.process(100, "app.exe");
    let [first, second, pool, woken, busy] = [0, 1, 2, 3, 4].map(|cpu| {
        let thread = machine.thread(app, 104 + 4 * u32::from(cpu));
        machine.run(cpu, thread);
        thread
    });
    machine.at(ms(1)).wait(pool, reason::WR_QUEUE);
    machine.wait(woken, reason::USER_REQUEST);
    machine.at(ms(9)).call(first, &Stack::of(&[Frame::outside(0xA000)])).sample(0);
    machine.at(ms(10)).wait(first, reason::USER_REQUEST);
    machine.at(ms(20)).wait(second, reason::USER_REQUEST);
    machine.at(ms(99)).wake(busy, woken);
    machine.at(ms(100));
    Bench::of(machine)
}

#[test]
fn hangs_finds_a_deadlock_and_ranks_pool_threads_last() {
    let bench = deadlock();
    let rows = json!([[104, 90, false, 9, "?!0xa000"], [108, 80, false, null, null], [112, 99, true, null, null]]);
    assert_eq!(bench.report("hangs", "tid open_ms is_idle_pool_thread last_known_stack_ms last_known_stack"), rows);
    assert_eq!(bench.report("hangs --range 0 15ms", "tid open_ms"), json!([[116, 14], [104, 5], [112, 14]]));
}

#[test]
fn thread_states_cover_each_threads_time() {
    let states = |bench: &Bench, tid| {
        bench.sql(&format!("SELECT state, start_ns / 1000000, duration_ns / 1000000, is_open FROM thread_states WHERE tid = {tid} ORDER BY start_ns"))
    };
    let ui = json!([
        ["Running", 0, 30, false],
        ["Waiting", 30, 15, false],
        ["Ready", 45, 5, false],
        ["Running", 50, 30, false],
        ["Ready", 80, 10, false],
        ["Running", 90, 10, false],
        ["Waiting", 100, 0, true],
    ]);
    assert_eq!(states(&story_bench(), 104), ui);
    let bench = deadlock();
    assert_eq!(
        states(&bench, 116),
        json!([["Running", 0, 1, false], ["Waiting", 1, 98, false], ["Ready", 99, 1, true]])
    );
    assert_eq!(states(&bench, 120), json!([["Running", 0, 100, true]]));
}

#[test]
fn ready_names_who_held_the_cpu() {
    let bench = story_bench();
    assert_eq!(
        bench.report("ready --by thread,holder_thread", "tid holder_tid ready_ms"),
        json!([[104, 108, 10], [104, 0, 5]])
    );
    assert_eq!(
        bench.report("ready --range 48ms 83ms", "process_name holder_process_name ready_ms"),
        json!([["editor.exe", "editor.exe", 3], ["editor.exe", "Idle", 2]])
    );

    let (etl, truth) = random_trace(4, 3000, Format::default());
    let ready_ns: i64 = truth.switches.iter().filter_map(|switch| Some(switch.ts_ns - switch.ready_ns?)).sum();
    let rows = Bench::with(&etl).report("ready", "ready_ms");
    assert_eq!(
        (rows.as_array().unwrap().iter().map(|row| row[0].as_f64().unwrap()).sum::<f64>() * 1e6).round() as i64,
        ready_ns
    );
}

#[test]
fn a_sort_larger_than_memory_spills_and_finishes() {
    let bench = story_bench();
    let sort = "SELECT md FROM (SELECT repeat(CAST(value * 7919 % 400009 AS VARCHAR), 30) AS md FROM generate_series(1, 400000)) ORDER BY md";
    let plan = bench
        .run_args(&["sql", "lake", &format!("EXPLAIN ANALYZE {sort}"), "--memory", "48MB", "--format", "csv"])
        .succeeded()
        .stdout;
    let sorting = plan.lines().find(|line| line.contains("SortExec")).unwrap();
    assert!(sorting.contains("spill_count=") && !sorting.contains("spill_count=0"), "{sorting}");
}

#[test]
fn reports_give_the_same_rows_in_hardly_any_memory() {
    let bench = Bench::with(&random_trace(6, 30_000, Format { cpus: 4, ..Format::default() }).0);
    for report in
        ["waits --by thread,stack", "waits --tree --limit 30", "weight --by function", "switches", "ready", "hangs"]
    {
        let (name, flags) = report.split_once(' ').unwrap_or((report, ""));
        let rows = |memory| bench.ok(&format!("report {name} lake {flags} --format csv {memory}")).stdout;
        let (tight, free) = (rows("--memory 1MB"), rows(""));
        assert!(tight == free, "{report}: {:?}", tight.lines().zip(free.lines()).find(|(a, b)| a != b));
    }
}
