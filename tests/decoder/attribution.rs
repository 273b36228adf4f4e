//! Events find their process, thread, file and code although Windows reuses every id.

use serde_json::json;
use xparq_simulator::{Format, Frame, Image, Machine, Operation, Stack, ms, us};

use crate::harness::{DecodedTrace, has};

#[test]
fn a_thread_that_no_record_describes_takes_its_pid_from_a_stack_or_has_none() {
    let mut machine = Machine::new(Format { start_rundown: false, closed: false, ..Format::default() });
    let app = machine.process(100, "app.exe");
    let (walked, unwalked) = (machine.thread(app, 104), machine.thread(app, 108));
    machine.at(ms(1)).call(walked, &Stack::of(&[Frame::outside(0x5000)])).run(0, walked);
    machine.run(1, unwalked);
    let who = DecodedTrace::of(machine).rows("cswitch", "tid pid process_name");
    assert_eq!(who, json!([[104, 100, null], [108, null, null]]));
}

#[test]
fn a_name_given_late_names_the_thread() {
    let mut machine = Machine::new(Format::default());
    let app = machine.process(100, "app.exe");
    let thread = machine.start_thread(app, 104);
    machine.at(ms(5)).name_thread(thread, "Zeichner \u{1F3A8}");
    assert_eq!(
        DecodedTrace::of(machine).rows_where("threads", "name", has("tid", 104)),
        json!([["Zeichner \u{1F3A8}"]])
    );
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
    let trace = DecodedTrace::of(machine);
    assert_eq!(trace.rows("diskio", "path process_name priority"), json!([[r"C:\first.txt", "app.exe", "Normal"]]));
    assert_eq!(
        trace.rows("hardfaults", "path tid duration_ns size_bytes"),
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
    let trace = DecodedTrace::of(machine);
    assert_eq!(trace.rows("samples", "stack"), json!([["old.dll!0x40"], ["?!0x10000040"], ["new.dll!0x40"]]));
    let images = trace.rows("images", "path load_ns unload_ns");
    assert_eq!(images, json!([[r"C:\Apps\Old.dll", null, ms(2)], [r"C:\Apps\new.dll", ms(4), null]]));
}

#[test]
fn weight_is_the_time_since_the_last_sample_but_a_gap_counts_one_interval() {
    let mut machine = Machine::new(Format { cpus: 1, ..Format::default() });
    machine.log(0, 0x0F49, 2, machine.fields().u32(0).u32(10_000).u32(10_000));
    [1000, 2100, 3000, 9000].into_iter().for_each(|at_us| machine.at(us(at_us)).sample(0));
    machine.after(us(1));
    machine.log(0, 0x0F48, 2, machine.fields().u32(0).u32(1_250).u32(10_000));
    [9125, 9900].into_iter().for_each(|at_us| machine.at(us(at_us)).sample(0));
    let weights = DecodedTrace::of(machine).rows("samples", "weight_ns");
    assert_eq!(weights, json!([1000, 1100, 900, 1000, 125, 125].map(|weight_us| [us(weight_us)])));
}
