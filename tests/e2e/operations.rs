//! File I/O, the registry, system calls, memory, network, power and counters.

use serde_json::json;
use xparq_simulator::{Fields, Format, Image, Machine, Stack, Thread, ms, reason, us};

use crate::harness::Bench;

struct Scene {
    machine: Machine,
    thread: Thread,
    app: Image,
    kernel: Image,
}

/// One thread runs in app.exe. The buffers are small, so that there are many chunks.
fn scene(wide: bool) -> Scene {
    let mut machine = Machine::new(Format { wide, buffer_size: 1024, ..Format::default() });
    let (app, kernel, process) =
        (Image::user("app.exe", 0x40_0000), Image::driver("ntoskrnl.exe", 0), machine.process(100, "app.exe"));
    machine.driver(&kernel);
    machine.image(process, &app);
    let thread = machine.thread(process, 104);
    machine.call(thread, &Stack::of(&[app.at(0x10)])).run(0, thread);
    Scene { machine, thread, app, kernel }
}

impl Scene {
    /// Lets time pass, with enough records to fill buffers.
    fn at(&mut self, time_ms: i64) -> &mut Machine {
        (0..40).for_each(|_| self.machine.after(100).sample(1));
        self.machine.at(ms(time_ms))
    }

    fn log(&mut self, time_ms: i64, hook: u16, version: u8, payload: impl FnOnce(Fields) -> Fields) {
        let (thread, payload) = (self.thread, payload(self.machine.fields()));
        self.at(time_ms).log_with_stack(thread, hook, version, payload);
    }
}

const NOT_FOUND: u32 = 0xC000_0034;

pub fn files(wide: bool, version: u8) -> Vec<u8> {
    let mut scene = scene(wide);
    let start = |fields: Fields, irp: u64, object_and_key: &[u64]| match version {
        2 => fields.pointers(&[irp, 104]).pointers(object_and_key),
        _ => fields.pointer(irp).pointers(object_and_key).u32(104),
    };
    let end = |scene: &mut Scene, time_ms, irp, moved, status| {
        let payload = scene.machine.fields().pointers(&[irp, moved]).u32(status);
        scene.at(time_ms).log(1, 0x044C, version, payload);
    };
    scene.log(1, 0x0440, version, |fields| {
        start(fields, 1, &[0x70]).u32(1 << 24).zeros(8).wide_text(r"\Device\HarddiskVolume2\a.txt")
    });
    end(&mut scene, 2, 1, 1, 0);
    // Only its file object names the first read's file, and only its key that of the write.
    scene.log(3, 0x0443, version, |fields| start(fields.u64(512), 1, &[0x70, 0x99]).u32(4096).zeros(8));
    scene.log(4, 0x0444, version, |fields| start(fields.u64(0), 2, &[0x80, 0x90]).u32(100).zeros(8));
    end(&mut scene, 5, 2, 100, 0);
    end(&mut scene, 9, 1, 1000, 0);
    // Its end is lost, and its IRP goes to the next.
    scene.log(10, 0x0442, version, |fields| start(fields, 1, &[0x70, 0x99]));
    scene.log(11, 0x0440, version, |fields| {
        start(fields, 1, &[0x70]).u32(2 << 24).zeros(8).wide_text(r"\Device\HarddiskVolume2\gone")
    });
    end(&mut scene, 14, 1, 0, NOT_FOUND);
    scene.log(15, 0x0424, 2, |fields| fields.pointer(0x90).wide_text(r"\Device\HarddiskVolume2\b.log"));
    scene.machine.finish().0
}

#[test]
fn a_file_operation_has_its_path_and_the_next_end_of_its_irp() {
    for (wide, version) in [(true, 3), (true, 2), (false, 3)] {
        let bench = Bench::with(&files(wide, version));
        let rows = "SELECT operation, path, tid, duration_ns, offset_bytes, size_bytes, moved_bytes, status, disposition, frames[1] FROM fileio JOIN stacks USING (stack_id) ORDER BY ts_ns";
        let stack = "app.exe!0x10";
        let expected = json!([
            ["Create", r"C:\a.txt", 104, ms(1), null, null, null, 0, "Open", stack],
            ["Read", r"C:\a.txt", 104, ms(6), 512, 4096, 1000, 0, null, stack],
            ["Write", r"C:\b.log", 104, ms(1), 0, 100, 100, 0, null, stack],
            ["Close", r"C:\a.txt", 104, null, null, null, null, null, null, stack],
            ["Create", r"C:\gone", 104, ms(3), null, null, null, NOT_FOUND, "Create", stack],
        ]);
        assert_eq!(bench.sql(rows), expected);
        bench.assert_chunks_change_nothing("fileio");
        let totals =
            bench.report("fileio --by process", "count failed read_bytes write_bytes total_ms max_ms unfinished");
        assert_eq!(totals, json!([[5, 1, 1000, 100, 11, 6, 1]]));
    }
}

