//! Reports that list single things, on the traces in `reports.rs`.

use serde_json::json;
use xparq_simulator::{Format, Machine};

use crate::harness::Bench;
use crate::reports::{disk_bench, interrupts_bench, story_bench};

#[test]
fn disk_detail_and_hard_faults() {
    let bench = disk_bench();
    let rows = json!([
        ["Read", 10, 30, 20, 0x1000, null, 0],
        ["Write", 20, 50, 20, 0x9000, 0x7000, 1],
        ["Flush", 60, 70, 10, null, null, 0]
    ]);
    assert_eq!(
        bench.report("disk-detail", "operation start_ms end_ms service_ms offset_bytes seek_bytes queue_depth"),
        rows
    );
    assert_eq!(bench.report("disk-detail --process writer --range 40ms 55ms", "seek_bytes"), json!([[0x7000]]));
    let columns = "process_name path count bytes total_ms mean_ms";
    assert_eq!(bench.report("hardfaults", columns), json!([["reader.exe", r"C:\in.dat", 1, 8192, 5, 5]]));
    assert_eq!(bench.report("hardfaults --range 0 82ms", "count bytes total_ms"), json!([[0, 0, 2]]));
}

#[test]
fn interrupt_histogram_and_the_longest() {
    let bench = interrupts_bench();
    let rows = json!([["DPC", 64, 128, 1], ["DPC", 256, 512, 1], ["ISR", 64, 128, 1]]);
    assert_eq!(bench.report("dpcisr-histogram", "kind over_us up_to_us count"), rows);
    let longest = json!([[0.1, 0.4, "DPC", "net.sys", "game.exe", 104], [0.2, 0.1, "ISR", "usb.sys", "game.exe", 104]]);
    assert_eq!(bench.report("dpcisr-longest --limit 2", "start_ms duration_ms kind module process_name tid"), longest);
}

#[test]
fn threads_images_and_marks() {
    let bench = story_bench();
    assert_eq!(
        bench.report("threads --process *.exe", "tid start_ms end_ms lifetime_ms"),
        json!([[104, null, null, 100], [108, null, null, 100], [204, 10, 60, 50]])
    );
    let images =
        json!([["editor.exe", 0x40_0000, null], ["math.dll", 0x1000_0000, null], ["server.exe", 0x40_0000, 10]]);
    assert_eq!(bench.report("images", "module base load_ms"), images);
    assert_eq!(bench.report("images --range 0 5ms --process 200", "module"), json!([]));
    assert_eq!(
        bench.report("marks", "time_ms since_previous_ms label"),
        json!([[30, null, "Ask"], [50, 20, "Answer"]])
    );
}

#[test]
fn processes_are_drawn_as_a_tree() {
    let table = story_bench().ok("report processes lake").stdout;
    let names: Vec<&str> = table.lines().skip(3).map(|line| line[..16].trim_end()).collect();
    assert_eq!(names, ["Idle", "`- editor.exe", "   `- server.exe"]);
}

pub fn configured_machine() -> Machine {
    let mut machine = Machine::new(Format::default());
    let sizes = machine.fields().u32(3000).u32(2).u32(8192).u32(4096).u32(65_536);
    machine.log(0, 0x0B0A, 2, sizes.wide_text("LAB-7").zeros(2 * (256 + 134 - 6) + 8));
    machine.log(
        0,
        0x0B0F,
        3,
        machine
            .fields()
            .u32(640)
            .u32(4)
            .u32(9)
            .wide_text("Spooler")
            .wide_text("Print Spooler")
            .wide_text("spoolsv.exe"),
    );
    machine
}

#[test]
fn sysconfig() {
    let bench = Bench::of(configured_machine());
    let service = json!([
        ["display_name", "Print Spooler"],
        ["pid", "640"],
        ["process_name", "spoolsv.exe"],
        ["state", "Running"],
        ["tag", "9"]
    ]);
    assert_eq!(bench.report("sysconfig --section Service", "key value"), service);
    assert_eq!(
        bench.report("sysconfig --limit 2", "section key value")[1],
        json!(["machine", "computer_name", "LAB-7"])
    );
}
