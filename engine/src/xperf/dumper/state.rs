//! Holds what the dumper must remember between lines: the threads, frames and stacks that events refer to by id, and
//! each CPU's current run.

use std::collections::HashMap;

use xparq_lake::Row;

use crate::error::Result;
use crate::lake::Lake;
use crate::printable::printable;
use crate::xperf::fields::{UNKNOWN, XperfFields};

/// The process key under which `DumperState::bases` keeps the kernel's modules.
const KERNEL_KEY: i64 = 0;

struct KnownThread {
    process: String,
    process_key: Option<i64>,
    start_frame_id: Option<i64>,
}

struct KnownFrame {
    module: Option<String>,
    function: Option<String>,
    rva: Option<u64>,
    address: Option<u64>,
}

#[derive(Default)]
pub struct DumperState {
    threads: HashMap<i64, KnownThread>,
    frames: HashMap<i64, KnownFrame>,
    /// Each stack's frames, root first.
    stacks: HashMap<i64, Vec<i64>>,
    /// The base address of each module, by process key and module name. It is `None` for a module that was mapped at
    /// several addresses.
    bases: HashMap<i64, HashMap<String, Option<u64>>>,
    /// The start and the length of each CPU's current run.
    runs: HashMap<i64, (i64, Option<i64>)>,
}

impl DumperState {
    pub fn read(lake: &Lake) -> Result<Self> {
        let mut state = Self::default();
        for row in lake.stream("SELECT n.*, start_frame_id FROM thread_names n JOIN threads USING (thread_key)")? {
            let row = row?;
            let thread = KnownThread {
                process: row.process()?,
                process_key: row.get("process_key")?,
                start_frame_id: row.get("start_frame_id")?,
            };
            state.threads.insert(row.int("thread_key")?, thread);
        }
        for row in lake.stream("SELECT frame_id, module, function, rva, address FROM frames")? {
            let row = row?;
            let frame = KnownFrame {
                module: row.get("module")?,
                function: row.get("function")?,
                rva: row.bits("rva")?,
                address: row.bits("address")?,
            };
            state.frames.insert(row.int("frame_id")?, frame);
        }
        for row in lake.stream("SELECT stack_id, frame_ids FROM stacks")? {
            let row = row?;
            state.stacks.insert(row.int("stack_id")?, row.get("frame_ids")?);
        }
        let bases = format!(
            "SELECT * FROM (
               SELECT CASE pid WHEN 0 THEN {KERNEL_KEY} ELSE process_key END AS owner, name, CASE WHEN min(base) = max(base) THEN min(base) END AS base
               FROM images GROUP BY 1, 2
             ) WHERE owner IS NOT NULL AND name IS NOT NULL"
        );
        for row in lake.collect(&bases)? {
            state.bases.entry(row.int("owner")?).or_default().insert(row.get("name")?, row.get("base")?);
        }
        Ok(state)
    }

    fn thread(&self, key: Option<i64>) -> Option<&KnownThread> {
        self.threads.get(&key?)
    }

    /// Formats the process of the thread whose key is in `key_column`.
    pub fn process(&self, row: &Row, key_column: &str) -> Result<String> {
        Ok(self
            .thread(row.get(key_column)?)
            .map_or_else(|| format!("{UNKNOWN:>16} (  -1)"), |thread| thread.process.clone()))
    }

    /// Returns a frame's address in the thread's process, and the frame's name. An unknown address is empty.
    pub fn frame(&self, frame_id: Option<i64>, thread_key: Option<i64>) -> (String, String) {
        let Some(frame) = frame_id.and_then(|id| self.frames.get(&id)) else {
            return (String::new(), UNKNOWN.to_owned());
        };
        let owners = [self.thread(thread_key).and_then(|thread| thread.process_key), Some(KERNEL_KEY)];
        let base = owners
            .into_iter()
            .find_map(|owner| self.bases.get(&owner?)?.get(frame.module.as_ref()?))
            .copied()
            .flatten();
        let address = base.zip(frame.rva).map(|(base, rva)| base.wrapping_add(rva)).or(frame.address);
        let address = address.map(|address| format!("0x{address:016x}"));
        let unresolved =
            || address.clone().or(frame.rva.map(|rva| format!("+{rva:#x}"))).unwrap_or_else(|| UNKNOWN.to_owned());
        let module = frame.module.as_deref().map_or_else(|| UNKNOWN.to_owned(), printable);
        let name = format!("{module}!{}", frame.function.as_deref().map_or_else(unresolved, printable));
        (address.unwrap_or_default(), name)
    }

    pub fn start_function(&self, thread_key: Option<i64>) -> String {
        self.frame(self.thread(thread_key).and_then(|thread| thread.start_frame_id), thread_key).1
    }

    /// Returns the ids of a stack's frames, root first, or `None` if the id is `None` or unknown.
    pub fn stack(&self, stack_id: Option<i64>) -> Option<&[i64]> {
        self.stacks.get(&stack_id?).map(Vec::as_slice)
    }

    /// Records that a thread starts to run on `cpu`, and returns the length of that CPU's previous run. Returns `None`
    /// unless the previous run is known to end exactly at `start_ns`.
    pub fn start_run(&mut self, cpu: i64, start_ns: i64, length_ns: Option<i64>) -> Option<i64> {
        let (old_start_ns, old_length_ns) = self.runs.insert(cpu, (start_ns, length_ns))?;
        old_length_ns.filter(|old_length_ns| old_start_ns + old_length_ns == start_ns)
    }
}