pub fn registry() -> Vec<u8> {
    let mut scene = scene(true);
    let mut operation = |time_ms: i64, opcode: u16, status: u32, block: u64, name: &str| {
        // Each takes 0.1 ms, which is 1000 ticks.
        let start = scene.at(time_ms).ticks() - 1000;
        let payload = scene.machine.fields().i64(start).u32(status).u32(0).pointer(block).wide_text(name);
        scene.machine.log_with_stack(scene.thread, 0x0900 | opcode, 2, payload);
    };
    operation(1, 11, 0, 0, r"\REGISTRY\MACHINE\SOFTWARE");
    operation(2, 11, NOT_FOUND, 0xA0, r"Shop\Cart");
    operation(3, 23, 0, 0xA0, r"\REGISTRY\MACHINE\SOFTWARE");
    operation(4, 22, 0, 0xA0, r"\REGISTRY\USER");
    operation(5, 16, 0, 0xA0, "Colour");
    operation(6, 11, 0, 0xB0, "Below");
    scene.machine.finish().0
}

#[test]
fn a_registry_operation_has_its_full_key_though_key_blocks_are_reused() {
    let bench = Bench::with(&registry());
    let expected = json!([
        ["Open", r"\REGISTRY\MACHINE\SOFTWARE", null, us(100)],
        ["Open", r"\REGISTRY\MACHINE\SOFTWARE\Shop\Cart", null, us(100)],
        ["QueryValue", r"\REGISTRY\USER", "Colour", us(100)],
        ["Open", null, null, us(100)],
    ]);
    assert_eq!(
        bench
            .sql("SELECT operation, key_path, value_name, duration_ns FROM registry WHERE stack_id > 0 ORDER BY ts_ns"),
        expected
    );
    assert_eq!(
        bench.report("registry", "operation count failed total_ms"),
        json!([["Open", 3, 1, 0.3], ["QueryValue", 1, 0, 0.1]])
    );
}

pub fn syscalls() -> Vec<u8> {
    let mut scene = scene(true);
    let (thread, base) = (scene.thread, scene.kernel.base);
    let process = scene.machine.process(200, "other.exe");
    let other = scene.machine.thread(process, 204);
    let exit =
        |scene: &mut Scene, time_ms, cpu, status| scene.at(time_ms).log(cpu, 0x0F34, 2, Fields::new(true).u32(status));
    scene.log(1, 0x0F33, 2, |fields| fields.pointer(base + 0x100));
    scene.at(2).wait_for(thread, reason::USER_REQUEST, other);
    // The other thread was in a call when the trace began.
    exit(&mut scene, 3, 0, 7);
    scene.at(4).log(0, 0x0F33, 2, Fields::new(true).pointer(base + 0x200));
    scene.at(5).run(1, thread);
    scene.log(6, 0x0F33, 2, |fields| fields.pointer(base + 0x300));
    exit(&mut scene, 7, 1, 0);
    exit(&mut scene, 9, 1, 258);
    scene.at(10);
    scene.machine.finish().0
}

#[test]
fn a_system_call_ends_on_its_thread_across_switches_and_nested_calls() {
    let bench = Bench::with(&syscalls());
    let rows = "SELECT tid, rva, start_ns, ts_ns, status, stack_id IS NOT NULL FROM syscalls LEFT JOIN frames USING (frame_id) ORDER BY ts_ns";
    let expected = json!([
        [204, null, null, ms(3), 7, false],
        [104, 0x300, ms(6), ms(7), 0, true],
        [104, 0x100, ms(1), ms(9), 258, true],
        [204, 0x200, ms(4), null, null, false]
    ]);
    assert_eq!(bench.sql(rows), expected);
    bench.assert_chunks_change_nothing("syscalls frames stacks");
    assert_eq!(
        bench.report("syscalls --by process", "process_name count total_ms unfinished"),
        json!([["app.exe", 2, 9, 0], ["other.exe", 1, null, 1]])
    );
}

