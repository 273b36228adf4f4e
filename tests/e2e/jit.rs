//! Names for code that a runtime compiled.

use serde_json::json;
use xparq_simulator::{Event, Format, Frame, Machine, Stack, Thread, ms};

use crate::harness::Bench;

const CLR: u128 = 0xe13c0d23_ccbc_4e12_931b_d9cc2eee27e4;
const CLR_RUNDOWN: u128 = 0xa669021c_c450_4609_a035_5af59af4df18;
const JSCRIPT: u128 = 0x57277741_3638_4a4b_bdba_0ac6e45da56c;
const CODE: u64 = 0x500_0000;

/// Each method is 0x100 bytes long, and of module 7.
fn method(machine: &mut Machine, thread: Thread, (provider, id): (u128, u16), address: u64, name: &str) {
    let payload = machine
        .fields()
        .u64(1)
        .u64(7)
        .u64(address)
        .u32(0x100)
        .u32(0)
        .u32(8)
        .wide_text("Shop.Cart")
        .wide_text(name)
        .wide_text("void ()");
    machine.after(ms(1)).event(thread, &Event::of(provider, id), payload);
}

fn sample(machine: &mut Machine, thread: Thread, addresses: &[u64]) {
    let stack = Stack::of(&addresses.iter().map(|&address| Frame::outside(address)).collect::<Vec<_>>());
    let cpu = machine.cpu_of(thread).unwrap();
    machine.after(ms(1)).call(thread, &stack).sample(cpu);
}

const STACKS: &str = "SELECT array_to_string(stack, ' ') FROM named_samples ORDER BY ts_ns";

#[test]
fn net_methods_are_named_by_process_and_time() {
    for wide in [true, false] {
        let mut machine = Machine::new(Format { wide, buffer_size: 1024, ..Format::default() });
        let (app, other) = (machine.process(100, "app.exe"), machine.process(200, "other.exe"));
        let (thread, stranger) = (machine.thread(app, 104), machine.thread(other, 204));
        machine.run(0, thread);
        machine.run(1, stranger);
        sample(&mut machine, thread, &[CODE + 8]);
        method(&mut machine, thread, (CLR, 143), CODE, "First");
        // The return address lies just past the end of the method that only the rundown names.
        sample(&mut machine, thread, &[CODE + 0x1100, CODE + 8]);
        sample(&mut machine, stranger, &[CODE + 8]);
        method(&mut machine, thread, (CLR, 144), CODE, "First");
        sample(&mut machine, thread, &[CODE + 8]);
        method(&mut machine, thread, (CLR, 143), CODE, "Second");
        sample(&mut machine, thread, &[CODE + 0x1100, CODE + 8]);
        method(&mut machine, thread, (CLR_RUNDOWN, 144), CODE, "Second");
        method(&mut machine, thread, (CLR_RUNDOWN, 144), CODE + 0x1000, "Older");
        let module = machine.fields().u64(7).zeros(16).wide_text(r"C:\Apps\Shop.DLL").wide_text("");
        machine.event(thread, &Event::of(CLR_RUNDOWN, 154), module);
        let bench = Bench::of(machine);
        let (unknown, older) = ("?!0x5000008", "shop.dll!Shop.Cart.Older");
        let expected = [
            unknown,
            &format!("{older} shop.dll!Shop.Cart.First"),
            unknown,
            unknown,
            &format!("{older} shop.dll!Shop.Cart.Second"),
        ];
        assert_eq!(bench.sql(STACKS), json!(expected.map(|stack| [stack])));
        bench.assert_chunks_change_nothing("frames stacks samples");
        bench.ok("symbolize lake --symbols .");
        assert_eq!(bench.sql(STACKS), json!(expected.map(|stack| [stack])));
    }
}

#[test]
fn a_script_function_takes_over_its_addresses_without_an_unload() {
    let mut machine = Machine::new(Format::default());
    let node = machine.process(100, "node.exe");
    let thread = machine.thread(node, 104);
    machine.run(0, thread);
    machine.event(
        thread,
        &Event::of(JSCRIPT, 41),
        machine.fields().u64(3).pointer(1).u32(0).wide_text("https://shop.test/App.js?v=2"),
    );
    for (address, name, line) in [(CODE, "render", 10), (CODE + 0x40, "", 20)] {
        let payload =
            machine.fields().pointers(&[1, address]).u64(0x100).zeros(8).u64(3).u32(line).u32(1).wide_text(name);
        machine.after(ms(1)).event(thread, &Event::of(JSCRIPT, 9), payload);
        sample(&mut machine, thread, &[CODE + 0x80]);
    }
    let frames =
        "SELECT f.module, f.function, source_file, line FROM samples JOIN frames f USING (frame_id) ORDER BY ts_ns";
    let url = "https://shop.test/App.js?v=2";
    assert_eq!(
        Bench::of(machine).sql(frames),
        json!([["app.js", "render", url, 10], ["app.js", "(anonymous)", url, 20]])
    );
}

#[test]
#[cfg_attr(not(has_traces), ignore = "needs XPARQ_TRACES")]
fn a_real_traces_method_has_the_name_and_place_of_its_baseline_line() {
    let real = crate::real::real_lake();
    // The baseline has System.AppDomain.SetupDomain at 0x7f95eb10090, 633 bytes long, in process 3676.
    let inside = format!(
        "SELECT DISTINCT module, function FROM frames JOIN processes USING (process_key) WHERE pid = 3676 AND address - {} BETWEEN 1 AND 632",
        0x7f9_5eb1_0090_u64
    );
    assert_eq!(real.sql("net.4.5.2.x64", &inside), json!([["mscorlib.dll", "System.AppDomain.SetupDomain"]]));
}
