//! The `hardfaults` table.

use xparq_etl::kernel::fault::HardFault;

use crate::catalog::files::FileNames;
use crate::dictionaries::Dictionaries;
use crate::ids::{Id, PathId, StackRef, ThreadKey};
use crate::stacks::numbering::KnownStacks;
use crate::store::Columns;

pub struct FaultRow {
    ts_ns: i64,
    fault: HardFault,
    thread: Option<ThreadKey>,
    stack: Option<StackRef>,
    pub path: Option<PathId>,
}

impl FaultRow {
    pub fn new(
        ts_ns: i64,
        fault: HardFault,
        thread: Option<ThreadKey>,
        stack: Option<StackRef>,
        files: &FileNames,
    ) -> Self {
        Self { ts_ns, fault, thread, stack, path: files.path_during(fault.file_key, fault.start_ns, ts_ns) }
    }
}

pub fn columns(rows: &[FaultRow], texts: &Dictionaries, stacks: &KnownStacks) -> Columns {
    Columns::of(rows)
        .int64("start_ns", |row| Some(row.fault.start_ns))
        .int64("ts_ns", |row| Some(row.ts_ns))
        .int64("duration_ns", |row| Some(row.ts_ns - row.fault.start_ns))
        .int64("size_bytes", |row| Some(row.fault.size.into()))
        .coded("path", &texts.paths, |row| Some(row.path?.index() as i32))
        .id("stack_id", |row| stacks.get(row.stack))
        .int64("offset_bytes", |row| row.fault.offset.try_into().ok())
        .address("address", |row| Some(row.fault.address))
        .finish()
        .and(texts.thread_columns(rows, |row| row.thread))
}
