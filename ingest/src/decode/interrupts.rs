//! The `dpcisr` table.

use xparq_etl::kernel::interrupt::{InterruptKind, InterruptRun};

use super::event::{ChunkEvent, LoadedChunk};
use crate::catalog::Catalog;
use crate::catalog::sampling::Sampling;
use crate::dictionaries::Dictionaries;
use crate::ids::{FrameRef, ThreadKey};
use crate::stacks::numbering::KnownFrames;
use crate::store::Columns;

struct InterruptRow {
    start_ns: i64,
    ts_ns: i64,
    exclusive_ns: i64,
    frame: FrameRef,
    interrupted: Option<ThreadKey>,
    cpu: u16,
    vector: u16,
    kind: InterruptKind,
    is_sampling: bool,
}

/// The start and end times of one CPU's finished interrupts that are not yet known to be nested in another. An
/// interrupt is logged when it ends, so the ones nested in it are at the end of this list.
#[derive(Clone, Default)]
pub struct Nesting(Vec<(i64, i64)>);

impl Nesting {
    /// Removes the interrupts that started at or after `start_ns`, and returns their total duration.
    #[inline(always)]
    fn take_since(&mut self, start_ns: i64) -> i64 {
        std::iter::from_fn(|| self.0.pop_if(|nested| nested.0 >= start_ns)).map(|(start, end)| end - start).sum()
    }

    fn forget_before(&mut self, start_ns: i64) {
        self.0.retain(|nested| nested.0 >= start_ns);
    }
}

#[derive(Default)]
pub struct InterruptRows {
    rows: Vec<InterruptRow>,
    /// This and `unfinished_since_ns` have one entry for each CPU.
    nesting: Vec<Nesting>,
    unfinished_since_ns: Vec<i64>,
    chunk_start_ns: i64,
    started_earlier: Vec<usize>,
}

impl InterruptRows {
    pub fn begin(&mut self, catalog: &Catalog, loaded: &LoadedChunk) {
        self.rows.clear();
        self.nesting.resize_with(catalog.cpu_count, Nesting::default);
        self.chunk_start_ns = loaded.window.start;
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        event: &ChunkEvent,
        interrupt: &InterruptRun,
        interrupted: Option<ThreadKey>,
        frame: FrameRef,
        sampling: &Sampling,
    ) {
        let &ChunkEvent { ts_ns, cpu, .. } = event;
        let &InterruptRun { start_ns, kind, vector, .. } = interrupt;
        let nesting = &mut self.nesting[usize::from(cpu)];
        let exclusive_ns = ts_ns - start_ns - nesting.take_since(start_ns);
        nesting.0.push((start_ns, ts_ns));
        if start_ns < self.chunk_start_ns {
            self.started_earlier.push(self.rows.len());
        }
        let is_sampling = kind == InterruptKind::Isr && sampling.is_sampling_routine(interrupt.routine);
        self.rows.push(InterruptRow {
            start_ns,
            ts_ns,
            exclusive_ns,
            frame,
            interrupted,
            cpu,
            vector,
            kind,
            is_sampling,
        });
    }

    /// Drops the interrupts that later chunks do not need: all but those nested in one that is still running.
    pub fn end(&mut self, loaded: &LoadedChunk) {
        self.unfinished_since_ns = vec![i64::MAX; self.nesting.len()];
        for &(cpu, start_ns) in &loaded.unfinished_interrupts {
            let since_ns = &mut self.unfinished_since_ns[usize::from(cpu)];
            *since_ns = start_ns.min(*since_ns);
        }
        for (nesting, &since_ns) in self.nesting.iter_mut().zip(&self.unfinished_since_ns) {
            nesting.forget_before(since_ns);
        }
    }

    pub fn link(&mut self, carried: &mut [Nesting]) {
        for index in self.started_earlier.drain(..) {
            let row = &mut self.rows[index];
            row.exclusive_ns -= carried[usize::from(row.cpu)].take_since(row.start_ns);
        }
        for ((carried, ours), &since_ns) in carried.iter_mut().zip(&mut self.nesting).zip(&self.unfinished_since_ns) {
            carried.forget_before(since_ns);
            carried.0.append(&mut ours.0);
        }
    }

    pub fn columns(&self, texts: &Dictionaries, frames: &KnownFrames) -> Columns {
        Columns::of(&self.rows)
            .int64("start_ns", |row| Some(row.start_ns))
            .int64("ts_ns", |row| Some(row.ts_ns))
            .int32("cpu", |row| Some(row.cpu.into()))
            .coded("kind", &texts.interrupt_kinds, |row| Some(row.kind as i32))
            .int64("duration_ns", |row| Some(row.ts_ns - row.start_ns))
            // The time is negative only if nested interrupts overlap each other, which means that the data is
            // wrong.
            .int64("exclusive_ns", |row| (row.exclusive_ns >= 0).then_some(row.exclusive_ns))
            .id("frame_id", |row| frames.get(Some(row.frame)))
            .flag("is_sampling", |row| Some(row.is_sampling))
            .int32("vector", |row| (row.kind == InterruptKind::Isr).then_some(row.vector.into()))
            .id("interrupted_thread_key", |row| row.interrupted)
            .finish()
    }
}
