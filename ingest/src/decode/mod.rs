//! The second pass. Each worker takes a chunk of time and turns it into row groups:
//!
//! ```text
//! chunk 1   load, join stacks, attribute |turn| encode
//! chunk 2     load, join stacks, attribute   |turn| encode
//! ```
//!
//! What a chunk needs from later ones, the survey has routed to it. What it needs from earlier
//! ones it gets in its turn, which is short: it costs time for each thread, not for each event.

mod cpu_times;
mod disk;
mod event;
mod faults;
mod interrupts;
mod load;
mod operations;
mod order;
mod rows;
mod samples;
mod stack_join;
mod switches;
mod turns;
mod who;

use std::collections::BTreeMap;
use std::time::Duration;

use rayon::prelude::*;
use xparq_etl::RecordKind;
use xparq_schema::{COMMITS, EVENT_TABLES, Table};

use self::cpu_times::CpuTimes;
use self::load::Loader;
use self::operations::{CommitSorter, EventKinds};
use self::rows::{Carried, Rows};
use self::turns::Turns;
use self::who::Dictionaries;
use crate::catalog::Catalog;
use crate::choice::Choice;
use crate::chunks::Chunks;
use crate::diagnostics::Troubles;
use crate::error::{InFile, Result};
use crate::ids::{FrameId, FrameRef, StackId, StackRef};
use crate::index::Buffer;
use crate::recording::Recording;
use crate::stacks::numbering::Numbering;
use crate::stacks::store::StackStore;
use crate::store::{Encoder, TableWriter, TraceFolder};
use crate::survey::Findings;
use crate::survey::counts::Tally;
use crate::workers::run_in_order;
use crate::wrap::Wrap;

/// What is known before decoding starts.
#[derive(Clone, Copy)]
pub struct Surveyed<'a> {
    pub recording: &'a Recording,
    pub buffers: &'a [Buffer],
    pub chunks: &'a Chunks,
    pub findings: &'a Findings,
    pub counts: &'a BTreeMap<RecordKind, Tally>,
    pub catalog: &'a Catalog,
    pub choice: &'a Choice,
    pub wrap: Option<Wrap>,
}

pub struct Decoded {
    pub frames: Numbering<FrameRef, FrameId>,
    pub stacks: Numbering<StackRef, StackId>,
    pub troubles: Troubles,
    pub cpu_times: CpuTimes,
    /// Time spent in turns and in appending to the files, which one worker does at a time.
    pub serial: Duration,
}

/// Writes the event tables.
pub fn decode(
    trace: Surveyed,
    store: &StackStore,
    folder: &TraceFolder,
    advance: &(dyn Fn(u64) + Sync),
) -> Result<Decoded> {
    let dictionaries = Dictionaries::new(trace.catalog);
    let kinds = EventKinds::new(trace.counts, &trace.catalog.schemas, trace.choice);
    let tables: Vec<&Table> = EVENT_TABLES.iter().copied().filter(|table| table.name != COMMITS.name).collect();
    let writers: Vec<TableWriter> = tables.par_iter().map(|table| folder.create(table)).collect::<Result<_>>()?;
    let commits = CommitSorter::new(&folder.path)?;
    let turns = Turns::new(Carried::new(trace.catalog));
    let count = trace.chunks.count();
    let new_worker = || (Loader::default(), Rows::new(trace, &kinds, store), Encoder::default());
    let workers = run_in_order(count, new_worker, |(loader, rows, encoder), chunk| {
        let ticket = turns.ticket(chunk);
        rows.attribute(&loader.load(trace, chunk)?);
        // Without a turn an earlier chunk has failed, and its error is the one to report.
        if ticket.take_turn(|carried| rows.exchange(carried, chunk)).is_some() {
            rows.spill_commits(&commits).in_file(&folder.path)?;
            for (table, writer) in tables.iter().zip(&writers).filter(|(table, _)| trace.choice.keeps(table)) {
                let group = encoder.row_group(writer, rows.columns(table, &dictionaries)).in_file(writer.path())?;
                writer.append(chunk, group)?;
            }
            let share = |chunks: usize| trace.recording.size() * chunks as u64 / count as u64;
            advance(share(chunk + 1) - share(chunk));
        }
        Ok(())
    })?;

    let mut troubles = Troubles::default();
    let mut cpu_times = CpuTimes::new(trace.catalog);
    for (_, rows, _) in workers {
        troubles.absorb(rows.troubles);
        cpu_times.absorb(&rows.cpu_times);
    }
    let commit_writer = folder.create(&COMMITS)?;
    commits.write(&commit_writer, &dictionaries)?;
    commit_writer.finish()?;
    let (carried, in_turns) = turns.finish();
    let appending: Vec<Duration> = writers.into_par_iter().map(TableWriter::finish).collect::<Result<_>>()?;
    let serial = in_turns + appending.into_iter().max().unwrap_or_default();
    Ok(Decoded { frames: carried.frames, stacks: carried.stacks, troubles, cpu_times, serial })
}
