//! The `samples` table.

use xparq_etl::kernel::sample::Sample;

use super::event::ChunkEvent;
use crate::catalog::sampling::Sampling;
use crate::dictionaries::Dictionaries;
use crate::findings::edges::Neighbours;
use crate::ids::{FrameRef, StackRef, ThreadKey};
use crate::stacks::numbering::{KnownFrames, KnownStacks};
use crate::store::Columns;

struct SampleRow {
    ts_ns: i64,
    weight_ns: i64,
    thread: Option<ThreadKey>,
    frame: FrameRef,
    stack: Option<StackRef>,
    cpu: u16,
    in_dpc: bool,
    in_isr: bool,
}

#[derive(Default)]
pub struct SampleRows {
    rows: Vec<SampleRow>,
    /// The time of each CPU's previous sample.
    previous_ns: Vec<Option<i64>>,
}

impl SampleRows {
    pub fn begin(&mut self, neighbours: &[Neighbours]) {
        self.rows.clear();
        self.previous_ns = neighbours.iter().map(|cpu| cpu.previous_sample_ns).collect();
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        event: &ChunkEvent,
        sample: &Sample,
        thread: Option<ThreadKey>,
        frame: FrameRef,
        stack: Option<StackRef>,
        sampling: &Sampling,
    ) {
        let &ChunkEvent { ts_ns, cpu, .. } = event;
        let previous_ns = self.previous_ns[usize::from(cpu)].replace(ts_ns).filter(|_| event.has_exact_gap);
        let weight_ns = sampling.weight_ns(ts_ns, previous_ns, sample.count);
        self.rows.push(SampleRow {
            ts_ns,
            weight_ns,
            thread,
            frame,
            stack,
            cpu,
            in_dpc: sample.in_dpc(),
            in_isr: sample.in_isr(),
        });
    }

    pub fn weights(&self) -> impl Iterator<Item = (Option<ThreadKey>, i64)> {
        self.rows.iter().map(|row| (row.thread, row.weight_ns))
    }

    pub fn columns(&self, texts: &Dictionaries, frames: &KnownFrames, stacks: &KnownStacks) -> Columns {
        Columns::of(&self.rows)
            .int64("ts_ns", |row| Some(row.ts_ns))
            .int32("cpu", |row| Some(row.cpu.into()))
            .int64("weight_ns", |row| Some(row.weight_ns))
            .flag("in_dpc", |row| Some(row.in_dpc))
            .flag("in_isr", |row| Some(row.in_isr))
            .id("frame_id", |row| frames.get(Some(row.frame)))
            .id("stack_id", |row| stacks.get(row.stack))
            .finish()
            .and(texts.thread_columns(&self.rows, |row| row.thread))
    }
}
