//! The `virtualalloc` table, and `commits`, which follows each committed page until it is freed.

use std::collections::BTreeMap;
use std::ops::Range;

use xparq_etl::kernel::memory::{Allocation, COMMIT};
use xparq_etl::{Record, TraceClock};
use xparq_schema::{Table, VIRTUALALLOC};

use super::commits::CommitRow;
use super::decoder::{ColumnLookups, LinkedChunk, RowContext, RowInput, SurveyedRecord, TableDecoder};
use crate::dictionaries::Attribution;
use crate::ids::ProcessKey;
use crate::stacks::numbering::KnownStacks;
use crate::store::Columns;

const PAGE: u64 = 4096;

/// A range of pages that one call committed, and that are freed together or not at all.
#[derive(Clone)]
struct Commit {
    context: RowContext,
    pages: Range<u64>,
    free_ns: Option<i64>,
}

/// The ranges that are currently committed, by process and start address. No two overlap.
#[derive(Default)]
pub struct Committed(BTreeMap<(Option<ProcessKey>, u64), Commit>);

impl Committed {
    /// Returns the start addresses of the committed ranges that overlap `pages`, in ascending order.
    fn overlapping(&self, process: Option<ProcessKey>, pages: &Range<u64>) -> Vec<u64> {
        let downwards = self.0.range((process, 0)..(process, pages.end)).rev();
        let mut starts: Vec<u64> =
            downwards.take_while(|(_, commit)| commit.pages.end > pages.start).map(|(key, _)| key.1).collect();
        starts.reverse();
        starts
    }

    fn insert(&mut self, context: RowContext, pages: Range<u64>) {
        if !pages.is_empty() {
            self.0.insert((context.attribution.process, pages.start), Commit { context, pages, free_ns: None });
        }
    }

    /// Commits `pages`. A page that is already committed stays attributed to the call that committed it first.
    fn commit(&mut self, context: RowContext, pages: Range<u64>) {
        let mut next = pages.start;
        for start in self.overlapping(context.attribution.process, &pages) {
            self.insert(context, next..start);
            next = self.0[&(context.attribution.process, start)].pages.end;
        }
        self.insert(context, next..pages.end);
    }

    fn free(&mut self, freeing: RowContext, freed: Range<u64>, ended: &mut Vec<Commit>) {
        for start in self.overlapping(freeing.attribution.process, &freed) {
            let Some(Commit { context, pages, .. }) = self.0.remove(&(freeing.attribution.process, start)) else {
                continue;
            };
            self.insert(context, pages.start..freed.start);
            self.insert(context, freed.end..pages.end);
            ended.push(Commit {
                context,
                pages: pages.start.max(freed.start)..pages.end.min(freed.end),
                free_ns: Some(freeing.ts_ns),
            });
        }
    }
}

#[derive(Default)]
pub struct AllocationRows {
    calls: Vec<(RowContext, Allocation)>,
    commits: Vec<Commit>,
}

impl AllocationRows {
    pub fn take_commits(&mut self, stacks: &KnownStacks) -> Vec<CommitRow> {
        let row = |Commit { context, pages, free_ns }| {
            CommitRow::new(context.ts_ns, pages, free_ns, context.attribution, stacks.get(context.stack))
        };
        self.commits.drain(..).map(row).collect()
    }
}

impl TableDecoder for AllocationRows {
    const TABLE: &'static Table = &VIRTUALALLOC;
    type Payload<'a> = Allocation;
    type Carried = Committed;

    fn parse<'a>(record: &Record<'a>, _: &TraceClock) -> Option<Self::Payload<'a>> {
        Allocation::parse(record)
    }

    fn survey(allocation: &Allocation, record: &mut SurveyedRecord) {
        record.findings.observations.saw_process(allocation.pid, record.when.ts_ns);
    }

    fn add(&mut self, allocation: Allocation, RowInput { context, catalog, .. }: RowInput) {
        let attribution = Attribution::in_process(allocation.pid, context.attribution.thread, context.ts_ns, catalog);
        self.calls.push((RowContext { attribution, ..context }, allocation));
    }

    fn link(&mut self, committed: &mut Committed, chunk: &mut LinkedChunk) {
        for &(context, Allocation { is_free, base, size, flags, .. }) in
            self.calls.iter().filter(|call| call.1.size > 0)
        {
            let pages = base / PAGE * PAGE..base.saturating_add(size).saturating_add(PAGE - 1) / PAGE * PAGE;
            if is_free {
                committed.free(context, pages, &mut self.commits);
            } else if flags & COMMIT != 0 {
                committed.commit(context, pages);
            }
        }
        if chunk.is_last {
            let exit_ns =
                |commit: &Commit| chunk.catalog.processes.get(commit.context.attribution.process?).lifetime.end_ns;
            let left = std::mem::take(&mut committed.0).into_values();
            self.commits.extend(left.map(|commit| Commit { free_ns: exit_ns(&commit), ..commit }));
        }
        self.commits
            .iter()
            .filter_map(|commit| commit.context.stack)
            .for_each(|stack| _ = chunk.stacks.request_id(stack));
    }

    fn columns(&self, lookups: &ColumnLookups) -> Columns {
        Columns::of(&self.calls)
            .interned("operation", |(_, call)| Some(call.name()))
            .address("address", |(_, call)| Some(call.base))
            .int64("size_bytes", |(_, call)| call.size.try_into().ok())
            .int64("flags", |(_, call)| Some(call.flags.into()))
            .finish()
            .and(lookups.context_columns(&self.calls, |call| &call.0))
    }
}
