//! Each IRP's first record in each chunk, for file operations of earlier chunks that have not ended.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::definitions::When;
use crate::kernel::file::FileEnd;

/// The end, or `None` where a new operation has taken the IRP.
type First = (When, Option<FileEnd>);

#[derive(Default)]
pub struct FileEnds {
    gathered: HashMap<(u64, u32), First>,
    sorted: BTreeMap<(u64, u32), First>,
}

impl FileEnds {
    pub fn add(&mut self, irp: u64, chunk: u32, record: First) {
        let first = self.gathered.entry((irp, chunk)).or_insert(record);
        if record.0 < first.0 {
            *first = record;
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.gathered.into_iter().for_each(|((irp, chunk), record)| self.add(irp, chunk, record));
    }

    /// Call once, before the look-ups.
    pub fn sort(&mut self) {
        self.sorted = std::mem::take(&mut self.gathered).into_iter().collect();
    }

    /// When and how the operation that has `irp` at the end of `chunk` ends.
    pub fn after(&self, irp: u64, chunk: u32) -> Option<(i64, FileEnd)> {
        let (_, (when, end)) = self.sorted.range((irp, chunk + 1)..=(irp, u32::MAX)).next()?;
        Some((when.ts_ns, (*end)?))
    }
}
