//! `wait-chain` names the true cause: against the simulator's truth, and in scripted freezes.

use serde_json::{Value, json};
use xparq_queries::arrow::json::ArrayWriter;
use xparq_queries::{Lake, LakeOptions, Moment, Report, ReportOptions};
use xparq_simulator::reason::Reason;
use xparq_simulator::{
    Format, Image, Machine, Operation, Stack, State, StateChange, Thread, Truth, ms, random_format, random_trace,
    reason, us,
};

use crate::harness::Bench;

/// What the chain must say of one moment: the level and the last change of the thread that holds everything
/// up. There is no change before that thread's first.
fn true_cause(truth: &Truth, mut thread: Thread, ns: i64) -> (i64, Option<StateChange>) {
    let mut level = 0;
    loop {
        let own = || truth.changes.iter().filter(|change| change.thread == thread);
        let (last, next) = (own().rfind(|change| change.ts_ns <= ns), own().find(|change| change.ts_ns > ns));
        match next.and_then(|next| next.waker).filter(|_| last.is_none_or(|last| last.state == State::Waiting)) {
            Some(waker) => (thread, level) = (waker, level + 1),
            None => return (level, last.copied()),
        }
    }
}

fn chain(lake: &Lake, tid: u32, from_ns: i64, until_ns: i64) -> Vec<Value> {
    let mut options = ReportOptions::default();
    (options.threads, options.range) = (vec![tid], Some((Moment::Nanoseconds(from_ns), Moment::Nanoseconds(until_ns))));
    let bound = Report::named("wait-chain").unwrap().bind(lake, &options).unwrap();
    let mut writer = ArrayWriter::new(Vec::new());
    lake.query_report(&bound).unwrap().for_each(|batch| writer.write(&batch.unwrap()).unwrap());
    writer.finish().unwrap();
    serde_json::from_slice(&writer.into_inner()).unwrap()
}

/// XPARQ_SEEDS=100 searches longer.
#[test]
fn every_segment_has_the_true_thread_and_state_in_random_schedules() {
    let (mut known, mut deepest) = (0, 0);
    for seed in 0..std::env::var("XPARQ_SEEDS").map_or(6, |count| count.parse().unwrap()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut format = Format { wake_ups: true, cpus: rng.u16(2..=5), ..random_format(&mut rng) };
        if seed % 3 == 2 {
            format = Format { ring: Some(40), buffer_size: 4096, compressed: false, stack_cache: None, ..format };
        }
        let (etl, truth) = random_trace(seed, 4000, format.clone());
        assert_eq!(truth.complete_from_ns > i64::MIN, format.ring.is_some());
        let bench = Bench::new();
        bench.ingest("trace.etl", &etl, &format!("--chunk-bytes {}", 1 << rng.u8(10..=18)));
        let lake = Lake::open(&bench.path("lake"), &LakeOptions::default()).unwrap();

        // Compact switches do not say who ran last on a CPU, so the very end is left alone.
        let changes = &truth.changes[..truth.changes.len() - 50];
        let waits = changes.iter().enumerate().filter_map(|(index, left)| {
            let back =
                changes[index..].iter().find(|back| back.thread == left.thread && back.state == State::Running)?;
            (left.state == State::Waiting && left.ts_ns >= truth.complete_from_ns && left.ts_ns < back.ts_ns)
                .then_some((left, back.ts_ns))
        });
        let mut waits: Vec<_> = waits.collect();
        // The first are nearest to the wrap or to the trace's start, and the last have the deepest chains.
        waits[2..].sort_by_cached_key(|(left, _)| true_cause(&truth, left.thread, left.ts_ns).0);
        for &(left, back_ns) in waits[..2].iter().chain(&waits[waits.len() - 3..]) {
            let mut reached_ns = left.ts_ns;
            for segment in chain(&lake, left.tid, left.ts_ns, back_ns) {
                let [start_ns, duration_ns] =
                    ["start_ms", "duration_ms"].map(|column| (segment[column].as_f64().unwrap() * 1e6).round() as i64);
                assert_eq!(start_ns, reached_ns, "seed {seed}");
                reached_ns += duration_ns;
                let moments =
                    truth.changes.iter().map(|change| change.ts_ns).filter(|ns| (start_ns..reached_ns).contains(ns));
                for ns in moments.chain([start_ns]) {
                    let (level, cause) = true_cause(&truth, left.thread, ns);
                    let context = format!(
                        "seed {seed}, at {ns} in the wait of {}: {segment} is not {cause:?}; {format:?}",
                        left.tid
                    );
                    let Some(cause) = cause else {
                        assert_eq!(segment["state"], "Unknown", "{context}");
                        continue;
                    };
                    assert_eq!(segment["tid"], cause.tid, "{context}");
                    // The ring may have overwritten how the thread came into its state.
                    if cause.ts_ns >= truth.complete_from_ns
                        || !["Unknown", "OffCpu"].contains(&segment["state"].as_str().unwrap())
                    {
                        assert_eq!(segment["state"], format!("{:?}", cause.state), "{context}");
                        assert_eq!(segment["level"], level, "{context}");
                        known += 1;
                    }
                }
                deepest = segment["level"].as_i64().unwrap().max(deepest);
            }
            assert_eq!(reached_ns, back_ns, "seed {seed}");
        }
    }
    assert!(known > 300 && deepest >= 3, "{known} moments, {deepest} levels");
}

