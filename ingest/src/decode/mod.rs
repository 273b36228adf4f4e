//! The second pass. Each worker takes a chunk of time and turns it into row groups:
//!
//! ```text
//! chunk 1   load, join stacks, attribute |turn| encode
//! chunk 2     load, join stacks, attribute   |turn| encode
//! ```
//!
//! What a chunk needs from later ones, the survey has routed to it. What it needs from earlier
//! ones it gets in its turn, which is short: it costs time for each thread, not for each event.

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
use xparq_schema::EVENT_TABLES;

use self::load::Loader;
use self::operations::EventKinds;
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
use crate::survey::counts::{RecordKind, Tally};
use crate::workers::run_in_order;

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
}

pub struct Decoded {
    pub frames: Numbering<FrameRef, FrameId>,
    pub stacks: Numbering<StackRef, StackId>,
    pub troubles: Troubles,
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
    let writers: Vec<TableWriter> = EVENT_TABLES.par_iter().map(|table| folder.create(table)).collect::<Result<_>>()?;
    let turns = Turns::new(Carried::new(trace.catalog));
    let count = trace.chunks.count();
    let new_worker = || (Loader::default(), Rows::new(trace, &kinds, store), Encoder::default());
    let workers = run_in_order(count, new_worker, |(loader, rows, encoder), chunk| {
        let ticket = turns.ticket(chunk);
        rows.attribute(&loader.load(trace, chunk)?);
        // Without a turn an earlier chunk has failed, and its error is the one to report.
        if ticket.take_turn(|carried| rows.exchange(carried, chunk + 1 == count)).is_some() {
            for (table, writer) in EVENT_TABLES.iter().zip(&writers).filter(|(table, _)| trace.choice.keeps(table)) {
                let group = encoder.row_group(writer, rows.columns(table, &dictionaries)).in_file(writer.path())?;
                writer.append(chunk, group)?;
            }
            let share = |chunks: usize| trace.recording.size() * chunks as u64 / count as u64;
            advance(share(chunk + 1) - share(chunk));
        }
        Ok(())
    })?;

    let mut troubles = Troubles::default();
    workers.into_iter().for_each(|(_, rows, _)| troubles.absorb(rows.troubles));
    let (carried, in_turns) = turns.finish();
    let appending: Vec<Duration> = writers.into_par_iter().map(TableWriter::finish).collect::<Result<_>>()?;
    let serial = in_turns + appending.into_iter().max().unwrap_or_default();
    Ok(Decoded { frames: carried.frames, stacks: carried.stacks, troubles, serial })
}
