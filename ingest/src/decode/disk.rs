//! The `diskio` table.

use foldhash::HashMap;
use xparq_etl::kernel::disk::{DiskIo, DiskOperation};

use super::event::{Body, ChunkEvent, LoadedChunk};
use crate::catalog::Catalog;
use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::dictionaries::Dictionaries;
use crate::ids::{Id, PathId, StackId, StackRef, ThreadKey};
use crate::stacks::numbering::KnownStacks;
use crate::store::{Columns, to_i32};

struct DiskRow {
    ts_ns: i64,
    order: u64,
    io: DiskIo,
    thread: Option<ThreadKey>,
    path: Option<PathId>,
    stack: Option<StackId>,
    service_ns: i64,
    queue_depth: Option<i32>,
}

struct InitRecord {
    rows_before: usize,
    irp: u64,
    thread: Option<ThreadKey>,
    stack: Option<StackRef>,
}

#[derive(Default)]
pub struct CarriedDisks {
    last_completion_ns: HashMap<u32, i64>,
    /// The issuing thread and stack of each I/O in flight, by IRP.
    inits: HashMap<u64, (Option<ThreadKey>, Option<StackId>)>,
    /// The queue depth of each I/O in flight, by the order of its completion record.
    queue_depths: HashMap<u64, i32>,
}

#[derive(Default)]
pub struct DiskRows {
    rows: Vec<DiskRow>,
    inits: Vec<InitRecord>,
    depths_of_unfinished: Vec<(u64, i32)>,
}

impl DiskRows {
    pub fn begin(&mut self) {
        self.rows.clear();
    }

    pub fn add_init(&mut self, irp: u64, thread: Option<ThreadKey>, stack: Option<StackRef>) {
        self.inits.push(InitRecord { rows_before: self.rows.len(), irp, thread, stack });
    }

    pub fn add(&mut self, event: &ChunkEvent, io: &DiskIo, catalog: &Catalog, diagnostics: &mut DiagnosticCounts) {
        let ts_ns = event.ts_ns;
        let start_ns = event.ts_ns - io.io_ns;
        let has_file = io.operation != DiskOperation::Flush;
        let path = if has_file { catalog.files.path_during(io.file_key, start_ns, ts_ns) } else { None };
        diagnostics.add(DiagnosticKind::UnnamedFile, (has_file && path.is_none()).into());
        let thread = catalog.threads.owner(io.issuing_tid, start_ns, event.cpu);
        self.rows.push(DiskRow {
            ts_ns,
            order: event.order,
            io: *io,
            thread,
            path,
            stack: None,
            service_ns: io.io_ns,
            queue_depth: None,
        });
    }

    /// Finds the queue depth of each I/O issued in this chunk, even if it completes in a later one. Only this chunk
    /// knows all the I/Os that were in flight at that time.
    pub fn end(&mut self, loaded: &LoadedChunk) {
        let unfinished = loaded.unfinished_ios.iter().filter_map(|event| match event.body {
            Body::DiskIo(index) => Some((event, &loaded.disk_ios[index as usize])),
            _ => None,
        });
        let all = self
            .rows
            .iter()
            .map(|row| (row.ts_ns, &row.io))
            .chain(unfinished.clone().map(|(event, io)| (event.ts_ns, io)));
        let (mut starts, mut ends): (Vec<_>, Vec<_>) = all
            .filter(|(_, io)| io.io_ns > 0)
            .map(|(ts_ns, io)| ((io.disk, ts_ns - io.io_ns), (io.disk, ts_ns)))
            .unzip();
        starts.sort_unstable();
        ends.sort_unstable();
        let depth = |ts_ns: i64, io: &DiskIo| {
            let issue = (io.disk, ts_ns - io.io_ns);
            let in_flight = starts.partition_point(|start| *start < issue) - ends.partition_point(|end| *end <= issue);
            loaded.window.contains(&issue.1).then_some(in_flight as i32)
        };
        for row in &mut self.rows {
            row.queue_depth = depth(row.ts_ns, &row.io);
        }
        self.depths_of_unfinished
            .extend(unfinished.filter_map(|(event, io)| Some((event.order, depth(event.ts_ns, io)?))));
    }

    pub fn link(&mut self, carried: &mut CarriedDisks, stacks: &KnownStacks) {
        let mut inits = self.inits.drain(..).peekable();
        for index in 0..=self.rows.len() {
            while let Some(init) = inits.next_if(|init| init.rows_before == index) {
                carried.inits.insert(init.irp, (init.thread, stacks.get(init.stack)));
            }
            let Some(row) = self.rows.get_mut(index) else { break };
            if let Some((thread, stack)) = carried.inits.remove(&row.io.irp) {
                (row.thread, row.stack) = (row.thread.or(thread), stack);
            }
            if let Some(previous_ns) = carried.last_completion_ns.insert(row.io.disk, row.ts_ns) {
                row.service_ns = row.service_ns.min(row.ts_ns - previous_ns);
            }
            row.queue_depth = row.queue_depth.or_else(|| carried.queue_depths.remove(&row.order));
        }
        carried.queue_depths.extend(self.depths_of_unfinished.drain(..));
    }

    pub fn columns(&self, texts: &Dictionaries) -> Columns {
        Columns::of(&self.rows)
            .int64("start_ns", |row| Some(row.ts_ns - row.io.io_ns))
            .int64("ts_ns", |row| Some(row.ts_ns))
            .coded("operation", &texts.disk_operations, |row| Some(row.io.operation as i32))
            .int32("disk", |row| to_i32(row.io.disk))
            .int64("offset_bytes", |row| {
                row.io.offset.try_into().ok().filter(|_| row.io.operation != DiskOperation::Flush)
            })
            .int64("size_bytes", |row| Some(row.io.size.into()))
            .int64("io_ns", |row| Some(row.io.io_ns))
            .int64("service_ns", |row| Some(row.service_ns))
            .int32("queue_depth", |row| row.queue_depth)
            .coded("priority", &texts.disk_priorities, |row| Some(row.io.priority()? as i32))
            .coded("path", &texts.paths, |row| Some(row.path?.index() as i32))
            .id("stack_id", |row| row.stack)
            .int64("irp_flags", |row| Some(row.io.irp_flags.into()))
            .finish()
            .and(texts.thread_columns(&self.rows, |row| row.thread))
    }
}