/// Each process `pN.exe` has the pid 100 N and one thread, 100 N + 4, which runs on CPU N - 1 from the start.
fn running<const N: usize>(format: Format) -> (Machine, [Thread; N]) {
    let mut machine = Machine::new(Format { cpus: N as u16, ..format });
    let threads = std::array::from_fn(|cpu| {
        let number = cpu as u32 + 1;
        let process = machine.process(100 * number, &format!("p{number}.exe"));
        machine.image(process, &Image::user("app.dll", 0x40_0000));
        machine.image(process, &Image::user("zip.dll", 0x80_0000));
        let thread = machine.thread(process, 100 * number + 4);
        machine.run(cpu as u16, thread);
        thread
    });
    (machine, threads)
}

#[test]
fn a_thread_that_wakes_twice_in_one_run_still_shows_its_sleep() {
    let (mut machine, [first, second, sleeper]) = running(Format::default());
    machine.at(ms(10)).wait(first, reason::USER_REQUEST);
    machine.wait(second, reason::USER_REQUEST);
    machine.wait(sleeper, reason::DELAY_EXECUTION);
    machine.at(ms(510)).wake_from_dpc(2, sleeper, &Stack::default());
    machine.run(2, sleeper);
    for (woken_ms, next_ms) in [(520, 525), (540, 545)] {
        machine.at(ms(woken_ms)).wake(sleeper, second);
        machine.run(1, second);
        if machine.at(ms(next_ms)).now_ns() < ms(540) {
            machine.wait(second, reason::USER_REQUEST);
        }
    }
    machine.wake(second, first);
    machine.run(0, first);
    let rows = json!([[304, "Waiting", 500], [304, "Running", 25], [204, "Running", 10]]);
    assert_eq!(Bench::of(machine).report("wait-chain --thread 104 --by thread,state", "tid state duration_ms"), rows);
}

/// Thread 104 waits 1,103 ms for 204, which sleeps for 200 ms and then makes 300 calls of 3 ms to 304,
/// each after 10 µs of its own. Of each call, 2 ms are in zip.dll.
fn many_short_calls() -> Bench {
    let (mut machine, [ui, worker, server]) = running(Format { sample_interval_ns: Some(ms(1)), ..Format::default() });
    let (app, zip) = (Image::user("app.dll", 0x40_0000), Image::user("zip.dll", 0x80_0000));
    machine.wait(server, reason::WR_LPC_RECEIVE);
    machine.at(ms(10)).wait(ui, reason::USER_REQUEST);
    machine.wait(worker, reason::DELAY_EXECUTION);
    machine.at(ms(210)).wake_from_dpc(1, worker, &Stack::default());
    machine.run(1, worker);
    for _ in 0..300 {
        machine.after(us(10)).wake(worker, server);
        machine.wait(worker, reason::WR_LPC_REPLY);
        machine.call(server, &Stack::of(&[app.at(1), zip.at(2)])).run(2, server);
        machine.after(ms(2)).call(server, &Stack::of(&[app.at(1)]));
        machine.after(ms(1)).call(server, &Stack::of(&[app.at(1), app.at(9)])).wake(server, worker);
        machine.wait(server, reason::WR_LPC_RECEIVE);
        machine.run(1, worker);
    }
    machine.wake(worker, ui);
    machine.run(0, ui);
    Bench::of(machine)
}

#[test]
fn many_short_segments_add_up_to_the_cause_and_show_where_their_samples_fell() {
    let bench = many_short_calls();
    let sums = json!([
        ["p3.exe", "Running", 900, 300, 900],
        ["p2.exe", "Waiting", 200, 1, null],
        ["p2.exe", "Running", 3, 300, 3]
    ]);
    assert_eq!(bench.report("wait-chain --by process,state", "process_name state duration_ms segments samples"), sums);
    assert_eq!(
        bench.report("wait-chain --by stack --limit 1", "stack hot_stack hot_functions share_pct"),
        json!([["app.dll!0x1;app.dll!0x9", "app.dll!0x1;zip.dll!0x2", "67% zip.dll;33% app.dll", 81.595648]])
    );
    let segments = bench.report("wait-chain", "duration_ms samples hot_stack");
    assert_eq!((segments.as_array().unwrap().len(), &segments[2]), (601, &json!([3, 3, "app.dll!0x1;zip.dll!0x2"])));
    let table = bench.ok("report wait-chain lake").stdout;
    assert!(table.find("900.000").unwrap() < table.find("200.000").unwrap(), "{table}");
    assert_eq!(
        bench.page_data("")["findings"][0]["detail"],
        "For 900 ms of that, in 300 stretches, p3.exe thread 304 was running."
    );
}

