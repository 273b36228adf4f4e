//! The `syscalls` table. An exit belongs to its thread's latest open enter, whatever CPU that was on.

use foldhash::HashMap;

use super::{Naming, Occasion};
use crate::decode::rows::{KnownFrames, KnownStacks};
use crate::ids::{FrameRef, ThreadKey};
use crate::store::Columns;

type Enter = (Occasion, FrameRef);

struct SyscallRow {
    /// The enter's, or else the exit's.
    occasion: Occasion,
    routine: Option<FrameRef>,
    exit: Option<(i64, u32)>,
}

impl SyscallRow {
    fn unfinished((occasion, routine): Enter) -> Self {
        Self { occasion, routine: Some(routine), exit: None }
    }

    fn begun_by(&mut self, (occasion, routine): Enter) {
        (self.occasion, self.routine) = (occasion, Some(routine));
    }
}

/// Calls nest when the kernel calls back into the program.
#[derive(Default)]
pub struct OpenCalls(HashMap<ThreadKey, Vec<Enter>>);

#[derive(Default)]
pub struct SyscallRows {
    rows: Vec<SyscallRow>,
    open: OpenCalls,
    entered_earlier: Vec<usize>,
}

impl SyscallRows {
    pub fn enter(&mut self, occasion: Occasion, routine: FrameRef) {
        match occasion.actor.thread {
            Some(thread) => self.open.0.entry(thread).or_default().push((occasion, routine)),
            None => self.rows.push(SyscallRow::unfinished((occasion, routine))),
        }
    }

    pub fn exit(&mut self, occasion: Occasion, status: u32) {
        let mut row = SyscallRow { occasion, routine: None, exit: Some((occasion.ts_ns, status)) };
        match self.open.take(&occasion) {
            Some(enter) => row.begun_by(enter),
            None => self.entered_earlier.push(self.rows.len()),
        }
        self.rows.push(row);
    }

    pub fn exchange(
        &mut self,
        carried: &mut OpenCalls,
        is_last: bool,
        frames: &mut KnownFrames,
        stacks: &mut KnownStacks,
    ) {
        let mut adopt = |enter: Enter| {
            frames.want(enter.1);
            enter.0.stack.into_iter().for_each(|stack| _ = stacks.want(stack));
            enter
        };
        for &index in &self.entered_earlier {
            let row = &mut self.rows[index];
            carried.take(&row.occasion).into_iter().for_each(|enter| row.begun_by(adopt(enter)));
        }
        for (thread, enters) in self.open.0.drain() {
            carried.0.entry(thread).or_default().extend(enters);
        }
        if is_last {
            let mut unfinished: Vec<Enter> = carried.0.drain().flat_map(|(_, enters)| enters).collect();
            unfinished.sort_by_key(|(occasion, _)| (occasion.ts_ns, occasion.actor.thread));
            self.rows.extend(unfinished.into_iter().map(adopt).map(SyscallRow::unfinished));
        }
    }

    pub fn columns(&self, naming: &Naming) -> Columns {
        let start_ns = |row: &SyscallRow| row.routine.map(|_| row.occasion.ts_ns);
        Columns::of(&self.rows)
            .int64("start_ns", start_ns)
            .int64("ts_ns", |row| Some(row.exit?.0))
            .int64("duration_ns", |row| Some(row.exit?.0 - start_ns(row)?))
            .id("frame_id", |row| naming.frames.get(row.routine))
            .int64("status", |row| Some(row.exit?.1.into()))
            .finish()
            .and(naming.occasion_columns(&self.rows, |row| &row.occasion))
    }
}

impl OpenCalls {
    fn take(&mut self, exit: &Occasion) -> Option<Enter> {
        self.0.get_mut(&exit.actor.thread?)?.pop()
    }
}
