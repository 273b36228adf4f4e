//! Disk I/O, which is logged when it completes.

use crate::clock::TraceClock;
use crate::hooks;
use crate::record::Record;

pub const OPERATIONS: [&str; 3] = ["Read", "Write", "Flush"];
pub const PRIORITIES: [&str; 5] = ["VeryLow", "Low", "Normal", "High", "Critical"];

/// The kind of a disk request. The variants are in the order of [`OPERATIONS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskOperation {
    Read,
    Write,
    Flush,
}

#[derive(Clone, Copy, Debug)]
pub struct DiskIo {
    pub operation: DiskOperation,
    pub disk: u32,
    pub irp_flags: u32,
    pub size: u32,
    pub offset: u64,
    pub file_key: u64,
    pub irp: u64,
    pub io_ns: i64,
    pub issuing_tid: u32,
}

impl DiskIo {
    #[inline(always)]
    pub fn parse(record: &Record, clock: &TraceClock) -> Option<Self> {
        if record.version < 2 {
            return None;
        }
        let mut fields = record.payload();
        let (disk, irp_flags) = (fields.u32()?, fields.u32()?);
        let (operation, size, offset, file_key, irp, ticks);
        if record.hook == hooks::DISK_FLUSH {
            (operation, size, offset, file_key) = (DiskOperation::Flush, 0, 0, 0);
            (ticks, irp) = (fields.u64()?, fields.pointer()?);
        } else {
            operation = if record.hook == hooks::DISK_READ { DiskOperation::Read } else { DiskOperation::Write };
            (size, _, offset) = (fields.u32()?, fields.u32()?, fields.u64()?);
            (file_key, irp, ticks) = (fields.pointer()?, fields.pointer()?, fields.u64()?);
        }
        let io_ns = clock.performance_counter?.ns(ticks)?;
        let issuing_tid = if record.version >= 3 { fields.u32()? } else { record.tid };
        Some(Self { operation, disk, irp_flags, size, offset, file_key, irp, io_ns, issuing_tid })
    }

    /// Returns an index into [`PRIORITIES`], or `None` if the request has no known priority.
    pub fn priority(&self) -> Option<usize> {
        (self.irp_flags as usize >> 17 & 7).checked_sub(1).filter(|&index| index < PRIORITIES.len())
    }
}
