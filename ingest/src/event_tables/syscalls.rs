//! The `syscalls` table. An exit record is paired with its thread's latest unpaired enter record, on any CPU.

use foldhash::HashMap;
use xparq_etl::{Record, TraceClock, hooks};
use xparq_schema::{SYSCALLS, Table};

use super::decoder::{ColumnLookups, LinkedChunk, RowContext, RowInput, TableDecoder};
use crate::ids::{FrameRef, ThreadKey};
use crate::store::Columns;

pub enum SyscallRecord {
    Enter { routine: u64 },
    Exit { status: u32 },
}

type Enter = (RowContext, FrameRef);

struct SyscallRow {
    /// The context of the enter record, or of the exit record if no enter was found.
    context: RowContext,
    routine: Option<FrameRef>,
    exit: Option<(i64, u32)>,
}

impl SyscallRow {
    fn unfinished((context, routine): Enter) -> Self {
        Self { context, routine: Some(routine), exit: None }
    }

    fn begun_by(&mut self, (context, routine): Enter) {
        (self.context, self.routine) = (context, Some(routine));
    }
}

/// Each thread's calls that have not returned. They nest when the kernel calls back into user mode.
#[derive(Default)]
pub struct OpenCalls(HashMap<ThreadKey, Vec<Enter>>);

#[derive(Default)]
pub struct SyscallRows {
    rows: Vec<SyscallRow>,
    open: OpenCalls,
    entered_earlier: Vec<usize>,
}

impl SyscallRows {
    fn enter(&mut self, context: RowContext, routine: FrameRef) {
        match context.attribution.thread {
            Some(thread) => self.open.0.entry(thread).or_default().push((context, routine)),
            None => self.rows.push(SyscallRow::unfinished((context, routine))),
        }
    }

    fn exit(&mut self, context: RowContext, status: u32) {
        let mut row = SyscallRow { context, routine: None, exit: Some((context.ts_ns, status)) };
        match self.open.take(&context) {
            Some(enter) => row.begun_by(enter),
            None => self.entered_earlier.push(self.rows.len()),
        }
        self.rows.push(row);
    }
}

impl TableDecoder for SyscallRows {
    const TABLE: &'static Table = &SYSCALLS;
    type Payload<'a> = SyscallRecord;
    type Carried = OpenCalls;

    fn parse<'a>(record: &Record<'a>, _: &TraceClock) -> Option<Self::Payload<'a>> {
        Some(match record.hook {
            hooks::SYSCALL_ENTER => SyscallRecord::Enter { routine: record.payload().pointer()? },
            _ => SyscallRecord::Exit { status: record.payload().u32()? },
        })
    }

    fn add(&mut self, record: SyscallRecord, input: RowInput) {
        match record {
            SyscallRecord::Enter { routine } => self.enter(input.context, (input.frame_at)(routine)),
            SyscallRecord::Exit { status } => self.exit(input.context, status),
        }
    }

    fn link(&mut self, carried: &mut OpenCalls, chunk: &mut LinkedChunk) {
        let mut adopt = |enter: Enter| {
            chunk.frames.request_id(enter.1);
            enter.0.stack.into_iter().for_each(|stack| _ = chunk.stacks.request_id(stack));
            enter
        };
        for &index in &self.entered_earlier {
            let row = &mut self.rows[index];
            carried.take(&row.context).into_iter().for_each(|enter| row.begun_by(adopt(enter)));
        }
        for (thread, enters) in self.open.0.drain() {
            carried.0.entry(thread).or_default().extend(enters);
        }
        if chunk.is_last {
            let mut unfinished: Vec<Enter> = carried.0.drain().flat_map(|(_, enters)| enters).collect();
            unfinished.sort_by_key(|(context, _)| (context.ts_ns, context.attribution.thread));
            self.rows.extend(unfinished.into_iter().map(adopt).map(SyscallRow::unfinished));
        }
    }

    fn columns(&self, lookups: &ColumnLookups) -> Columns {
        let start_ns = |row: &SyscallRow| row.routine.map(|_| row.context.ts_ns);
        Columns::of(&self.rows)
            .int64("start_ns", start_ns)
            .int64("ts_ns", |row| Some(row.exit?.0))
            .int64("duration_ns", |row| Some(row.exit?.0 - start_ns(row)?))
            .id("frame_id", |row| lookups.frames.get(row.routine))
            .int64("status", |row| Some(row.exit?.1.into()))
            .finish()
            .and(lookups.context_columns(&self.rows, |row| &row.context))
    }
}

impl OpenCalls {
    fn take(&mut self, exit: &RowContext) -> Option<Enter> {
        self.0.get_mut(&exit.attribution.thread?)?.pop()
    }
}
