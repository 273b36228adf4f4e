//! Events find their process, thread, file and code although Windows reuses every id.

use serde_json::json;
use xparq_simulator::{Format, Frame, Image, Interrupt, Machine, Operation, Stack, ms, reason, us};

use crate::harness::Bench;

const STACKS: &str =
    "SELECT array_to_string(frames, ';') FROM samples LEFT JOIN stacks USING (stack_id) ORDER BY ts_ns";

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
fn a_thread_that_no_record_describes_takes_its_pid_from_a_stack_or_has_none() {
    let mut machine = Machine::new(Format { start_rundown: false, closed: false, ..Format::default() });
    let app = machine.process(100, "app.exe");
    let (walked, unwalked) = (machine.thread(app, 104), machine.thread(app, 108));
    machine.at(ms(1)).call(walked, &Stack::of(&[Frame::outside(0x5000)])).run(0, walked);
    machine.run(1, unwalked);
    let who = Bench::of(machine).sql("SELECT tid, pid, process_name FROM cswitch ORDER BY tid");
    assert_eq!(who, json!([[104, 100, null], [108, null, null]]));
}

#[test]
fn a_name_given_late_names_the_thread() {
    let mut machine = Machine::new(Format::default());
    let app = machine.process(100, "app.exe");
    let thread = machine.start_thread(app, 104);
    machine.at(ms(5)).name_thread(thread, "Zeichner \u{1F3A8}");
    assert_eq!(Bench::of(machine).sql("SELECT name FROM threads WHERE tid = 104"), json!([["Zeichner \u{1F3A8}"]]));
}

#[test]
fn a_reused_file_key_names_each_file_in_its_time() {
    let mut machine = Machine::new(Format::default());
    let app = machine.process(100, "app.exe");
    let thread = machine.thread(app, 104);
    machine.run(0, thread);
    let read = machine.at(ms(1)).issue(thread, Operation::Read, 0, r"C:\first.txt", 0, 512);
    machine.at(ms(2)).complete(1, read);
    machine.at(ms(3)).close_file(r"C:\first.txt");
    machine.at(ms(6)).hard_fault(thread, ms(4), r"C:\second.txt", 4096);
    machine.at(ms(7));
    let bench = Bench::of(machine);
    assert_eq!(
        bench.sql("SELECT path, process_name, priority FROM diskio"),
        json!([[r"C:\first.txt", "app.exe", "Normal"]])
    );
    assert_eq!(
        bench.sql("SELECT path, tid, duration_ns, size_bytes FROM hardfaults"),
        json!([[r"C:\second.txt", 104, ms(2), 4096]])
    );
}

#[test]
fn an_address_belongs_to_the_image_that_is_mapped_at_the_time() {
    let (old, new) = (Image::user("Old.dll", 0x1000_0000), Image::user("new.dll", 0x1000_0000));
    let mut machine = Machine::new(Format::default());
    let app = machine.process(100, "app.exe");
    let thread = machine.thread(app, 104);
    machine.image(app, &old);
    machine.call(thread, &Stack::of(&[old.at(0x40)])).run(0, thread);
    machine.at(ms(1)).sample(0);
    machine.at(ms(2)).unload(app, &old);
    machine.at(ms(3)).sample(0);
    machine.at(ms(4)).load(app, &new);
    machine.at(ms(5)).sample(0);
    let bench = Bench::of(machine);
    assert_eq!(bench.sql(STACKS), json!([["old.dll!0x40"], ["?!0x10000040"], ["new.dll!0x40"]]));
    let images = "SELECT path, load_ns, unload_ns FROM images ORDER BY name DESC";
    assert_eq!(bench.sql(images), json!([[r"C:\Apps\Old.dll", null, ms(2)], [r"C:\Apps\new.dll", ms(4), null]]));
}

#[test]
fn one_late_user_half_serves_all_kernel_halves_across_chunks_and_cpus() {
    let (kernel, program) = (Image::driver("ntoskrnl.exe", 0), Image::user("app.exe", 0x40_0000));
    let mut machine = Machine::new(Format { deferred_user_stacks: true, buffer_size: 1024, ..Format::default() });
    let app = machine.process(100, "app.exe");
    let thread = machine.thread(app, 104);
    machine.driver(&kernel);
    machine.image(app, &program);
    machine.run(0, thread);
    for step in 1..=60 {
        machine.after(ms(200)).call(thread, &Stack::of(&[program.at(0x10), kernel.at(step)])).sample(0);
    }
    machine.wait(thread, reason::EXECUTIVE);
    machine.after(ms(14_000)).run(1, thread);
    machine.after(us(5)).call(thread, &Stack::default());

    let bench = Bench::new();
    bench.ingest("trace.etl", &machine.finish().0, "--chunk-bytes 1");
    let expected: Vec<_> = (1..=60).map(|step| [format!("app.exe!0x10;ntoskrnl.exe!{step:#x}")]).collect();
    assert_eq!(bench.sql(STACKS), json!(expected));
    // The sampled instruction is the stack's leaf, and no return address.
    let leaves = "SELECT count(*) FROM samples s JOIN stacks USING (stack_id) JOIN frames USING (frame_id) WHERE frame_ids[2] = s.frame_id AND NOT is_return";
    assert_eq!(bench.sql(leaves), json!([[60]]));
}

#[test]
fn weight_is_the_time_since_the_last_sample_but_a_gap_counts_one_interval() {
    let mut machine = Machine::new(Format { cpus: 1, ..Format::default() });
    machine.log(0, 0x0F49, 2, machine.fields().u32(0).u32(10_000).u32(10_000));
    [1000, 2100, 3000, 9000].into_iter().for_each(|at_us| machine.at(us(at_us)).sample(0));
    machine.after(us(1));
    machine.log(0, 0x0F48, 2, machine.fields().u32(0).u32(1_250).u32(10_000));
    [9125, 9900].into_iter().for_each(|at_us| machine.at(us(at_us)).sample(0));
    let weights = Bench::of(machine).sql("SELECT array_agg(weight_ns / 1000 ORDER BY ts_ns) FROM samples");
    assert_eq!(weights, json!([[[1000, 1100, 900, 1000, 125, 125]]]));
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
