//! Reports keep reused ids apart, and say what had to be measured or is unknown.

use serde_json::json;
use xparq_simulator::{Format, Image, Interrupt, Machine, ms, reason, us};

use crate::harness::Bench;

#[test]
fn reused_pids_and_tids_are_separate_lifetimes_with_or_without_a_start_rundown() {
    for start_rundown in [true, false] {
        let mut machine = Machine::new(Format { start_rundown, ..Format::default() });
        let shell = machine.process(40, "shell.exe");
        let first = machine.process(100, "first.exe");
        let old = machine.thread(first, 104);
        machine.at(ms(1)).run(0, old);
        machine.at(ms(10)).end_thread(old);
        machine.end_process(first, 3);
        // It is preempted and runs again after its End record.
        let helper = machine.thread(shell, 44);
        machine.at(ms(11)).run(0, helper);
        machine.at(ms(14)).wait_for(helper, reason::EXECUTIVE, old);
        machine.at(ms(16)).wait(old, reason::EXECUTIVE);
        let second = machine.at(ms(17)).start_process(shell, 100, "second.exe");
        let new = machine.start_thread(second, 104);
        machine.at(ms(20)).run(0, new);
        machine.at(ms(25)).wait(new, reason::EXECUTIVE);

        let bench = Bench::of(machine);
        assert_eq!(
            bench.report("cpu --process 100", "process_name cpu_ms"),
            json!([["first.exe", 12], ["second.exe", 5]])
        );
        assert_eq!(bench.sql("SELECT off_cpu_ns FROM cswitch WHERE process_name = 'second.exe'"), json!([[null]]));
        let lifetimes =
            "SELECT name, start_ns, end_ns, exit_status, user_sid FROM processes WHERE pid = 100 ORDER BY name";
        assert_eq!(
            bench.sql(lifetimes),
            json!([["first.exe", null, ms(10), 3, "S-1-5-18"], ["second.exe", ms(17), null, null, "S-1-5-18"]])
        );
    }
}

#[test]
fn an_interval_that_the_trace_does_not_state_is_measured_and_said_to_be() {
    let mut machine = Machine::new(Format::default());
    (1..=20).for_each(|step| machine.at(ms(4 * step)).sample(0));
    let bench = Bench::of(machine);
    assert_eq!(bench.sql("SELECT sum(weight_ns) FROM samples"), json!([[ms(80)]]));
    assert!(bench.ok("report weight lake").stderr.contains("4000000 ns was measured"));
}

#[test]
fn a_run_whose_end_was_lost_has_no_length() {
    let mut machine = Machine::new(Format::default());
    let app = machine.process(100, "app.exe");
    let (first, _second) = (machine.thread(app, 104), machine.thread(app, 108));
    machine.at(ms(1)).run(0, first);
    let second_leaves = machine.fields().u32(0).u32(108).raw(&[0, 8, 0, 0, 6, 1, 5, 0]).zeros(8);
    machine.at(ms(50)).log(0, 0x0524, 2, second_leaves);
    let bench = Bench::of(machine);
    assert_eq!(bench.report("cpu --process app", "cpu_ms unknown_runs"), json!([[null, 1]]));
    assert!(bench.ok("report cpu lake").stderr.contains("1 context switch(es) are not followed"));
}

#[test]
fn only_the_isr_that_takes_the_samples_is_the_profilers() {
    let (hal, disk) = (Image::driver("hal.dll", 0), Image::driver("disk.sys", 0x20_0000));
    let mut machine = Machine::new(Format::default());
    [&hal, &disk].into_iter().for_each(|driver| machine.driver(driver));
    for step in 1..=3 {
        machine.at(ms(step)).interrupt(0, Interrupt::MsiIsr, &disk.at(1));
        machine.after(us(1)).interrupt(0, Interrupt::Isr, &hal.at(1));
        machine.after(us(20)).sample(0);
        machine.after(us(20)).end_interrupt(0);
        machine.after(us(1)).end_interrupt(0);
    }
    let rows = Bench::of(machine).report("dpcisr", "module is_sampling count total_ms exclusive_ms");
    assert_eq!(rows, json!([["disk.sys", false, 3, 0.126, 0.006], ["hal.dll", true, 3, 0.12, 0.12]]));
}
