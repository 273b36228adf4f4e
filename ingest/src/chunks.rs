//! Cuts a trace into chunks: consecutive time ranges that each hold about the same number of bytes.

use std::ops::Range;

use foldhash::HashMap;

use crate::index::Buffer;

const PIECE_BYTES: usize = 64 << 10;
const MIN_BYTES: usize = 1 << 20;
/// Small chunks stay in the CPU's cache, but each has a cost for every CPU and thread of the traced machine.
const BYTES_PER_CPU: usize = 128 << 10;
/// Larger chunks are used only if a trace would otherwise have more than [`PREFERRED_MAX_CHUNKS`], because the survey
/// keeps some bytes for each thread in each chunk.
const PREFERRED_MAX_BYTES: usize = 4 << 20;
const PREFERRED_MAX_CHUNKS: usize = 1024;
const MAX_BYTES: usize = 16 << 20;
const MAX_BYTES_IF_COMPRESSED: usize = 48 << 20;
/// With this many chunks each, the workers finish at about the same time.
const CHUNKS_PER_THREAD: usize = 8;
/// The most bytes by which a chunk may exceed its target size. More than this means corrupt timestamps, and the
/// trace is refused because a chunk must fit in memory.
const MAX_EXCESS_BYTES: usize = 128 << 20;

pub struct Chunks {
    /// The times at which the second and later chunks begin.
    cuts: Vec<i64>,
    /// The largest size that a chunk can have if the timestamps are valid.
    pub max_bytes: usize,
}

/// Some bytes of records that were logged from one time to another.
pub struct TimedBytes {
    pub first_ns: i64,
    pub last_ns: i64,
    pub bytes: usize,
}

/// Estimates when each buffer's records were logged: until the same CPU's next buffer starts, or the trace ends.
pub fn estimated_times(buffers: &[Buffer], end_ns: Option<i64>) -> Vec<TimedBytes> {
    let mut timed: Vec<(&Buffer, i64)> = buffers.iter().filter_map(|buffer| Some((buffer, buffer.first_ns?))).collect();
    timed.sort_unstable_by_key(|(buffer, _)| buffer.rank);
    let end_ns = timed.iter().map(|&(_, first_ns)| first_ns).max().max(end_ns).unwrap_or(0);
    let estimate = |(index, &(buffer, first_ns)): (usize, &(&Buffer, i64))| {
        let next =
            timed.get(index + 1).filter(|(next, _)| (next.file, next.header.cpu) == (buffer.file, buffer.header.cpu));
        TimedBytes {
            first_ns,
            last_ns: next.map_or(end_ns, |next| next.1).max(first_ns),
            bytes: buffer.header.body_size(),
        }
    };
    timed.iter().enumerate().map(estimate).collect()
}

impl Chunks {
    /// Cuts time so that each chunk has about `chunk_bytes` of `logged`. One buffer for each of many CPUs is far more
    /// than that, so a large buffer's bytes are taken to be spread evenly over its time.
    pub fn cut(buffers: &[Buffer], logged: &[TimedBytes], chunk_bytes: usize) -> Self {
        let pieces = |&TimedBytes { first_ns, last_ns, bytes }: &TimedBytes| {
            let count = bytes.div_ceil(PIECE_BYTES).max(1);
            (0..count as i64).map(move |piece| (first_ns + (last_ns - first_ns) / count as i64 * piece, bytes / count))
        };
        let mut starts: Vec<(i64, usize)> = logged.iter().flat_map(pieces).collect();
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
        // On each CPU, one buffer can overlap the chunk's start and another its end. The limit is capped at
        // `i32::MAX` because Arrow's offsets are `i32`s.
        let mut largest: HashMap<(usize, u16), usize> = HashMap::default();
        for buffer in buffers {
            let size = largest.entry((buffer.file, buffer.header.cpu)).or_default();
            *size = buffer.header.body_size().max(*size);
        }
        let max_bytes = chunk_bytes.saturating_add(2 * largest.values().sum::<usize>() + MAX_EXCESS_BYTES);
        Self { cuts, max_bytes: max_bytes.min(i32::MAX as usize) }
    }

    /// Returns a chunk size that keeps `threads` workers busy and uses little memory.
    pub fn suitable_size(buffers: &[Buffer], threads: usize) -> usize {
        let total: usize = buffers.iter().map(|buffer| buffer.header.body_size()).sum();
        let cpu_count = buffers.iter().map(|buffer| usize::from(buffer.header.cpu) + 1).max().unwrap_or(1);
        let preferred = (cpu_count * BYTES_PER_CPU).clamp(MIN_BYTES, PREFERRED_MAX_BYTES);
        let size = (total / threads / CHUNKS_PER_THREAD)
            .clamp(MIN_BYTES, (total / PREFERRED_MAX_CHUNKS).clamp(preferred, MAX_BYTES));
        // On each CPU, a buffer that spans two chunks is decompressed by both. Larger chunks reduce that waste.
        let compressed = buffers.iter().map(|buffer| buffer.header).filter(|header| header.is_compressed());
        let largest = compressed.map(|header| header.body_size()).max().unwrap_or(0);
        size.max((2 * cpu_count * largest).min(MAX_BYTES_IF_COMPRESSED))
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
