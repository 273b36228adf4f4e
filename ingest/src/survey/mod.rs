//! The first pass. It reads each file once, in file order and in parallel, to hash it, count its
//! records, gather what is defined out of order, and tell each chunk where its records lie.

pub mod counts;
pub mod definitions;
pub mod edges;
pub mod file_ends;
pub mod matched_halves;
pub mod routes;
pub mod sightings;
pub mod stack_keys;
mod surveyor;
pub mod user_halves;

use std::ops::Range;

use xparq_etl::xpress;

use self::counts::Counts;
use self::definitions::Definitions;
use self::edges::Edges;
use self::file_ends::FileEnds;
use self::matched_halves::MatchedHalves;
use self::routes::Routes;
use self::sightings::Sightings;
use self::stack_keys::KeyDefinitions;
use self::surveyor::Surveyor;
use self::user_halves::{FirstInChunks, FirstInChunksBuilder, HalfPlace, UserModeBuilders};
use crate::chunks::Chunks;
use crate::diagnostics::Troubles;
use crate::error::{Cause, Result};
use crate::index::Buffer;
use crate::recording::Recording;
use crate::trace_id::{BLOCK_SIZE, TraceId, hash_block};
use crate::workers::{run_in_order, scratch};

/// What the survey finds. Each worker has its own; adding them up gives the same in any order.
#[derive(Default)]
pub struct Findings {
    pub counts: Counts,
    pub definitions: Definitions,
    pub stack_keys: KeyDefinitions,
    pub sightings: Sightings,
    pub routes: Routes,
    pub edges: Edges,
    pub file_ends: FileEnds,
    pub first_user_halves: FirstInChunks<HalfPlace>,
    pub first_user_samples: FirstInChunks<()>,
    pub matched_halves: MatchedHalves,
    pub troubles: Troubles,
}

impl Findings {
    fn absorb(mut self, other: Self) -> Self {
        self.counts.absorb(other.counts);
        self.definitions.absorb(other.definitions);
        self.stack_keys.absorb(other.stack_keys);
        self.sightings.absorb(other.sightings);
        self.routes.absorb(other.routes);
        self.edges.absorb(other.edges);
        self.file_ends.absorb(other.file_ends);
        self.matched_halves.absorb(other.matched_halves);
        self.troubles.absorb(other.troubles);
        self
    }
}

/// One hash block of one file, and the buffers that start in it.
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
    advance: &(dyn Fn(u64) + Sync),
) -> Result<(TraceId, Findings)> {
    let blocks = blocks(recording, buffers);
    let user_mode = UserModeBuilders {
        halves: FirstInChunksBuilder::new(chunks.count()),
        samples: FirstInChunksBuilder::new(chunks.count()),
    };
    let workers = run_in_order(blocks.len(), Worker::default, |worker, number| {
        let block = &blocks[number];
        let (file, size) = (&recording.files[block.file], block.bytes.end - block.bytes.start);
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
        advance(size);
        Ok(())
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
            .error(Cause::Unmergeable { other, reason: "they are the same, so all would count twice" }));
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