#[test]
fn a_wait_that_its_own_io_or_fault_ended_names_the_file() {
    let (mut machine, [ui, worker]) = running(Format::default());
    let system = machine.process(4, "System");
    let system_worker = machine.thread(system, 8);
    machine.at(ms(10)).wait(ui, reason::USER_REQUEST);
    // A read, then a fault that a thread of System completes, and then a sleep during which a write ends.
    let read = machine.issue(worker, Operation::Read, 0, r"C:\it's, big.db", 0, 4096);
    machine.wait(worker, reason::EXECUTIVE);
    machine.at(ms(50)).complete(1, read);
    machine.wake_from_dpc(1, worker, &Stack::default());
    machine.run(1, worker);
    machine.wait_for(worker, reason::WR_PAGE_IN, system_worker);
    machine.at(ms(80)).wake(system_worker, worker);
    machine.wait_for(system_worker, reason::WR_QUEUE, worker);
    machine.after(us(10)).hard_fault(worker, ms(50), r"C:\app.dll", 4096);
    let write = machine.issue(worker, Operation::Write, 0, r"C:\log.txt", 0, 4096);
    machine.wait(worker, reason::USER_REQUEST);
    machine.at(ms(85)).complete(1, write);
    machine.at(ms(100)).wake_from_dpc(1, worker, &Stack::default());
    machine.run(1, worker);
    machine.wake(worker, ui);
    machine.run(0, ui);
    let bench = Bench::of(machine);
    let rows = json!([[204, 40, r"C:\it's, big.db"], [204, 30, r"C:\app.dll"], [204, 0.01, null], [204, 19.99, null]]);
    assert_eq!(bench.report("wait-chain", "tid duration_ms path"), rows);
    assert_eq!(bench.report("wait-chain --by state --limit 1", "files"), json!([[r"C:\it's, big.db;C:\app.dll"]]));
}

/// Five processes are busy for 20 s, three threads idle for 19 s each, and 904 waits from 10 s for 1004.
fn freeze_among_idlers(ends: bool) -> Bench {
    let (mut machine, threads) = running::<10>(Format::default());
    let idlers: [(u16, Reason); 3] = [(5, reason::WR_USER_REQUEST), (6, reason::WR_QUEUE), (7, reason::WR_LPC_RECEIVE)];
    idlers.iter().for_each(|&(cpu, reason)| machine.wait(threads[usize::from(cpu)], reason));
    machine.at(ms(if ends { 10_000 } else { 15_000 })).wait(threads[8], reason::USER_REQUEST);
    if ends {
        machine.at(ms(15_000)).wake(threads[9], threads[8]);
        machine.run(8, threads[8]);
    }
    for (cpu, _) in idlers {
        machine.at(ms(19_000)).wake(threads[0], threads[usize::from(cpu)]);
        machine.run(cpu, threads[usize::from(cpu)]);
    }
    machine.at(ms(20_000));
    threads[..5].iter().for_each(|&thread| machine.wait(thread, reason::EXECUTIVE));
    Bench::of(machine)
}

#[test]
fn unasked_the_chain_and_the_page_take_the_freeze_and_not_the_idling() {
    let bench = freeze_among_idlers(true);
    assert_eq!(bench.report("wait-chain", "tid state duration_ms"), json!([[1004, "Running", 5000]]));
    assert_eq!(
        bench.report("longest-waits", "tid kind"),
        json!([[904, "Stall"], [604, "Idle"], [704, "Idle"], [804, "Idle"]])
    );
    assert_eq!(bench.page_data("")["findings"][0]["headline"], "p9.exe thread 904 waited 5.00 s for another thread");
    assert_eq!(bench.report("wait-chain --thread 704", "tid duration_ms"), json!([[104, 19_000]]));
}

#[test]
fn a_wait_that_is_still_open_can_be_the_one() {
    let bench = freeze_among_idlers(false);
    assert_eq!(bench.report("wait-chain", "tid state duration_ms woken_by"), json!([[904, "Waiting", 5000, null]]));
    bench.ok("report wait-chain lake").says(&["still open"]);
    assert_eq!(
        bench.page_data("")["findings"][0]["headline"],
        "p9.exe thread 904 had waited 5.00 s when the trace ended"
    );
}

