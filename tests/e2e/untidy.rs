//! What real machines record and tidy ones do not: lost halves, wrapped rings, doubled records and the like.

use serde_json::json;
use xparq_simulator::{
    Event, Fields, Format, Frame, Image, Interrupt, Machine, Operation, Stack, Thread, ms, reason, us,
};

use crate::harness::Bench;

const APP: u64 = 0x40_0000;
const KERNEL: u64 = 0xFFFF_F800_8000_0000;

/// Thread 104 of app.exe runs on CPU 0.
fn running(format: Format) -> (Machine, Thread) {
    let mut machine = Machine::new(format);
    let app = machine.process(100, "app.exe");
    machine.image(app, &Image::user("app.exe", APP));
    machine.driver(&Image::driver("ntoskrnl.exe", 0));
    let thread = machine.thread(app, 104);
    machine.run(0, thread);
    (machine, thread)
}

/// A sample at `frames[0]`, whose stack record has just these frames, innermost first.
fn sample(machine: &mut Machine, (pid, tid): (u32, u32), frames: &[u64]) {
    machine.log(0, 0x0F2E, 2, machine.fields().pointer(frames[0]).u32(tid).u16(1).u16(0));
    machine.log(0, 0x1820, 2, machine.fields().i64(machine.ticks()).u32(pid).u32(tid).pointers(frames));
}

#[test]
fn a_merged_ring_is_known_by_the_cpu_whose_events_start_late() {
    for sample_interval_ns in [Some(ms(1)), None] {
        let format = Format {
            buffer_size: 4096,
            ring: Some(8),
            merged: true,
            start_rundown: false,
            sample_interval_ns: None,
            ..Format::default()
        };
        let (mut machine, first) = running(format);
        let other = machine.process(200, "other.exe");
        let (second, quiet) = (machine.thread(other, 204), machine.thread(other, 208));
        machine.run(1, quiet);
        machine.wait(quiet, reason::USER_REQUEST);
        for turn in 1..=2000 {
            machine.at(ms(turn)).run(0, if turn % 2 == 0 { first } else { second });
            if sample_interval_ns.is_some() {
                machine.sample(0);
            }
        }
        let bench = Bench::of(machine);
        let first_ms = bench.sql("SELECT min(ts_ns) / 1000000 FROM (SELECT ts_ns FROM cswitch WHERE cpu = 0 UNION SELECT ts_ns FROM samples)")[0][0].clone();
        assert!(first_ms.as_i64() > Some(1000));
        bench.ok("report cpu lake").says(&["wrapped", &format!("before {first_ms} ms")]);
    }
    // A CPU that sleeps until late has lost nothing.
    let (mut machine, thread) = running(Format { merged: true, start_rundown: false, ..Format::default() });
    machine.at(ms(900)).wait(thread, reason::EXECUTIVE);
    machine.run(1, thread);
    machine.at(ms(1000)).sample(1);
    assert_eq!(Bench::of(machine).sql("SELECT * FROM diagnostics WHERE kind = 'wrapped'"), json!([]));
}

#[test]
fn times_before_zero_have_intervals_of_their_own() {
    let (mut machine, thread) =
        running(Format { cpus: 1, begin_ns: ms(-1500), sample_interval_ns: Some(ms(10)), ..Format::default() });
    machine.at(ms(2000)).wait(thread, reason::EXECUTIVE);
    let bench = Bench::of(machine);
    let full = json!([[-1500, 100], [-1000, 100], [0, 100], [1000, 100]]);
    assert_eq!(bench.report("cpu-timeline", "start_ms cpu_pct"), full);
    assert_eq!(bench.report("weight-timeline", "start_ms weight_pct"), full);
    assert_eq!(bench.report("cpu --range -1.25s -1s", "cpu_ms"), json!([[250]]));
    let page = bench.page_data("");
    let bins = page["series"]["cpuByCpu"][0]["values"].as_array().unwrap();
    assert!(bins.len() == 700 && bins.iter().all(|pct| pct == 100), "{bins:?}");
}