pub fn memory() -> Vec<u8> {
    let mut scene = scene(true);
    scene.machine.process(200, "target.exe");
    let mut call = |time_ms, rva, pid: u32, (page, pages): (u64, u64), flags: u32| {
        scene.machine.call(scene.thread, &Stack::of(&[scene.app.at(rva)]));
        scene.log(time_ms, 0x0262 + u16::from(flags > 0x3000), 2, |fields| {
            fields.pointers(&[page << 12, pages << 12]).u32(pid).u32(flags)
        });
    };
    call(1, 0xA, 100, (100, 50), 0x2000);
    call(2, 0xA, 100, (100, 10), 0x1000);
    call(3, 0xB, 100, (105, 10), 0x1000);
    call(4, 0xC, 100, (108, 4), 0x4000);
    call(5, 0xC, 200, (100, 2), 0x3000);
    call(6, 0xC, 100, (900, 7), 0x8000);
    let instruction = scene.app.base + 0x20;
    [0x020B, 0x020B, 0x020A]
        .into_iter()
        .zip(7..)
        .for_each(|(hook, time_ms)| scene.log(time_ms, hook, 2, |fields| fields.pointers(&[0x6_4000, instruction])));
    scene.log(10, 0x0321, 2, |fields| {
        fields.u32(100).u32(3).u32(40).u32(0).pointers(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11])
    });
    scene.machine.finish().0
}

#[test]
fn outstanding_commit_follows_each_page_to_the_stack_that_committed_it_first() {
    let bench = Bench::with(&memory());
    let pages = |flags: &str| {
        bench.report(
            &format!("virtualalloc --by process,stack {flags}"),
            "process_name stack committed_bytes outstanding_bytes",
        )
    };
    // A commits 10 pages and B 5 more; the decommit takes 2 of each.
    let (a, b, page) = ("app.exe!0xa", "app.exe!0xb", 4096);
    assert_eq!(
        pages(""),
        json!([
            ["app.exe", a, 10 * page, 8 * page],
            ["app.exe", b, 5 * page, 3 * page],
            ["target.exe", "app.exe!0xc", 2 * page, 2 * page]
        ])
    );
    assert_eq!(
        pages("--range 0 4ms"),
        json!([["app.exe", a, 10 * page, 10 * page], ["app.exe", b, 5 * page, 5 * page]])
    );
    let calls = json!([
        ["Reserve", 104],
        ["Commit", 104],
        ["Commit", 104],
        ["Decommit", 104],
        ["ReserveCommit", null],
        ["Release", 104]
    ]);
    assert_eq!(bench.sql("SELECT operation, tid FROM virtualalloc ORDER BY ts_ns"), calls);
    bench.assert_chunks_change_nothing("virtualalloc commits pagefaults");
    assert_eq!(
        bench.report("pagefaults --by type,module", "kind module count"),
        json!([["DemandZero", "app.exe", 2], ["Transition", "app.exe", 1]])
    );
    assert_eq!(
        bench.report("memory", "process_name page_faults handles peak_commit_bytes working_set_bytes"),
        json!([["app.exe", 3, 40, 3, 7]])
    );
}

pub fn network() -> Vec<u8> {
    let mut scene = scene(true);
    let (here, there) = ([10, 0, 0, 1], [10, 0, 0, 2]);
    let mut packet = |time_ms, hook, size, destination: (&[u8], u16), source: (&[u8], u16)| {
        let addressed = Fields::new(true).u32(100).u32(size).raw(destination.0).raw(source.0);
        scene.at(time_ms).log(
            1,
            hook,
            2,
            addressed.raw(&destination.1.to_be_bytes()).raw(&source.1.to_be_bytes()).zeros(28),
        );
    };
    for (time_ms, (hook, size)) in
        (1..).zip([(0x060C, 0), (0x060A, 300), (0x060E, 300), (0x060B, 5000), (0x0612, 5000)])
    {
        packet(time_ms, hook, size, (&there, 443), (&here, 50000));
    }
    let v6 = |last| std::net::Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, last).octets();
    packet(6, 0x081A, 40, (&v6(2), 53), (&v6(1), 60000));
    packet(7, 0x081B, 90, (&v6(1), 60000), (&v6(2), 53));
    scene.machine.finish().0
}

#[test]
fn traffic_is_summed_by_the_remote_end_without_copies() {
    let bench = Bench::with(&network());
    let rows = bench.report(
        "network",
        "process_name protocol remote_address remote_port sent_bytes received_bytes connections retransmits",
    );
    assert_eq!(
        rows,
        json!([["app.exe", "TCP", "10.0.0.2", 443, 300, 5000, 1, 1], ["app.exe", "UDP", "fe80::2", 53, 40, 90, 0, 0]])
    );
}

