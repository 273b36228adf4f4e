//! Tells each chunk where in the buffers its records are.

use std::ops::Range;

use crate::chunks::TimedBytes;
use crate::index::Buffer;

/// A record can span thousands of chunks, so a list for each chunk could take much memory.
const CHUNKS_PER_LIST: usize = 32;

/// A run of records in one buffer that were all logged in one chunk.
#[derive(Clone)]
pub struct Slice {
    pub chunk: u32,
    pub buffer: u32,
    /// The byte range within the buffer's body, after decompression.
    pub bytes: Range<u32>,
    /// The times of its first and last record.
    pub first_ns: i64,
    pub last_ns: i64,
}

/// A copy of a record that is also needed by chunks other than the one in which it was logged: a deferred stack, a
/// batch of earlier switches, or the end of an I/O or interrupt that began earlier.
///
/// ```text
///    chunk 3     |    chunk 4     |    chunk 5
///  event · · · · · · · · · · · · · · · · its stack      chunks: 3..5, own_chunk: 5
/// ```
///
/// Each chunk in `chunks` loads the copy, so that it need not read later chunks.
pub struct CrossChunkRecord {
    pub chunks: Range<usize>,
    /// The chunk in which the record was logged, which reads the original.
    pub own_chunk: usize,
    pub buffer: usize,
    pub order: u64,
    pub bytes: Box<[u8]>,
}

#[derive(Default)]
pub struct Routes {
    pub slices: Vec<Slice>,
    pub cross_chunk_records: Vec<CrossChunkRecord>,
    /// The indexes of the cross-chunk records that reach into each run of [`CHUNKS_PER_LIST`] chunks.
    lists: Vec<Vec<u32>>,
}

impl Routes {
    pub fn absorb(&mut self, other: Self) {
        self.slices.extend(other.slices);
        self.cross_chunk_records.extend(other.cross_chunk_records);
    }

    /// Prepares for look-ups. Call it once, after the survey.
    pub fn sort(&mut self, buffers: &[Buffer]) {
        self.slices.sort_unstable_by_key(|slice| (slice.chunk, buffers[slice.buffer as usize].rank, slice.bytes.start));
        self.cross_chunk_records.sort_unstable_by_key(|record| record.order);
        for (index, CrossChunkRecord { chunks, .. }) in self.cross_chunk_records.iter().enumerate() {
            let lists = chunks.start / CHUNKS_PER_LIST..chunks.end.div_ceil(CHUNKS_PER_LIST);
            self.lists.resize_with(lists.end.max(self.lists.len()), Vec::new);
            self.lists[lists].iter_mut().for_each(|list| list.push(index as u32));
        }
    }

    /// Returns the chunk's slices, sorted by CPU and then in the order of logging.
    pub fn slices_of(&self, chunk: usize) -> &[Slice] {
        let before = |chunk| self.slices.partition_point(|slice| (slice.chunk as usize) < chunk);
        &self.slices[before(chunk)..before(chunk + 1)]
    }

    pub fn bytes_of(&self, chunk: usize) -> usize {
        self.slices_of(chunk).iter().map(|slice| slice.bytes.len()).sum()
    }

    pub fn timed_bytes(&self) -> Vec<TimedBytes> {
        let timed = |&Slice { first_ns, last_ns, ref bytes, .. }: &Slice| TimedBytes {
            first_ns,
            last_ns: last_ns.max(first_ns),
            bytes: bytes.len(),
        };
        self.slices.iter().map(timed).collect()
    }

    /// Returns the cross-chunk records that `chunk` needs, in the same order as [`Self::slices_of`].
    pub fn copies_for(&self, chunk: usize) -> impl Iterator<Item = &CrossChunkRecord> {
        (self.lists.get(chunk / CHUNKS_PER_LIST).into_iter().flatten())
            .map(|&index| &self.cross_chunk_records[index as usize])
            .filter(move |record| record.chunks.contains(&chunk) && record.own_chunk != chunk)
    }
}
