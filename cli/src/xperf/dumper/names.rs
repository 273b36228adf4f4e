use std::collections::HashMap;

use anyhow::Result;

use super::kinds::wide;
use crate::output::{Sink, printable};
use crate::rows::{Row, stream};
use crate::xperf::session::Session;

/// What the events' ids stand for.
pub struct Names {
    pub threads: HashMap<i64, Row>,
    frames: HashMap<i64, Row>,
    stacks: HashMap<i64, Vec<i64>>,
    /// By process, 0 for the kernel, and module. `None` where a module was mapped at several places.
    bases: HashMap<(i64, String), Option<u64>>,
    /// By CPU: when the current run ends, and its length.
    pub run_ending: HashMap<i64, (i64, String)>,
}

impl Names {
    pub fn new(session: &Session) -> Result<Self> {
        let by_key = |sql| -> Result<HashMap<i64, Row>> {
            Ok(session.query(sql)?.into_iter().map(|row| (row.int("key"), row)).collect())
        };
        let stack =
            |row: Row| (row.int("stack_id"), row.text("ids").split(' ').filter_map(|id| id.parse().ok()).collect());
        let bases = "SELECT CASE pid WHEN 0 THEN 0 ELSE process_key END AS space, name, CASE WHEN min(base) = max(base) THEN min(base) END AS base FROM images GROUP BY 1, 2";
        Ok(Self {
            threads: by_key(
                "SELECT n.*, thread_key AS key, start_frame_id FROM thread_names n JOIN threads USING (thread_key)",
            )?,
            frames: by_key("SELECT frame_id AS key, module, function, rva, address FROM frames")?,
            stacks: stream(session.lake, "SELECT stack_id, array_to_string(frame_ids, ' ') AS ids FROM stacks")?
                .map(|row| row.map(stack))
                .collect::<Result<_>>()?,
            bases: session
                .query(bases)?
                .iter()
                .map(|row| ((row.int("space"), row.text("name").to_owned()), row.text("base").parse().ok()))
                .collect(),
            run_ending: HashMap::new(),
        })
    }

    pub fn process(&self, row: &Row, thread_column: &str) -> String {
        self.threads.get(&row.int(thread_column)).map_or_else(|| format!("{:>16} (  -1)", "\"Unknown\""), Row::process)
    }

    /// A frame's address in that thread's process, and its name.
    pub fn frame(&self, frame_id: i64, thread_key: i64) -> (String, String) {
        let Some(frame) = self.frames.get(&frame_id) else { return (String::new(), "\"Unknown\"".to_owned()) };
        let process = self.threads.get(&thread_key).map_or(0, |thread| thread.int("process_key"));
        let base = [process, 0]
            .iter()
            .find_map(|&space| self.bases.get(&(space, frame.text("module").to_owned())))
            .copied()
            .flatten();
        let address = base.map(|base| base.wrapping_add(frame.address("rva"))).or(frame.text("address").parse().ok());
        let address = address.map(|address| format!("0x{address:016x}"));
        let unresolved = || address.clone().unwrap_or_else(|| format!("+{:#x}", frame.address("rva")));
        let name = format!("{}!{}", frame.name("module"), frame.get("function").map_or_else(unresolved, printable));
        (address.unwrap_or_default(), name)
    }

    pub fn write_stack(&self, row: &Row, on_one_line: bool, out: &mut Sink) -> Result<()> {
        let Some(frames) = self.stacks.get(&row.int("stack_id")) else { return Ok(()) };
        let start = format!("{:>23}, {:>10}, {}", "Stack", row.us("ts_ns"), wide(row, "stack_tid"));
        let leaf_first = frames.iter().rev().map(|&frame| self.frame(frame, row.int("stack_thread")));
        if on_one_line {
            return Ok(writeln!(
                out,
                "{start}, {}",
                leaf_first.map(|(address, name)| format!("{address}, {name}")).collect::<Vec<_>>().join(", ")
            )?);
        }
        Ok((1..)
            .zip(leaf_first)
            .try_for_each(|(number, (address, name))| writeln!(out, "{start}, {number:>3}, {address}, {name}"))?)
    }
}
