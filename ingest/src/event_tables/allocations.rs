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

/// A process and an address in it.
type Place = (Option<ProcessKey>, u64);

#[derive(Default)]
pub struct Committed {
    /// The ranges that are currently committed, by their start. No two overlap.
    commits: BTreeMap<Place, Commit>,
    /// The same pages with neighbours joined, as each start's end. An arena that is committed from its start again and
    /// again is one span here, however many commits it has.
    spans: BTreeMap<Place, u64>,
}

/// Returns the ranges in `map` that overlap `pages`, in ascending order.
fn overlapping<T>(
    map: &BTreeMap<Place, T>,
    end_of: fn(&T) -> u64,
    process: Option<ProcessKey>,
    pages: Range<u64>,
) -> Vec<Range<u64>> {
    let downwards = map.range((process, 0)..(process, pages.end)).rev().map(|(place, value)| place.1..end_of(value));
    let mut ranges: Vec<Range<u64>> = downwards.take_while(|range| range.end > pages.start).collect();
    ranges.reverse();
    ranges
}

impl Committed {
    fn insert(&mut self, context: RowContext, pages: Range<u64>) {
        if !pages.is_empty() {
            self.commits.insert((context.attribution.process, pages.start), Commit { context, pages, free_ns: None });
        }
    }

    /// Commits `pages`. A page that is already committed stays attributed to the call that committed it first.
    fn commit(&mut self, context: RowContext, pages: Range<u64>) {
        let process = context.attribution.process;
        let mut joined = pages.clone();
        let mut next = pages.start;
        let touching = pages.start.saturating_sub(1)..pages.end.saturating_add(1);
        for span in overlapping(&self.spans, |end| *end, process, touching) {
            self.insert(context, next..span.start);
            self.spans.remove(&(process, span.start));
            joined = joined.start.min(span.start)..joined.end.max(span.end);
            next = span.end;
        }
        self.insert(context, next..pages.end);
        self.spans.insert((process, joined.start), joined.end);
    }

    fn free(&mut self, freeing: RowContext, freed: Range<u64>, ended: &mut Vec<Commit>) {
        let process = freeing.attribution.process;
        for span in overlapping(&self.spans, |end| *end, process, freed.clone()) {
            self.spans.remove(&(process, span.start));
            let left_over = [span.start..freed.start, freed.end..span.end].into_iter().filter(|rest| !rest.is_empty());
            self.spans.extend(left_over.map(|rest| ((process, rest.start), rest.end)));
        }
        for range in overlapping(&self.commits, |commit| commit.pages.end, process, freed.clone()) {
            let Some(Commit { context, pages, .. }) = self.commits.remove(&(process, range.start)) else { continue };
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
            let left = std::mem::take(&mut committed.commits).into_values();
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
