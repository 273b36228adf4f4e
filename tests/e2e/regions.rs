//! Regions, and the phases of a boot or a shutdown.

use serde_json::json;
use xparq_simulator::{Event, Fields, Format, Machine, Operation, Thread, ms, reason};

use crate::harness::{Bench, pick};

fn log(machine: &mut Machine, time_ms: i64, thread: Thread, name: &str, opcode: u8, activity: u128) {
    let event = Event { activity, ..Event::tracelogging("Lab", name, Fields::new(true)).with_opcode(opcode) };
    machine.at(ms(time_ms)).event(thread, &event, Fields::new(true));
}

/// app.exe runs from 0 to 100 ms, and starts up from 10 ms on.
pub fn start_up(lasting_ms: i64, day: i64) -> Vec<u8> {
    let start_time = Format::default().start_time + day * 864_000_000_000;
    let mut machine = Machine::new(Format { start_time, sample_interval_ns: Some(ms(1)), ..Format::default() });
    let (app, launcher) = (machine.process(100, "app.exe"), machine.process(200, "launcher.exe"));
    let (main, starter) = (machine.thread(app, 104), machine.thread(launcher, 204));
    machine.run(0, main);
    log(&mut machine, 5, starter, "Launch", 0, 0);
    log(&mut machine, 10, main, "AppInitStart", 1, 0);
    log(&mut machine, 10 + lasting_ms, main, "AppInitStop", 2, 0);
    log(&mut machine, 12 + lasting_ms, main, "Ready", 0, 0);
    machine.at(ms(100)).wait(main, reason::USER_REQUEST);
    machine.finish().0
}

#[test]
fn starts_and_stops_pair_by_activity_or_by_thread_and_nest() {
    let mut machine = Machine::new(Format { buffer_size: 512, ..Format::default() });
    let app = machine.process(100, "app.exe");
    let [one, two] = [104, 108].map(|tid| machine.thread(app, tid));
    let script = [
        (one, "Request", 1, 7),
        (one, "Request", 1, 8),
        (two, "Request", 2, 7),
        (two, "Answered", 2, 8),
        (one, "Parse", 1, 0),
        (two, "Parse", 1, 0),
        (one, "Parse", 1, 0),
        (one, "Parse", 2, 0),
        (one, "Parse", 2, 0),
        (one, "Lost", 2, 0),
    ];
    (1..).zip(script).for_each(|(time_ms, (thread, name, opcode, activity))| {
        log(&mut machine, time_ms, thread, name, opcode, activity)
    });
    let bench = Bench::of(machine);
    let expected = json!([
        ["Request", 1, 3, 104],
        ["Request", 2, 4, 104],
        ["Parse", 5, 9, 104],
        ["Parse", 6, null, 108],
        ["Parse", 7, 8, 104],
        ["Lost", null, 10, 104]
    ]);
    assert_eq!(bench.report("regions", "name start_ms end_ms tid"), expected);
    bench.assert_chunks_change_nothing("regions events");
    assert_eq!(bench.report("events --range Request#2 --by provider", "count first_ms"), json!([[2, 2]]));
    bench.ok("report events lake --range request").says(&["several times"]);
    bench.fails("report events lake --range Lost", 1, &["no such whole region"]);
}

#[test]
fn one_command_gives_the_cpu_during_start_up_in_each_run() {
    let bench = Bench::new();
    (0..3).for_each(|day| drop(bench.ingest(&format!("{day}.etl"), &start_up(20 + 10 * day, day), "")));
    assert_eq!(bench.report("cpu --range AppInit --process app", "cpu_ms"), json!([[20], [30], [40]]));
    assert_eq!(bench.report("weight --range Lab/Launch Ready --process app", "samples"), json!([[27], [37], [47]]));
    assert_eq!(
        bench.report("regions --start Launch --stop Ready", "name duration_ms"),
        json!([27, 37, 47].map(|time| json!(["Launch..Ready", time])))
    );
    bench.fails("report cpu lake --range 5ms", 2, &["two times"]);
}

#[test]
fn start_and_stop_pair_on_the_thread_first_and_nest() {
    let mut machine = Machine::new(Format::default());
    let app = machine.process(100, "app.exe");
    let [one, two, three] = [104, 108, 112].map(|tid| machine.thread(app, tid));
    let script = [
        (1, one, "Begin"),
        (2, two, "Begin"),
        (3, one, "Begin"),
        (4, one, "Done"),
        (5, one, "Done"),
        (6, two, "Done"),
        // One follows another within a tick.
        (10, one, "Begin"),
        (12, one, "Done"),
        (12, one, "Begin"),
        (15, one, "Done"),
        // A thread with no regions of its own hands over.
        (20, three, "Begin"),
        (23, two, "Done"),
        (30, one, "Begin"),
        (31, two, "Done"),
        (40, one, "Tick"),
        (42, one, "Tick"),
        (47, one, "Tick"),
    ];
    script.into_iter().for_each(|(time_ms, thread, name)| log(&mut machine, time_ms, thread, name, 0, 0));
    machine.event(one, &Event::tracelogging("Other", "Tick", Fields::new(true)), Fields::new(true));
    let bench = Bench::of(machine);
    let pairs = json!([[1, 5], [2, 6], [3, 4], [10, 12], [12, 15], [20, 23], [30, null], [null, 31]]);
    assert_eq!(bench.report("regions --start Begin --stop Done", "start_ms end_ms"), pairs);
    bench.ok("report metrics lake --start Begin --stop Done").says(&["left over in trace.etl: 1 'Begin'", "1 'Done'"]);
    assert_eq!(bench.report("regions --start Lab/Tick --stop Lab/Tick", "duration_ms"), json!([[2], [5]]));
    for flags in ["regions lake --start Tick --stop Done", "events lake --range Begin Tick"] {
        bench.fails(&format!("report {flags}"), 2, &["Lab/Tick, Other/Tick"]);
    }
}