pub fn power() -> Vec<u8> {
    let mut machine = Machine::new(Format::default());
    let frequency = |new: u32, status: u32| Fields::new(true).u32(1).u32(new).u32(0).u32(status).u64(0b11);
    machine.log(0, 0x1233, 2, frequency(3000, 0));
    for (time_ms, hook, state) in [(1, 0x1239, 1), (3, 0x123A, 1), (4, 0x1239, 2), (5, 0x1239, 2), (9, 0x123A, 2)] {
        machine.at(ms(time_ms)).log(1, hook, 2, Fields::new(true).u32(state).zeros(12));
    }
    machine.log(0, 0x1233, 2, frequency(800, 0));
    machine.log(0, 0x1233, 2, frequency(1, NOT_FOUND));
    machine.at(ms(10));
    machine.finish().0
}

#[test]
fn residency_is_the_time_between_changes_and_a_lost_exit_leaves_a_gap() {
    let bench = Bench::with(&power());
    let expected = json!([
        ["Active", null, 2, 10],
        ["Frequency", 800, 2, 10],
        ["Frequency", 3000, 18, 90],
        ["Idle", 1, 2, 10],
        ["Idle", 2, 4, 20]
    ]);
    assert_eq!(bench.report("cpupower", "kind state residency_ms residency_pct"), expected);
    let halves = bench.report("cpupower-timeline --interval 5ms", "start_ms kind state residency_ms");
    assert!(
        [json!([0, "Idle", 1, 2]), json!([5, "Idle", 2, 4]), json!([5, "Frequency", 3000, 8])]
            .iter()
            .all(|row| halves.as_array().unwrap().contains(row)),
        "{halves}"
    );
}

pub fn counters() -> Vec<u8> {
    let mut scene = scene(true);
    let address = scene.app.base + 0x10;
    scene.log(1, 0x0F49, 3, |fields| fields.u32(10).u32(65536).u32(0).wide_text("CacheMisses"));
    (2..5).for_each(|time_ms| scene.log(time_ms, 0x0F2F, 2, |fields| fields.pointer(address).u32(104).u16(10).u16(0)));
    scene.at(6).sample(0);
    // An APC, which has no table.
    scene.log(7, 0x0F3F, 2, |fields| fields.raw(b"raw"));
    scene.machine.finish().0
}

#[test]
fn counter_samples_stay_out_of_the_weight_and_other_kernel_events_keep_their_payload() {
    let bench = Bench::with(&counters());
    assert_eq!(
        bench.report("pmc --by module", "counter module samples event_count"),
        json!([["CacheMisses", "app.exe", 3, 3 * 65536]])
    );
    assert_eq!(bench.report("weight --process app", "samples"), json!([[1]]));
    let others =
        "SELECT provider, event_id, tid, CAST(payload AS VARCHAR), frames FROM events JOIN stacks USING (stack_id)";
    assert_eq!(bench.sql(others), json!([["PerfInfo", 0x0F3F, 104, "raw", ["app.exe!0x10"]]]));
}

#[test]
fn tables_that_were_not_chosen_are_empty_and_say_so_until_a_later_ingest_fills_them() {
    let bench = Bench::new();
    bench.ingest("trace.etl", &files(true, 3), "--tables samples --name first --tag a=1");
    assert_eq!(
        bench
            .sql("SELECT count(*) > 0, (SELECT count(*) FROM fileio) a, (SELECT count(*) FROM cswitch) b FROM samples"),
        json!([[true, 0, 0]])
    );
    bench.fails("report fileio lake", 1, &["--tables left it out"]);
    bench.run_args(&["sql", "lake", "SELECT * FROM fileio"]).says(&["fileio is not complete"]);
    bench.ok("ingest trace.etl --lake lake --tables samples").says(&["present"]);
    bench.ok("ingest trace.etl --lake lake").says(&["replaced: first"]);
    assert_eq!(bench.report("fileio --by process --tag a=1", "count"), json!([[5]]));
    bench.fails("ingest trace.etl --lake lake --tables sample", 2, &["is no table"]);
}

#[test]
fn a_narrower_choice_drops_no_stored_rows_without_force() {
    let bench = Bench::with(&xparq_simulator::busy_trace(5, Format::default()));
    let samples = || bench.sql("SELECT count(*) FROM samples");
    bench.ok("ingest trace.etl --lake lake --tables diskio --providers Shop").says(&["present"]);
    assert_eq!(samples(), json!([[10]]));
    bench.ok("ingest trace.etl --lake lake --tables samples --force");
    bench.fails("ingest trace.etl --lake lake --tables diskio", 1, &["trace.etl", "--force"]);
    assert_eq!(samples(), json!([[10]]));
}
