//! Finds the buffers of a recording by walking their headers.

use foldhash::{HashMap, HashSet};

use crate::diagnostics::{Trouble, Troubles};
use crate::error::{Cause, Result};
use crate::etl::buffer::{BufferHeader, HEADER_SIZE};
use crate::etl::record::{TICKS_REACH, first_ticks};
use crate::etl::xpress;
use crate::input::TraceFile;
use crate::recording::Recording;
use crate::trace_id::hash_block;

/// A buffer's header and, even compressed, the start of its first record.
const PEEK_SIZE: usize = HEADER_SIZE + 56;
const SEARCH_WINDOW: u64 = 1 << 16;
/// Real compressed traces expand less than 10 times.
const MOST_EXPANSION: u64 = 100;
const FREE_EXPANSION_BYTES: u64 = 32 << 20;

pub struct Buffer {
    /// Index into the recording's files.
    pub file: usize,
    pub offset: u64,
    pub header: BufferHeader,
    /// Bytes of the body that the file holds: fewer than the header says if it is cut short.
    pub stored: u32,
    /// Place among all buffers when they are sorted by CPU and then in the order of writing.
    pub rank: u32,
    pub first_ns: Option<i64>,
}

impl Buffer {
    pub fn body_offset(&self) -> u64 {
        self.offset + HEADER_SIZE as u64
    }

    /// A number for the record at `offset` in the body that is unique, and rises on each CPU.
    pub fn order_at(&self, offset: usize) -> u64 {
        u64::from(self.rank) << 24 | offset as u64
    }

    pub fn is_cut_short(&self) -> bool {
        (self.stored as usize) < self.header.stored_size()
    }
}

/// Every buffer, file by file in file order.
pub fn index(recording: &Recording, troubles: &mut Troubles) -> Result<Vec<Buffer>> {
    let mut buffers = Vec::new();
    for (number, file) in recording.files.iter().enumerate() {
        let start = buffers.len();
        walk(number, file, &mut buffers, troubles)?;
        check(file, &buffers[start..], troubles)?;
    }
    let mut buffers = without_copies(recording, buffers, troubles)?;
    // A circular file that wrapped is in order only by sequence number.
    let mut ranking: Vec<&mut Buffer> = buffers.iter_mut().collect();
    ranking.sort_by_key(|buffer| (buffer.header.cpu, buffer.file, buffer.header.sequence));
    for (rank, buffer) in ranking.into_iter().enumerate() {
        buffer.rank = rank as u32;
    }
    Ok(buffers)
}

fn walk(number: usize, file: &TraceFile, buffers: &mut Vec<Buffer>, troubles: &mut Troubles) -> Result<()> {
    let (mut offset, mut found, mut is_cut, mut is_damaged) = (0, 0, false, false);
    while offset < file.size {
        let mut peek = [0; PEEK_SIZE];
        let peek = &mut peek[..(file.size - offset).min(PEEK_SIZE as u64) as usize];
        file.read_at(offset, peek)?;
        let Some(header) = BufferHeader::parse(peek).filter(|header| offset == 0 || belongs_in(file, header)) else {
            let (next, is_blank) = next_buffer(file, offset)?;
            // Space that was reserved for the file and never used is no loss.
            if !(is_blank && next == file.size) {
                is_cut = peek.len() < HEADER_SIZE;
                is_damaged |= !is_cut;
                troubles.add_at(Trouble::DamagedBytes, if is_cut { 0 } else { next - offset }, offset);
            }
            offset = next;
            continue;
        };
        let stored = (header.stored_size() as u64).min(file.size - offset - HEADER_SIZE as u64) as u32;
        let first_ns = first_record_ticks(&header, &peek[HEADER_SIZE..]).and_then(|ticks| file.clock.ns(ticks));
        buffers.push(Buffer { file: number, offset, header, stored, rank: 0, first_ns });
        offset += u64::from(header.size);
        is_cut = offset > file.size;
        found += u32::from(!is_cut);
    }
    let knows_count = file.header.is_whole_log() && !is_damaged;
    let missing = if knows_count { file.header.buffers_written.saturating_sub(found) } else { 0 };
    troubles.add(Trouble::Truncated, missing.max(is_cut.into()).into());
    Ok(())
}

