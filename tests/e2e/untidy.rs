//! What real machines record and tidy ones do not: lost halves, wrapped rings, doubled records and the like.

use serde_json::json;
use xparq_simulator::{
    Event, Fields, Format, Frame, Header, Image, Interrupt, Machine, Operation, Stack, Thread, ms, reason, us,
};

use crate::harness::{Bench, busy_trace};
use crate::schedules::{assert_division_does_not_matter, random_trace};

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

/// Small buffers, of which [`fill`] makes many, so that a script spans chunks.
fn in_many_chunks() -> Format {
    Format { buffer_size: 1024, ..Format::default() }
}

fn fill(machine: &mut Machine) -> &mut Machine {
    (0..70).for_each(|_| machine.after(100).sample(1));
    machine.after(100)
}

/// A sample at `frames[0]`, whose stack record has just these frames, innermost first.
fn sample(machine: &mut Machine, (pid, tid): (u32, u32), frames: &[u64]) {
    machine.log(0, 0x0F2E, 2, machine.fields().pointer(frames[0]).u32(tid).u16(1).u16(0));
    machine.log(0, 0x1820, 2, machine.fields().i64(machine.ticks()).u32(pid).u32(tid).pointers(frames));
}

#[test]
fn more_than_seven_counters_in_a_header_are_skipped() {
    let bench = Bench::with(&busy_trace(5, Format { header: Header::WithManyCounters, ..Format::default() }));
    assert_eq!(bench.sql("SELECT tid, run_ns FROM cswitch"), json!([[104, ms(5)], [0, null]]));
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
fn a_wrapped_ring_gives_the_same_rows_in_any_chunks() {
    let (etl, _) = random_trace(7, 4000, Format { cpus: 4, ring: Some(40), buffer_size: 4096, ..Format::default() });
    assert_division_does_not_matter(&etl, &["--threads 4 --chunk-bytes 1"]);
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
fn a_kernel_half_gets_no_user_half_from_after_its_thread_left_the_kernel() {
    let (mut machine, _) = running(in_many_chunks());
    sample(machine.at(ms(10)), (100, 104), &[KERNEL + 1]);
    sample(fill(machine.at(ms(500))), (100, 104), &[APP + 2]);
    // Here the thread may be in one call throughout.
    sample(fill(&mut machine), (100, 104), &[KERNEL + 3]);
    sample(fill(&mut machine), (100, 104), &[KERNEL + 4, APP + 5]);
    let bench = Bench::of(machine);
    let stacks = json!([
        ["ntoskrnl.exe!0x1"],
        ["app.exe!0x2"],
        ["app.exe!0x5;ntoskrnl.exe!0x3"],
        ["app.exe!0x5;ntoskrnl.exe!0x4"]
    ]);
    assert_eq!(
        bench.sql("SELECT array_to_string(stack, ';') FROM named_samples WHERE tid = 104 ORDER BY ts_ns"),
        stacks
    );
    bench.assert_chunks_change_nothing("samples stacks");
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
fn a_precompiled_method_is_named_by_the_rundown() {
    let (mut machine, thread) = running(Format::default());
    for rva in [0x1010, 0x1100] {
        sample(machine.after(ms(1)), (100, 104), &[APP + rva, APP + 0x1100]);
    }
    let method = Fields::new(true)
        .u64(1)
        .u64(2)
        .u64(APP + 0x1000)
        .u32(0x100)
        .zeros(8)
        .wide_text("Oven")
        .wide_text("Bake")
        .wide_text("void ()");
    machine.event(thread, &Event::of(0xa669021c_c450_4609_a035_5af59af4df18, 144), method);
    let stacks = Bench::of(machine).sql("SELECT array_to_string(stack, ';') FROM named_samples ORDER BY ts_ns");
    // A return address just past the method is that of its last call.
    assert_eq!(stacks, json!([["app.exe!Oven.Bake;app.exe!Oven.Bake"], ["app.exe!Oven.Bake;app.exe!0x1100"]]));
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
fn providers_stacks_come_from_the_cache_and_join_by_match_id() {
    let (mut machine, thread) = running(in_many_chunks());
    let mut log = |id: u16, item: u16, data: Fields| {
        fill(&mut machine).event(
            thread,
            &Event { items: vec![(item, data.bytes)], ..Event::of(7, id) },
            Fields::new(true),
        );
    };
    let matching = |match_id: u64| Fields::new(true).u64(match_id);
    log(1, 18, matching(0).u64(0x7000));
    log(2, 17, matching(0).u32(0x7000).u32(0));
    log(3, 6, matching(5).u64(KERNEL + 3));
    log(4, 6, matching(5).u64(KERNEL + 4));
    log(5, 6, matching(6).u64(KERNEL + 5));
    log(18, 6, matching(5).u64(APP + 9));
    fill(&mut machine).log(0, 0x1823, 2, Fields::new(true).u64(0x7000).pointers(&[APP + 2, APP + 1]));
    let bench = Bench::of(machine);
    let stacks = [
        "app.exe!0x1;app.exe!0x2",
        "app.exe!0x1;app.exe!0x2",
        "app.exe!0x9;ntoskrnl.exe!0x3",
        "app.exe!0x9;ntoskrnl.exe!0x4",
        "ntoskrnl.exe!0x5",
        "app.exe!0x9",
    ];
    assert_eq!(
        bench.sql("SELECT array_to_string(frames, ';') FROM events JOIN stacks USING (stack_id) ORDER BY ts_ns"),
        json!(stacks.map(|stack| [stack]))
    );
    bench.assert_chunks_change_nothing("events stacks");
}

fn file_operation(machine: &mut Machine, hook: u16, (object, key): (u64, u64), path: &str) {
    let start = machine.fields().pointers(&[1, object]);
    let payload = match hook {
        0x0440 => start.u32(104).zeros(12),
        0x0442 => start.pointer(key).u32(104),
        _ => start.pointers(&[key, 0]).u32(104).u32(13),
    };
    fill(machine).log(0, hook, 3, payload.wide_text(path));
}

#[test]
fn a_delete_or_rename_that_is_logged_twice_is_one_operation() {
    let (mut machine, _) = running(in_many_chunks());
    let scripts: [&[u16]; 6] =
        [&[0x0446, 0x044F], &[0x0447, 0x0450], &[0x044F, 0x0446], &[0x0446], &[0x044F], &[0x0446, 0x0450]];
    for (time_ms, hooks) in (10..).step_by(10).zip(scripts) {
        machine.at(ms(time_ms) - 7100);
        hooks.iter().for_each(|&hook| {
            file_operation(&mut machine, hook, (0x70, 0x90), if hook >= 0x044F { r"C:\a" } else { "" })
        });
        fill(&mut machine).at(ms(time_ms + 2)).log(1, 0x044C, 3, Fields::new(true).pointers(&[1, 0]).u32(0));
    }
    let bench = Bench::of(machine);
    let rows = json!([
        ["Delete", ms(2), r"C:\a", r"C:\a"],
        ["Rename", ms(2), null, r"C:\a"],
        ["Delete", ms(2), r"C:\a", r"C:\a"],
        ["Delete", ms(2), null, null],
        ["DeletePath", ms(2), r"C:\a", r"C:\a"],
        ["Delete", null, null, null],
        ["RenamePath", ms(2) - 7100, null, r"C:\a"],
    ]);
    assert_eq!(bench.sql("SELECT operation, duration_ns, path, argument FROM fileio ORDER BY ts_ns"), rows);
    bench.assert_chunks_change_nothing("fileio");
}

#[test]
fn a_disk_io_takes_its_path_from_the_file_operations_on_its_key() {
    let (mut machine, _) = running(in_many_chunks());
    let write = |machine: &mut Machine| {
        fill(machine).log(
            0,
            0x010B,
            3,
            Fields::new(true).zeros(8).u32(4096).zeros(12).pointers(&[0x90, 2]).i64(10).u32(104),
        );
    };
    write(&mut machine);
    for path in [r"\Device\HarddiskVolume2\a.txt", r"C:\b.txt"] {
        file_operation(&mut machine, 0x0440, (0x70, 0), path);
        write(&mut machine);
        file_operation(&mut machine, 0x0442, (0x70, 0x90), "");
        // The cache writes after the close.
        write(&mut machine);
    }
    // The key passes to a file that was opened before the trace.
    file_operation(&mut machine, 0x0442, (0x80, 0x90), "");
    write(&mut machine);
    let paths = json!([[null], [r"C:\a.txt"], [r"C:\a.txt"], [r"C:\b.txt"], [r"C:\b.txt"], [null]]);
    let bench = Bench::new();
    bench.ingest("trace.etl", &machine.finish().0, "--tables diskio");
    assert_eq!(bench.sql("SELECT path FROM diskio ORDER BY ts_ns"), paths);
}

#[test]
fn commits_are_in_time_order_whenever_they_are_freed() {
    let (mut machine, _) = running(in_many_chunks());
    let mut log = |hook, page: u64, flags| {
        fill(&mut machine).log(0, hook, 2, Fields::new(true).pointers(&[page << 12, 4096]).u32(100).u32(flags))
    };
    (0..300).for_each(|page| log(0x0262, page, 0x1000));
    (0..300).rev().step_by(2).for_each(|page| log(0x0263, page, 0x8000));
    let bench = Bench::of(machine);
    let in_file_order = bench
        .run_args(&["sql", "lake", "SELECT address, free_ns FROM commits", "--threads", "1", "--format", "json"])
        .objects();
    let pages: Vec<_> =
        in_file_order.iter().map(|row| (row["address"].as_u64().unwrap() >> 12, row["free_ns"].is_null())).collect();
    assert_eq!(pages, (0..300).map(|page| (page, page % 2 == 0)).collect::<Vec<_>>());
    bench.assert_chunks_change_nothing("commits");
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
