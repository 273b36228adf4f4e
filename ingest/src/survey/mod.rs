//! The survey, which is the first pass. It reads each file once, in file order and in parallel. It hashes the file,
//! counts its records, collects the definitions that are logged out of order, and notes where each chunk's records
//! are.

mod surveyor;

use std::ops::Range;

use xparq_etl::xpress;

use self::surveyor::Surveyor;
use crate::chunks::Chunks;
use crate::error::{IngestCause, Result};
use crate::findings::Findings;
use crate::findings::user_halves::{FirstInChunksBuilder, UserModeBuilders};
use crate::index::Buffer;
use crate::recording::Recording;
use crate::trace_id::{BLOCK_SIZE, TraceId, hash_block};
use crate::workers::{run_in_order, scratch};

/// One of the fixed-size blocks in which a file is hashed, and the buffers that start in it.
struct Block {
    file: usize,
    bytes: Range<u64>,
    buffers: Range<usize>,
}

#[derive(Default)]
struct Worker {
    findings: Findings,
    hashes: Vec<(usize, u128)>,
    stored: Vec<u8>,
    expanded: Vec<u8>,
}

pub fn survey(
    recording: &Recording,
    buffers: &[Buffer],
    chunks: &Chunks,
    advance: &(dyn Fn(u64) -> Result<()> + Sync),
) -> Result<(TraceId, Findings)> {
    let blocks = blocks(recording, buffers);
    let user_mode = UserModeBuilders {
        halves: FirstInChunksBuilder::new(chunks.count()),
        samples: FirstInChunksBuilder::new(chunks.count()),
    };
    let workers = run_in_order(blocks.len(), Worker::default, |worker, number| {
        let block = &blocks[number];
        let file = &recording.files[block.file];
        let size = block.bytes.end - block.bytes.start;
        let last_buffer = buffers[block.buffers.clone()].last();
        let end = last_buffer.map_or(0, |last| last.body_offset() + u64::from(last.stored)).max(block.bytes.end);
        let stored = scratch(&mut worker.stored, (end - block.bytes.start) as usize);
        file.read_at(block.bytes.start, stored)?;
        worker.hashes.push((number, hash_block(&stored[..size as usize])));
        for index in block.buffers.clone() {
            let buffer = &buffers[index];
            let mut body = &stored[(buffer.body_offset() - block.bytes.start) as usize..][..buffer.stored as usize];
            if buffer.header.is_compressed() {
                let expanded = scratch(&mut worker.expanded, buffer.header.body_size());
                let size = xpress::decompress_whole(body, expanded);
                body = &expanded[..size];
            }
            Surveyor::new(&mut worker.findings, file, buffer, index, chunks, &user_mode).survey(body);
        }
        advance(size)
    })?;

    let mut hashes: Vec<(usize, u128)> = workers.iter().flat_map(|worker| worker.hashes.iter().copied()).collect();
    hashes.sort_unstable();
    let by_file = hashes.chunk_by(|a, b| blocks[a.0].file == blocks[b.0].file);
    let ids: Vec<TraceId> = by_file.map(|file| TraceId::of_file(file.iter().map(|block| block.1))).collect();
    if let Some((copy, original)) =
        (0..ids.len()).find_map(|copy| Some((copy, ids[..copy].iter().position(|id| *id == ids[copy])?)))
    {
        let other = recording.files[original].label.clone();
        return Err(recording.files[copy]
            .error(IngestCause::Unmergeable { other, reason: "they are the same, so all would count twice" }));
    }
    let id = TraceId::of_recording(ids);
    let findings = workers.into_iter().map(|worker| worker.findings).reduce(Findings::absorb);
    let first_user_halves = user_mode.halves.finish();
    let first_user_samples = user_mode.samples.finish();
    Ok((id, Findings { first_user_halves, first_user_samples, ..findings.unwrap_or_default() }))
}

fn blocks(recording: &Recording, buffers: &[Buffer]) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (number, file) in recording.files.iter().enumerate() {
        let buffers_before = |offset| buffers.partition_point(|buffer| (buffer.file, buffer.offset) < (number, offset));
        for start in (0..file.etl.size()).step_by(BLOCK_SIZE) {
            let end = file.etl.size().min(start + BLOCK_SIZE as u64);
            blocks.push(Block { file: number, bytes: start..end, buffers: buffers_before(start)..buffers_before(end) });
        }
    }
    blocks
}
