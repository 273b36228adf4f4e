//! Operations on files and on memory, whose records lie in different chunks.

use serde_json::json;
use xparq_ingest::Options;
use xparq_lake::Row;
use xparq_simulator::{Fields, Machine, ms};

use crate::harness::DecodedTrace;
use crate::scripts::{fill, in_many_chunks, running};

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
    let trace = DecodedTrace::of(machine);
    let rows = json!([
        ["Delete", ms(2), r"C:\a", r"C:\a"],
        ["Rename", ms(2), null, r"C:\a"],
        ["Delete", ms(2), r"C:\a", r"C:\a"],
        ["Delete", ms(2), null, null],
        ["DeletePath", ms(2), r"C:\a", r"C:\a"],
        ["Delete", null, null, null],
        ["RenamePath", ms(2) - 7100, null, r"C:\a"],
    ]);
    assert_eq!(trace.rows("fileio", "operation duration_ns path argument"), rows);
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
    let mut options = Options::default();
    options.tables = vec!["diskio".to_owned()];
    assert_eq!(DecodedTrace::with(&machine.finish().0, &options).rows("diskio", "path"), paths);
}

#[test]
fn commits_are_in_time_order_whenever_they_are_freed() {
    let (mut machine, _) = running(in_many_chunks());
    let mut log = |hook, page: u64, flags| {
        fill(&mut machine).log(0, hook, 2, Fields::new(true).pointers(&[page << 12, 4096]).u32(100).u32(flags))
    };
    (0..300).for_each(|page| log(0x0262, page, 0x1000));
    (0..300).rev().step_by(2).for_each(|page| log(0x0263, page, 0x8000));
    let trace = DecodedTrace::of(machine);
    let page =
        |row: &Row| (row.get::<u64>("address").unwrap() >> 12, row.optional::<i64>("free_ns").unwrap().is_none());
    let pages: Vec<_> = trace.table("commits").iter().map(page).collect();
    assert_eq!(pages, (0..300).map(|page| (page, page % 2 == 0)).collect::<Vec<_>>());
}

#[test]
fn an_arena_that_is_committed_from_its_start_each_time_counts_each_page_once() {
    let (mut machine, _) = running(in_many_chunks());
    let mut log = |hook, first: u64, pages: u64, flags| {
        let payload = Fields::new(true).pointers(&[first << 12, pages << 12]).u32(100).u32(flags);
        machine.after(ms(1)).log(0, hook, 2, payload);
    };
    (1..=200).for_each(|pages| log(0x0262, 1000, pages, 0x1000));
    log(0x0263, 1050, 10, 0x4000);
    log(0x0262, 1000, 201, 0x1000);
    let trace = DecodedTrace::of(machine);
    let pages = |row: &Row| {
        let is_freed = row.optional::<i64>("free_ns").unwrap().is_some();
        (row.get::<u64>("address").unwrap() >> 12, row.int("size_bytes").unwrap() >> 12, is_freed)
    };
    let one_by_one = (1000..1200).map(|page| (page, 1, (1050..1060).contains(&page)));
    let expected: Vec<_> = one_by_one.chain([(1050, 10, false), (1200, 1, false)]).collect();
    assert_eq!(trace.table("commits").iter().map(pages).collect::<Vec<_>>(), expected);
}