#[test]
fn a_threads_own_message_loop_is_idling_and_its_stall_outranks_a_longer_one_elsewhere() {
    let (mut machine, [ui, service, waker]) = running(Format::default());
    machine.wait(ui, reason::WR_USER_REQUEST);
    machine.wait(service, reason::USER_REQUEST);
    for (time_ms, cpu, woken) in [(8000, 0, ui), (9000, 0, ui), (9500, 1, service)] {
        machine.at(ms(time_ms)).wake(waker, woken);
        machine.run(cpu, woken);
        if time_ms == 8000 {
            machine.wait(ui, reason::WR_LPC_REPLY);
        }
    }
    assert_eq!(
        Bench::of(machine).report("longest-waits", "tid kind off_cpu_ms"),
        json!([[104, "UI stall", 1000], [204, "Stall", 9500]])
    );
}

#[test]
fn a_wake_up_just_before_the_last_switch_out_is_no_hang_and_state_9_is_one() {
    let (mut machine, [early, swapped, stale, waker]) = running(Format::default());
    machine.at(ms(5)).wake(waker, stale);
    machine.at(ms(10)).wake(waker, early);
    machine.after(us(5)).wait(early, reason::USER_REQUEST);
    machine.wait(swapped, reason::WR_PROCESS_IN_SWAP);
    machine.wait(stale, reason::USER_REQUEST);
    machine.at(ms(20));
    let bench = Bench::of(machine);
    assert_eq!(bench.report("hangs", "tid wait_reason"), json!([[204, "WrProcessInSwap"], [304, "UserRequest"]]));
    let last_states = bench.sql("SELECT state FROM thread_states WHERE is_open AND tid > 0 ORDER BY tid");
    assert_eq!(last_states, json!([["Ready"], ["Waiting"], ["Waiting"], ["Running"]]));
}

#[test]
fn a_repeated_freeze_outranks_a_parked_thread_and_a_shorter_wait_and_the_table_names_it() {
    let (mut machine, [frozen, parked, other, waker]) = running(Format::default());
    machine.at(ms(2)).wait(parked, reason::USER_REQUEST);
    machine.wait(other, reason::USER_REQUEST);
    machine.at(ms(602)).wake(waker, other);
    machine.run(2, other);
    for start_ms in [1000, 7000, 13_000, 19_000] {
        machine.at(ms(start_ms)).wait(frozen, reason::USER_REQUEST);
        machine.at(ms(start_ms + 5000)).wake(waker, frozen);
        machine.run(0, frozen);
    }
    let bench = Bench::of(machine);
    assert_eq!(bench.report("longest-waits", "tid kind"), json!([[104, "Stall"], [204, "Routine"], [304, "Stall"]]));
    let table = bench.ok("report wait-chain lake --by state").stdout;
    assert!(
        table.starts_with("trace.etl: the wait of p1.exe thread 104, 5000.000 ms from 1000.000 ms (Stall)\n"),
        "{table}"
    );
}

#[test]
fn the_sums_of_a_chain_of_thousands_of_links_count_every_link() {
    let mut machine = Machine::new(Format { buffer_size: 1 << 16, ..Format::default() });
    let (app, image) = (machine.process(100, "app.exe"), Image::user("app.exe", 0x40_0000));
    machine.image(app, &image);
    let [waiter, quick, slow] = [104, 108, 112].map(|tid| machine.thread(app, tid));
    machine.call(quick, &Stack::of(&[image.at(0xA)])).call(slow, &Stack::of(&[image.at(0xB)])).run(0, waiter);
    machine.at(us(1)).wait_for(waiter, reason::USER_REQUEST, quick);
    for _ in 0..1500 {
        machine.after(us(10)).wake(quick, slow);
        machine.after(us(1)).wait_for(quick, reason::USER_REQUEST, slow);
        machine.after(us(15)).sample(0);
        machine.after(us(15)).wake(slow, quick);
        machine.after(us(2)).wait_for(slow, reason::USER_REQUEST, quick);
    }
    machine.after(us(10)).wake(quick, waiter);
    machine.after(us(5)).run(0, waiter);
    let bench = Bench::of(machine);
    // Thread 112 is ready only while 108 still runs, so that time is not on the path.
    assert_eq!(
        bench.report("wait-chain --thread 104 --by thread,state", "tid state duration_ms segments"),
        json!([
            [112, "Running", 45, 1500],
            [108, "Running", 16.51, 1501],
            [108, "Ready", 3, 1500],
            [104, "Ready", 0.005, 1]
        ])
    );
    let segments = bench.report("wait-chain --thread 104", "start_ms tid state");
    assert_eq!(segments.as_array().unwrap().len(), 4502);
    assert_eq!(segments[4500], json!([64.501, 108, "Running"]));
    assert_eq!(bench.report("wait-chain --thread 104 --limit 1200", "start_ms tid state")[1199], segments[1199]);
}