#[test]
fn stacks_that_windows_cut_are_under_truncated_and_their_weight_is_told() {
    let (mut machine, thread) = running(Format { cpus: 1, sample_interval_ns: Some(ms(1)), ..Format::default() });
    let frames = |user: u64, kernel: u64| {
        let frames = (0..user)
            .map(|depth| Image::user("app.exe", APP).at(depth))
            .chain((0..kernel).map(|depth| Image::driver("ntoskrnl.exe", 0).at(depth)));
        Stack::of(&frames.collect::<Vec<Frame>>())
    };
    // The limit is on each half, so the last of these is whole.
    for (stack, time_ms) in [(frames(300, 0), 50), (frames(300, 7), 30), (frames(185, 7), 20)] {
        machine.call(thread, &stack).after(ms(time_ms));
    }
    let bench = Bench::of(machine);
    let is_root = |row: &&serde_json::Value| row[0] == 1;
    for flags in ["calltree", "calltree --inlined"] {
        let nodes = bench.report(flags, "depth node inclusive_ms");
        let roots: Vec<_> = nodes.as_array().unwrap().iter().filter(is_root).collect();
        assert_eq!(json!(roots), json!([[1, "[Truncated]", 80], [1, "app.exe!0x0", 20]]));
    }
    bench.ok("report calltree lake").says(&["80% of the weight (80 ms)"]);
    bench.ok("symbolize lake");
    assert_eq!(bench.ok("export folded lake").stdout.matches("app.exe;[Truncated];").count(), 2);
}

#[test]
fn a_tid_that_changes_hands_without_records_goes_by_its_stacks() {
    // The tid has no record, only that of its first owner, only that of its last, or it comes back to the first.
    for (first_is_listed, last_is_listed, turns) in
        [(false, false, 2), (true, false, 2), (false, true, 2), (true, true, 2), (false, false, 3)]
    {
        let mut machine = Machine::new(Format { closed: false, ..Format::default() });
        let (alpha, beta) = (machine.process(100, "alpha.exe"), machine.process(200, "beta.exe"));
        if first_is_listed {
            machine.thread(alpha, 700);
        }
        for (pid, count) in [(100, 30), (200, 20), (100, 5)].into_iter().take(turns) {
            (0..count).for_each(|_| sample(machine.after(ms(1)), (pid, 700), &[APP]));
        }
        if last_is_listed {
            machine.after(ms(5)).thread(beta, 700);
        }
        let bench = Bench::of(machine);
        let alpha_samples = if turns == 3 { 35 } else { 30 };
        assert_eq!(
            bench.report("weight", "process_name samples"),
            json!([["alpha.exe", alpha_samples], ["beta.exe", 20]])
        );
        bench.ok("report weight lake").says(&["passed to another process"]);
    }
}

#[test]
fn fields_marked_as_hexadecimal_or_as_error_codes_are_shown_so() {
    let (mut machine, thread) = crate::events::machine();
    let hints = [("hresult", 7, 15), ("status", 8, 14), ("bits", 6, 4), ("byte", 3, 4), ("win32", 8, 13)];
    let schema = hints.iter().fold(Fields::new(true), |schema, (name, value_type, hint)| {
        schema.narrow_text(name).raw(&[0x80 | value_type, *hint])
    });
    let payload = Fields::new(true).u32(0x8007_0005).u32(0xC000_0034).u16(0x8001).u8(0xFF).u32(5);
    machine.event(thread, &Event::tracelogging("Shop", "Failed", schema), payload);
    let embedded = Event::of(7, 1);
    machine.embed_schema(
        &embedded,
        ["Till", "Failed", ""],
        &[xparq_simulator::Property { types: (7, 32), ..xparq_simulator::Property::of("hresult", 7) }],
        1,
    );
    machine.after(100).event(thread, &embedded, Fields::new(true).u32(0x8000_4005));
    let expected = json!([
        [{ "hresult": "0x80070005", "status": "0xc0000034", "bits": "0x8001", "byte": "0xff", "win32": "5" }],
        [{ "hresult": "0x80004005" }],
    ]);
    assert_eq!(Bench::of(machine).sql("SELECT fields FROM events ORDER BY ts_ns"), expected);
}