/// A size beyond the logger's would make the walk skip intact buffers.
fn belongs_in(file: &TraceFile, header: &BufferHeader) -> bool {
    let largest = file.header.buffer_size.max(file.first_buffer.size);
    header.filled <= largest && header.size <= largest.saturating_add(largest / 4)
}

fn first_record_ticks(header: &BufferHeader, stored: &[u8]) -> Option<i64> {
    if header.body_size() == 0 {
        return None;
    } else if !header.is_compressed() {
        return first_ticks(stored);
    }
    let mut start = [0; TICKS_REACH];
    let size = xpress::decompress(stored, &mut start);
    first_ticks(&start[..size])
}

/// After bytes that are no buffer: where the next one starts, and whether they were all padding.
fn next_buffer(file: &TraceFile, from: u64) -> Result<(u64, bool)> {
    let (mut window, mut is_blank) = (Vec::new(), true);
    for start in (from..file.size).step_by(SEARCH_WINDOW as usize) {
        window.resize((file.size - start).min(SEARCH_WINDOW + PEEK_SIZE as u64) as usize, 0);
        file.read_at(start, &mut window)?;
        if window.iter().all(|&byte| byte == 0) {
            continue;
        }
        for at in 0..window.len().min(SEARCH_WINDOW as usize) {
            if start + at as u64 > from && looks_like_a_buffer(file, &window[at..]) {
                return Ok((start + at as u64, is_blank));
            }
            is_blank &= window[at] == 0 || window[at] == 0xFF;
        }
    }
    Ok((file.size, is_blank))
}

/// Stricter than the walk, because here the position is not known.
fn looks_like_a_buffer(file: &TraceFile, bytes: &[u8]) -> bool {
    BufferHeader::parse(bytes).is_some_and(|header| {
        belongs_in(file, &header)
            && (header.is_compressed() || header.size == file.header.buffer_size)
            && (0..1 << 40).contains(&header.sequence)
            && header.state < 16
            && first_record_ticks(&header, &bytes[HEADER_SIZE..]).is_some()
    })
}

fn check(file: &TraceFile, buffers: &[Buffer], troubles: &mut Troubles) -> Result<()> {
    let algorithm = file.first_buffer.state;
    if matches!(algorithm, 2 | 4) && buffers.iter().any(|buffer| buffer.header.is_compressed()) {
        return Err(file.error(Cause::UnknownCompression(algorithm)));
    }
    let expanded: u64 = buffers.iter().map(|buffer| u64::from(buffer.header.filled)).sum();
    if expanded > FREE_EXPANSION_BYTES.max(file.size.saturating_mul(MOST_EXPANSION)) {
        let reason = format!("its compressed buffers expand to more than {MOST_EXPANSION} times its size");
        return Err(file.error(Cause::Limit(reason)));
    }
    if file.header.events_lost == 0 && file.header.buffers_lost == 0 {
        for flagged in buffers.iter().filter(|buffer| buffer.header.follows_a_loss()) {
            troubles.add_at(Trouble::LossFlagged, 1, flagged.offset);
        }
    }
    Ok(())
}

/// A buffer that is in its file twice would count twice. Only those that start alike are read.
fn without_copies(recording: &Recording, buffers: Vec<Buffer>, troubles: &mut Troubles) -> Result<Vec<Buffer>> {
    let likeness = |buffer: &Buffer| (buffer.file, buffer.header.cpu, buffer.header.sequence, buffer.first_ns);
    let mut alike: HashMap<_, u32> = HashMap::default();
    buffers.iter().for_each(|buffer| *alike.entry(likeness(buffer)).or_default() += 1);
    let (mut kept, mut seen, mut body) = (Vec::with_capacity(buffers.len()), HashSet::default(), Vec::new());
    for buffer in buffers {
        let file = &recording.files[buffer.file];
        // Within one tick of a coarse clock, only sequence numbers tell a repeated event's buffers apart.
        let is_telling = buffer.first_ns.is_some() && (buffer.header.sequence != 0 || !file.header.has_coarse_clock());
        if is_telling && alike[&likeness(&buffer)] > 1 {
            body.resize(buffer.stored as usize, 0);
            file.read_at(buffer.body_offset(), &mut body)?;
            if !seen.insert((likeness(&buffer), hash_block(&body))) {
                troubles.add_at(Trouble::RepeatedBuffer, 1, buffer.offset);
                continue;
            }
        }
        kept.push(buffer);
    }
    Ok(kept)
}
