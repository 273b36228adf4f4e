//! Cuts a trace's time into chunks of about equal size in bytes.

use std::ops::Range;

use foldhash::HashMap;

use crate::index::Buffer;

const MIN_BYTES: usize = 1 << 20;
/// Larger chunks fall out of the CPU's cache. Only long traces get them, because each chunk is a row
/// group, whose description stays in memory until its file is closed.
const PREFERRED_MAX_BYTES: usize = 4 << 20;
const PREFERRED_MAX_CHUNKS: usize = 1024;
const MAX_BYTES: usize = 16 << 20;
const MAX_BYTES_IF_COMPRESSED: usize = 48 << 20;
/// Enough for the workers to finish together.
const CHUNKS_PER_THREAD: usize = 8;
/// Beyond what cutting can explain. A chunk is decoded in memory, and no clock is coarse enough for this.
const MAX_EXCESS_BYTES: usize = 128 << 20;

pub struct Chunks {
    /// The times at which the second and later chunks begin.
    cuts: Vec<i64>,
    /// No chunk of a trace whose times advance holds more.
    pub max_bytes: usize,
}

impl Chunks {
    pub fn cut(buffers: &[Buffer], chunk_bytes: usize) -> Self {
        let mut starts: Vec<(i64, usize)> =
            buffers.iter().filter_map(|buffer| Some((buffer.first_ns?, buffer.header.body_size()))).collect();
        starts.sort_unstable();
        let mut cuts = Vec::new();
        let mut bytes = 0;
        for (first_ns, size) in starts {
            if bytes >= chunk_bytes && cuts.last() != Some(&first_ns) {
                cuts.push(first_ns);
                bytes = 0;
            }
            bytes += size;
        }
        // On each CPU, a buffer reaches into the chunk and another out of it. Arrow's offsets have 31 bits.
        let mut largest: HashMap<(usize, u16), usize> = HashMap::default();
        for buffer in buffers {
            let size = largest.entry((buffer.file, buffer.header.cpu)).or_default();
            *size = buffer.header.body_size().max(*size);
        }
        let max_bytes = chunk_bytes.saturating_add(2 * largest.values().sum::<usize>() + MAX_EXCESS_BYTES);
        Self { cuts, max_bytes: max_bytes.min(i32::MAX as usize) }
    }

    /// A chunk size that keeps `threads` workers busy in little memory.
    pub fn suitable_size(buffers: &[Buffer], threads: usize) -> usize {
        let total: usize = buffers.iter().map(|buffer| buffer.header.body_size()).sum();
        let size = (total / threads / CHUNKS_PER_THREAD)
            .clamp(MIN_BYTES, (total / PREFERRED_MAX_CHUNKS).clamp(PREFERRED_MAX_BYTES, MAX_BYTES));
        // Each chunk decompresses anew the buffer in which it starts on each CPU.
        let compressed = buffers.iter().map(|buffer| buffer.header).filter(|header| header.is_compressed());
        let (cpus, largest) = compressed.fold((0, 0), |(cpus, largest), header| {
            (cpus.max(usize::from(header.cpu) + 1), largest.max(header.body_size()))
        });
        size.max((2 * cpus * largest).min(MAX_BYTES_IF_COMPRESSED))
    }

    pub fn count(&self) -> usize {
        self.cuts.len() + 1
    }

    pub fn containing(&self, ts_ns: i64) -> usize {
        self.cuts.partition_point(|&cut| cut <= ts_ns)
    }

    pub fn window(&self, chunk: usize) -> Range<i64> {
        let begin = chunk.checked_sub(1).map_or(i64::MIN, |previous| self.cuts[previous]);
        begin..self.cuts.get(chunk).copied().unwrap_or(i64::MAX)
    }
}