#[test]
fn a_passive_isr_is_an_isr_and_never_the_profilers() {
    let (mut machine, _) = running(Format::default());
    machine.interrupt(0, Interrupt::PassiveIsr, &Frame::outside(KERNEL));
    machine.after(ms(1)).sample(0);
    machine.after(ms(1)).end_interrupt(0);
    assert_eq!(Bench::of(machine).report("dpcisr", "kind is_sampling total_ms"), json!([["ISR", false, 2]]));
}

#[test]
fn a_merged_files_samples_are_weighed_on_its_own_clock() {
    let coarse = Machine::new(Format { clock: xparq_simulator::Clock::SystemTime, ..Format::default() });
    let start_time = Format::default().start_time + 10;
    let (mut fine, _) = running(Format { cpus: 1, start_time, sample_interval_ns: Some(ms(1)), ..Format::default() });
    fine.at(us(700)).sample(0);
    let bench = Bench::new();
    bench.write("early.etl", &coarse.finish().0);
    bench.ingest("late.etl", &fine.finish().0, "early.etl --merge");
    assert_eq!(bench.sql("SELECT weight_ns FROM samples ORDER BY ts_ns"), json!([[ms(1)], [us(200)]]));
}

#[test]
fn a_summary_names_the_process_of_rows_that_have_no_thread() {
    let (mut machine, _) = running(Format::default());
    machine.log(1, 0x080A, 2, Fields::new(true).u32(100).u32(64).zeros(24));
    assert_eq!(
        Bench::of(machine).report("summary --table network --by process", "node"),
        json!([["[Total]"], ["app.exe (100)"]])
    );
}

#[test]
fn a_report_says_which_of_its_tables_were_left_out() {
    let bench = Bench::new();
    bench.ingest("trace.etl", &crate::reports::story(Format::default()).finish().0, "--tables cswitch");
    for line in ["report hangs lake", "report wait-chain lake", "html lake -o page.html"] {
        bench.ok(line).says(&["not complete", "readythread"]);
    }
    assert_eq!(bench.ok("report cpu lake").stderr, "");
}

#[test]
fn no_message_advises_a_flag_that_was_on() {
    let (mut machine, thread) = running(Format { sample_interval_ns: Some(ms(100)), ..Format::default() });
    machine.at(ms(1)).wait(thread, reason::EXECUTIVE);
    machine.at(ms(2)).run(0, thread);
    let bench = Bench::of(machine);
    for (report, status, words) in [
        ("weight", 1, "although PROFILE was on"),
        ("wait-chain", 1, "although DISPATCHER was on"),
        ("waits", 0, "unsplit"),
    ] {
        let said = bench.fails(&format!("report {report} lake"), status, &[words]).stderr;
        assert!(!said.contains("xperf"), "{said}");
    }
}

#[test]
fn xperf_shows_no_unknown_time_as_busy_and_keeps_reads_and_writes_apart() {
    let (mut machine, thread) = running(Format::default());
    machine.call(thread, &Stack::of(&[Frame::outside(1)]));
    for operation in [Operation::Read, Operation::Write, Operation::Write] {
        let io = machine.after(ms(1)).issue(thread, operation, 0, r"C:\a", 0, 512);
        machine.after(ms(1)).complete(0, io);
    }
    machine.at(ms(250)).wait(thread, reason::EXECUTIVE);
    machine.at(ms(2000));
    let bench = Bench::of(machine);
    let available: String =
        bench.ok("xperf -i trace.etl -a cswitch").stdout.lines().skip(1).flat_map(str::split_whitespace).collect();
    assert_eq!(available, "0,1000000,75.00,100.001000000,2000000,100.00,100.00");
    for (event, stacks) in [("DiskReadInit", 1), ("^DiskWriteInit$", 2), ("DiskIo", 3)] {
        assert!(
            bench
                .ok(&format!("xperf -i trace.etl -a stack -butterfly 1 -event {event}"))
                .stdout
                .contains(&format!("<p>{stacks} stacks"))
        );
    }
}
