//! Keeps the first records of each IRP in each chunk, so that an earlier chunk can find the end of a file operation
//! that is still running when that chunk ends.

use std::collections::BTreeMap;

use foldhash::HashMap;
use xparq_etl::kernel::file::{FileEnd, FileOperation};

use super::definitions::RecordTime;

pub enum IrpRecord {
    End(FileEnd),
    /// A record that may be the second of a pair that describes one operation, and its argument.
    Paired(Box<(FileOperation<'static>, Option<String>)>),
    /// A new operation that reuses the IRP.
    Other,
}

impl IrpRecord {
    pub fn of(operation: &FileOperation) -> Self {
        if operation.may_be_paired() {
            Self::Paired(Box::new((FileOperation { text: None, ..*operation }, operation.argument())))
        } else {
            Self::Other
        }
    }
}

/// An IRP's first two records in a chunk, in order. Two are needed because the second record of a pair can come
/// before the end.
type FirstRecords = Vec<(RecordTime, IrpRecord)>;

#[derive(Default)]
pub struct FileEnds {
    gathered: HashMap<(u64, u32), FirstRecords>,
    sorted: BTreeMap<(u64, u32), FirstRecords>,
}

impl FileEnds {
    pub fn add(&mut self, irp: u64, chunk: u32, when: RecordTime, record: IrpRecord) {
        let first = self.gathered.entry((irp, chunk)).or_insert_with(|| Vec::with_capacity(2));
        let place = first.partition_point(|known| known.0 < when);
        if place < 2 {
            first.truncate(1);
            first.insert(place, (when, record));
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for ((irp, chunk), records) in other.gathered {
            records.into_iter().for_each(|(when, record)| self.add(irp, chunk, when, record));
        }
    }

    /// Prepares for look-ups. Call it once, after the survey.
    pub fn sort(&mut self) {
        self.sorted = std::mem::take(&mut self.gathered).into_iter().collect();
    }

    /// Returns up to two of the next records with `irp` after `chunk`, with their times.
    pub fn after(&self, irp: u64, chunk: usize) -> impl Iterator<Item = (i64, &IrpRecord)> {
        let later = self.sorted.range((irp, chunk as u32 + 1)..=(irp, u32::MAX)).flat_map(|(_, records)| records);
        later.take(2).map(|(when, record)| (when.ts_ns, record))
    }
}
