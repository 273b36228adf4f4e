//! Lists the buffers of all of a recording's files, and ranks them by CPU and order of writing.

use xparq_etl::{BufferEntry, BufferHeader, Damage};

use crate::diagnostics::{DiagnosticCounts, DiagnosticKind};
use crate::error::Result;
use crate::recording::Recording;

pub struct Buffer {
    /// The index of its file among the recording's files.
    pub file: usize,
    pub offset: u64,
    pub header: BufferHeader,
    /// How many bytes of the body the file holds. This is less than the header says if the file is truncated.
    pub stored: u32,
    /// The buffer's position when all buffers are sorted by CPU, then by file, then in the order of writing.
    pub rank: u32,
    /// The time of its first record, or `None` if that is unknown.
    pub first_ns: Option<i64>,
}

impl Buffer {
    pub fn body_offset(&self) -> u64 {
        self.offset + BufferHeader::SIZE as u64
    }

    /// Returns the order of the record at `offset` in the body: a unique number that sorts records by CPU and then
    /// in the order of logging.
    pub fn order_at(&self, offset: usize) -> u64 {
        u64::from(self.rank) << 24 | offset as u64
    }

    pub fn is_cut_short(&self) -> bool {
        (self.stored as usize) < self.header.stored_size()
    }
}

/// Lists every buffer, by file and then by offset, and counts the damage found on the way.
pub fn index(recording: &Recording, diagnostics: &mut DiagnosticCounts) -> Result<Vec<Buffer>> {
    let mut buffers = Vec::new();
    for (number, file) in recording.files.iter().enumerate() {
        let found = file.etl.buffers().map_err(|cause| file.error(cause.into()))?;
        buffers.extend(found.buffers.into_iter().map(|BufferEntry { offset, header, stored, first_ticks, .. }| {
            let first_ns = first_ticks.and_then(|ticks| file.etl.clock.ns(ticks));
            Buffer { file: number, offset, header, stored, rank: 0, first_ns }
        }));
        for damage in found.damage {
            match damage {
                Damage::SkippedBytes { offset, count } => {
                    diagnostics.add_at(DiagnosticKind::DamagedBytes, count, offset)
                }
                Damage::MissingBuffers { count } => diagnostics.add(DiagnosticKind::Truncated, count),
                Damage::LossFlagged { offset } => diagnostics.add_at(DiagnosticKind::LossFlagged, 1, offset),
                Damage::RepeatedBuffer { offset } => diagnostics.add_at(DiagnosticKind::RepeatedBuffer, 1, offset),
                Damage::IncompleteBuffer { offset } => diagnostics.add_at(DiagnosticKind::DamagedBuffer, 1, offset),
            }
        }
    }
    // In a circular file that wrapped, only the sequence numbers give the order of writing.
    let mut ranking: Vec<&mut Buffer> = buffers.iter_mut().collect();
    ranking.sort_by_key(|buffer| (buffer.header.cpu, buffer.file, buffer.header.sequence));
    for (rank, buffer) in ranking.into_iter().enumerate() {
        buffer.rank = rank as u32;
    }
    Ok(buffers)
}
