//! Stacks are joined from their halves, found in the cache, and named.

use serde_json::json;
use xparq_simulator::{Event, Fields, Format, Image, Machine, Stack, ms, reason, us};

use crate::harness::{DecodedTrace, has};
use crate::scripts::{APP, KERNEL, fill, in_many_chunks, running, sample};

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

    let trace = DecodedTrace::of(machine);
    let expected: Vec<_> = (1..=60).map(|step| [format!("app.exe!0x10;ntoskrnl.exe!{step:#x}")]).collect();
    assert_eq!(trace.rows("samples", "stack"), json!(expected));
    // The sampled instruction is the stack's leaf, and no return address.
    for sample in trace.table("samples") {
        let frame_id = sample.int("frame_id").unwrap();
        let stack = trace.table("stacks").iter().find(|stack| has("stack_id", sample.int("stack_id").unwrap())(stack));
        assert_eq!(stack.unwrap().get::<Vec<i64>>("frame_ids").unwrap().last(), Some(&frame_id));
        assert_eq!(trace.rows_where("frames", "is_return", has("frame_id", frame_id)), json!([[false]]));
    }
}

#[test]
fn a_kernel_half_gets_no_user_half_from_after_its_thread_left_the_kernel() {
    let (mut machine, _) = running(in_many_chunks());
    sample(machine.at(ms(10)), (100, 104), &[KERNEL + 1]);
    sample(fill(machine.at(ms(500))), (100, 104), &[APP + 2]);
    // Here the thread may be in one call throughout.
    sample(fill(&mut machine), (100, 104), &[KERNEL + 3]);
    sample(fill(&mut machine), (100, 104), &[KERNEL + 4, APP + 5]);
    let trace = DecodedTrace::of(machine);
    let stacks = json!([
        ["ntoskrnl.exe!0x1"],
        ["app.exe!0x2"],
        ["app.exe!0x5;ntoskrnl.exe!0x3"],
        ["app.exe!0x5;ntoskrnl.exe!0x4"]
    ]);
    assert_eq!(trace.rows_where("samples", "stack", has("tid", 104)), stacks);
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
    let stacks = DecodedTrace::of(machine).rows("samples", "stack");
    // A return address just past the method is that of its last call.
    assert_eq!(stacks, json!([["app.exe!Oven.Bake;app.exe!Oven.Bake"], ["app.exe!Oven.Bake;app.exe!0x1100"]]));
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
    let trace = DecodedTrace::of(machine);
    let stacks = [
        "app.exe!0x1;app.exe!0x2",
        "app.exe!0x1;app.exe!0x2",
        "app.exe!0x9;ntoskrnl.exe!0x3",
        "app.exe!0x9;ntoskrnl.exe!0x4",
        "ntoskrnl.exe!0x5",
        "app.exe!0x9",
    ];
    assert_eq!(
        trace.rows_where("events", "stack", |event| event.optional::<i64>("stack_id").unwrap().is_some()),
        json!(stacks.map(|stack| [stack]))
    );
}