#[test]
#[cfg_attr(not(has_traces), ignore = "needs XPARQ_TRACES")]
fn a_real_traces_nested_compilations_all_pair() {
    let flags = "--start 145 --stop 143 --metric region_count,region_longest";
    let rows = crate::real::real_lake().report("net.4.5.x86", "metrics", flags);
    // PerfView's figures.
    assert_eq!((&rows[0]["value"], (rows[1]["value"].as_f64().unwrap() * 10.0).round()), (&json!(185.0), 1624.0));
}

#[test]
fn compare_measures_regions() {
    let bench = Bench::new();
    (0..10).for_each(|run| {
        bench.write(&format!("runs/{}/{run}.etl", run / 5), &start_up(20 + 40 * (run / 5) + run % 2, run))
    });
    bench.ok("ingest runs --lake lake --tag-pattern {build}/");
    for (flags, item, base_ms) in [("", "Lab/AppInit", 20), ("--start Launch --stop Ready", "Launch..Ready", 27)] {
        let failed = bench.fails(&format!("compare lake --base build=0 --new build=1 --metric region --fail-over 10 --limit 1 --format json {flags}"), 3, &[]);
        assert_eq!(pick(&failed.objects(), "item base_median change"), json!([[item, base_ms, 41]]));
    }
}

#[test]
fn sleep_is_a_region_of_the_power_provider() {
    let (mut machine, thread) = crate::events::machine();
    for (time_ms, id, state) in [(1, 42, 4), (3, 107, 4), (4, 42, 5), (9, 107, 5), (10, 506, 0), (20, 507, 0)] {
        machine.at(ms(time_ms)).event(
            thread,
            &Event::of(0x331c3b3a_2005_44c2_ac5e_77220c37d6b4, id),
            Fields::new(true).u32(state),
        );
    }
    assert_eq!(
        Bench::of(machine).report("regions", "name duration_ms"),
        json!([["Standby", 2], ["Hibernation", 5], ["ModernStandby", 10]])
    );
}

pub fn boot() -> Vec<u8> {
    let mut machine = Machine::new(Format::default());
    let system = machine.process(4, "System");
    let thread = machine.thread(system, 8);
    machine.at(ms(5)).run(0, thread);
    machine.at(ms(10)).start_process(system, 300, "smss.exe");
    let io = machine.at(ms(28)).issue(thread, Operation::Read, 0, r"C:\boot.dat", 0, 4096);
    machine.at(ms(30)).start_process(system, 400, "winlogon.exe");
    machine.at(ms(33)).complete(0, io);
    machine.at(ms(40)).wait(thread, reason::EXECUTIVE);
    machine.at(ms(60)).start_process(system, 500, "Explorer.EXE");
    machine.at(ms(100));
    machine.finish().0
}

#[test]
fn a_boots_phases_have_their_cpu_and_disk_time() {
    let phases =
        Bench::with(&boot()).report("boot", "phase start_ms duration_ms processes_started cpu_ms disk_ms disk_bytes");
    assert_eq!(
        phases,
        json!([
            ["Kernel", 0, 10, 0, 5, 0, 0],
            ["Session manager", 10, 20, 1, 20, 2, 0],
            ["Logon", 30, 30, 1, 10, 3, 4096],
            ["Shell", 60, 40, 1, 0, 0, 0]
        ])
    );
    Bench::with(&start_up(5, 0)).ok("report boot lake").says(&["no trace is of a boot"]);
}

#[test]
#[cfg_attr(not(has_traces), ignore = "needs XPARQ_TRACES")]
fn a_real_shutdowns_phases_hold_all_its_process_ends() {
    let real = crate::real::real_lake();
    let phases = real.report("ShutdownPerfDiagLogger", "boot", "");
    let expected = ["Applications", "User session", "Services", "System"].map(|phase| json!(["Shutdown", phase, null]));
    assert_eq!(pick(&phases, "transition phase cpu_ms"), json!(expected));
    // The other decoder counts 60 End records.
    assert_eq!(phases.iter().map(|phase| phase["processes_ended"].as_i64().unwrap()).sum::<i64>(), 60);
    let shell_end =
        real.sql("ShutdownPerfDiagLogger", "SELECT end_ns / 1e6 FROM processes WHERE name = 'explorer.exe'");
    assert_eq!(phases[1]["start_ms"], shell_end[0][0]);
}
