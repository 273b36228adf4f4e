//! What a table's decoder implements, and what it is given at each step.

use foldhash::HashSet;
use xparq_etl::{Clock, Record};
use xparq_schema::Table;

use crate::catalog::Catalog;
use crate::dictionaries::{Attribution, Dictionaries};
use crate::findings::Findings;
use crate::findings::definitions::RecordTime;
use crate::ids::{FrameRef, StackRef};
use crate::stacks::numbering::{KnownFrames, KnownStacks};
use crate::store::Columns;

/// Makes one table's rows for one chunk of a trace. Each chunk starts with a default value.
pub trait TableDecoder: Default {
    /// The table's declaration, which says which records the decoder gets.
    const TABLE: &'static Table;

    /// What a record holds.
    type Payload<'a>;

    /// What a chunk leaves to later ones, such as operations that have not ended. Most tables need only `()`.
    type Carried: Default;

    /// Returns `None` for a record that cannot be read, which then goes to `events` as it is.
    fn parse<'a>(record: &Record<'a>, clock: &Clock) -> Option<Self::Payload<'a>>;

    /// For a record of a profiler's interrupt, whose header names no thread: the thread and address sampled.
    fn sampled(_record: &Record) -> Option<(u32, u64)> {
        None
    }

    /// Runs in the first pass. A payload that names a process or a thread of its own must say so here, so that
    /// those have a row even if no other record describes them.
    fn survey(_payload: &Self::Payload<'_>, _record: &mut SurveyedRecord) {}

    /// Runs in the second pass, in time order.
    fn add(&mut self, payload: Self::Payload<'_>, input: RowInput);

    /// Runs in the serial step, which the chunks take in order. It completes rows from what earlier chunks left.
    fn link(&mut self, _carried: &mut Self::Carried, _chunk: &mut LinkedChunk) {}

    /// Every declared column but `trace_id`.
    fn columns(&self, lookups: &ColumnLookups) -> Columns;
}

/// When a record was logged, where, by whom, and with what stack.
#[derive(Clone, Copy)]
pub struct RowContext {
    pub ts_ns: i64,
    pub cpu: u16,
    pub attribution: Attribution,
    pub stack: Option<StackRef>,
}

/// A record in the first pass.
pub struct SurveyedRecord<'a> {
    pub when: RecordTime,
    pub chunk: u32,
    /// The tid and pid that the record shows to exist. They start as those in its header.
    pub ids: Option<(u32, u32)>,
    pub findings: &'a mut Findings,
    /// Pairs of values that a decoder has already noted in this buffer, if it wants to skip repeats.
    pub noted_in_buffer: &'a mut HashSet<(u64, u64)>,
}

/// A record in the second pass.
pub struct RowInput<'a> {
    /// Its actor is the thread that logged the record.
    pub context: RowContext,
    pub catalog: &'a Catalog,
    /// Gives the frame of an instruction's address in that thread.
    pub frame_at: &'a mut dyn FnMut(u64) -> FrameRef,
}

/// A chunk in the serial step. A row that takes a frame or a stack from an earlier chunk must request its id.
pub struct LinkedChunk<'a> {
    pub number: usize,
    pub is_last: bool,
    pub catalog: &'a Catalog,
    pub findings: &'a Findings,
    pub frames: &'a mut KnownFrames,
    pub stacks: &'a mut KnownStacks,
}

/// What turns a row's references into the ids and texts that the lake stores.
pub struct ColumnLookups<'a> {
    pub texts: &'a Dictionaries,
    pub frames: &'a KnownFrames,
    pub stacks: &'a KnownStacks,
}

impl ColumnLookups<'_> {
    /// Builds `ts_ns`, `cpu`, `stack_id` and the columns that name a thread. A table takes those that it declares.
    pub fn context_columns<Row>(&self, rows: &[Row], context: impl Fn(&Row) -> &RowContext) -> Columns {
        Columns::of(rows)
            .int64("ts_ns", |row| Some(context(row).ts_ns))
            .int32("cpu", |row| Some(context(row).cpu.into()))
            .id("stack_id", |row| self.stacks.get(context(row).stack))
            .finish()
            .and(self.texts.attribution_columns(rows, |row| context(row).attribution))
    }
}
