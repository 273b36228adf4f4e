//! The `virtualalloc` table, and `commits`, which follows each committed page until it is freed.

use std::collections::BTreeMap;
use std::ops::Range;

use xparq_etl::kernel::memory::{Allocation, COMMIT};

use super::commits::CommitRow;
use super::{Naming, Occasion};
use crate::catalog::Catalog;
use crate::decode::rows::KnownStacks;
use crate::ids::ProcessKey;
use crate::store::Columns;

const PAGE: u64 = 4096;

/// Pages that one call committed and that share their fate.
#[derive(Clone)]
struct Commit {
    occasion: Occasion,
    pages: Range<u64>,
    free_ns: Option<i64>,
}

/// By process and first address. No two overlap.
#[derive(Default)]
pub struct Committed(BTreeMap<(Option<ProcessKey>, u64), Commit>);

impl Committed {
    /// The first addresses of those that have any of `pages`, in order.
    fn overlapping(&self, process: Option<ProcessKey>, pages: &Range<u64>) -> Vec<u64> {
        let downwards = self.0.range((process, 0)..(process, pages.end)).rev();
        let mut starts: Vec<u64> =
            downwards.take_while(|(_, commit)| commit.pages.end > pages.start).map(|(key, _)| key.1).collect();
        starts.reverse();
        starts
    }

    fn insert(&mut self, occasion: Occasion, pages: Range<u64>) {
        if !pages.is_empty() {
            self.0.insert((occasion.actor.process, pages.start), Commit { occasion, pages, free_ns: None });
        }
    }

    /// A page that is committed already stays with the call that committed it first.
    fn commit(&mut self, occasion: Occasion, pages: Range<u64>) {
        let mut next = pages.start;
        for start in self.overlapping(occasion.actor.process, &pages) {
            self.insert(occasion, next..start);
            next = self.0[&(occasion.actor.process, start)].pages.end;
        }
        self.insert(occasion, next..pages.end);
    }

    fn free(&mut self, freeing: Occasion, freed: Range<u64>, ended: &mut Vec<Commit>) {
        for start in self.overlapping(freeing.actor.process, &freed) {
            let Some(Commit { occasion, pages, .. }) = self.0.remove(&(freeing.actor.process, start)) else { continue };
            self.insert(occasion, pages.start..freed.start);
            self.insert(occasion, freed.end..pages.end);
            ended.push(Commit {
                occasion,
                pages: pages.start.max(freed.start)..pages.end.min(freed.end),
                free_ns: Some(freeing.ts_ns),
            });
        }
    }
}

#[derive(Default)]
pub struct AllocationRows {
    calls: Vec<(Occasion, Allocation)>,
    commits: Vec<Commit>,
}

impl AllocationRows {
    pub fn add(&mut self, occasion: Occasion, allocation: Allocation) {
        self.calls.push((occasion, allocation));
    }

    pub fn exchange(&mut self, committed: &mut Committed, is_last: bool, catalog: &Catalog, stacks: &mut KnownStacks) {
        for &(occasion, Allocation { is_free, base, size, flags, .. }) in
            self.calls.iter().filter(|call| call.1.size > 0)
        {
            let pages = base / PAGE * PAGE..base.saturating_add(size).saturating_add(PAGE - 1) / PAGE * PAGE;
            if is_free {
                committed.free(occasion, pages, &mut self.commits);
            } else if flags & COMMIT != 0 {
                committed.commit(occasion, pages);
            }
        }
        if is_last {
            let exit_ns = |commit: &Commit| catalog.processes.get(commit.occasion.actor.process?).lifetime.end_ns;
            let left = std::mem::take(&mut committed.0).into_values();
            self.commits.extend(left.map(|commit| Commit { free_ns: exit_ns(&commit), ..commit }));
        }
        self.commits.iter().filter_map(|commit| commit.occasion.stack).for_each(|stack| _ = stacks.want(stack));
    }

    pub fn columns(&self, naming: &Naming) -> Columns {
        Columns::of(&self.calls)
            .interned("operation", |(_, call)| Some(call.name()))
            .address("address", |(_, call)| Some(call.base))
            .int64("size_bytes", |(_, call)| call.size.try_into().ok())
            .int64("flags", |(_, call)| Some(call.flags.into()))
            .finish()
            .and(naming.occasion_columns(&self.calls, |call| &call.0))
    }

    pub fn take_commits(&mut self, stacks: &KnownStacks) -> Vec<CommitRow> {
        let row = |Commit { occasion, pages, free_ns }| {
            CommitRow::new(occasion.ts_ns, pages, free_ns, occasion.actor, stacks.get(occasion.stack))
        };
        self.commits.drain(..).map(row).collect()
    }
}
