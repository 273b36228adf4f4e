//! One recording's way into the lake: index, survey, decode, symbolize, commit.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use xparq_schema::{
    DIAGNOSTICS, EVENT_COUNTS, FILES, FORMAT_VERSION, FRAMES, IMAGES, MARKS, PROCESSES, SYSCONFIG, TAGS, THREADS,
    TRACES, Table,
};

use crate::catalog::Catalog;
use crate::chunks::Chunks;
use crate::decode::{Surveyed, decode};
use crate::diagnostics::{Diagnostic, Severity, Trouble, Troubles};
use crate::error::{Cause, Error, Result};
use crate::index::{Buffer, complete_from_ns, index};
use crate::outcome::Stopwatch;
use crate::recording::Recording;
use crate::stacks::store::StackStore;
use crate::store::{Columns, Source, Staging, StoredTrace};
use crate::survey::survey;
use crate::symbols::{SymbolPath, symbolize};
use crate::tables::{lifetimes, stacks, summary};
use crate::{DECODER_VERSION, Ingested, Observer, Options, Status};

/// The most CPUs that a buffer's header can tell apart.
const MAX_CPUS: usize = 2048;

/// Where a recording came from.
pub struct Origin {
    /// How errors name it.
    pub label: String,
    pub default_name: String,
    pub source: Option<Source>,
    pub source_traces: usize,
}

/// What all traces of a batch share.
pub struct Pipeline<'a> {
    pub lake: &'a Path,
    pub options: &'a Options,
    pub symbols: SymbolPath,
    pub observer: &'a dyn Observer,
}

/// A small table, and how to make its columns.
type SmallTable<'a> = (&'static Table, &'a (dyn Fn() -> Columns + Sync));

impl Pipeline<'_> {
    pub fn run(&self, recording: &Recording, origin: &Origin) -> Result<Ingested> {
        let mut stopwatch = Stopwatch::start();
        let advance = |amount| self.observer.advanced(amount);
        self.observer.trace_started(2 * recording.size());
        let mut troubles = recording.troubles();
        let buffers = index(recording, &mut troubles)?;
        let chunk_bytes =
            self.options.chunk_bytes.unwrap_or_else(|| Chunks::suitable_size(&buffers, rayon::current_num_threads()));
        let chunks = Chunks::cut(&buffers, chunk_bytes);
        stopwatch.serial("index");

        let (trace_id, mut findings) = survey(recording, &buffers, &chunks, &advance)?;
        stopwatch.parallel("survey", Duration::ZERO);
        let trace_id = trace_id.to_string();
        let (stored, name, tags) = self.what_to_keep(&trace_id, origin)?;
        if let Some(stored) = stored.as_ref().filter(|stored| self.is_current(stored)) {
            return self.keep(stored, &origin.label);
        }
        findings.routes.sort(&buffers);
        findings.stack_keys.sort();
        let catalog = Catalog::new(&mut findings, cpu_count(recording, &buffers));
        let counts = std::mem::take(&mut findings.counts).into_sorted();
        troubles.absorb(std::mem::take(&mut findings.troubles));
        warn_of_uneven_cpus(recording, &buffers, findings.sightings.active_ns.is_some(), &mut troubles);
        self.check_strictly(&troubles.diagnostics(), &origin.label)?;
        let staging = Staging::new(self.lake, &trace_id)?;
        stopwatch.serial("catalog");

        let store = StackStore::default();
        let surveyed =
            Surveyed { recording, buffers: &buffers, chunks: &chunks, findings: &findings, catalog: &catalog };
        let mut decoded = decode(surveyed, &store, &staging.folder, &advance)?;
        troubles.absorb(decoded.troubles);
        stopwatch.parallel("decode", decoded.serial);

        let start_frames = stacks::start_frames(&catalog, &store, &mut decoded.frames);
        let (store, stack_order) = (store.finish(), decoded.stacks.in_order());
        let mut frames = stacks::frame_rows(&store, stack_order, &mut decoded.frames, &catalog.images);
        stopwatch.serial("number frames");
        let wanted: Vec<_> = frames.iter().map(|frame| frame.wanted()).collect();
        frames
            .iter_mut()
            .zip(symbolize(&wanted, &self.symbols, &mut troubles))
            .for_each(|(frame, symbol)| frame.symbol = symbol);
        stopwatch.parallel("symbolize", Duration::ZERO);

        let diagnostics = troubles.diagnostics();
        let record_count = counts.values().map(|tally| tally.count).sum();
        let small_tables: [SmallTable; _] = [
            (&FRAMES, &|| stacks::frames(&frames)),
            (&IMAGES, &|| lifetimes::images(&catalog)),
            (&FILES, &|| lifetimes::files(&catalog)),
            (&THREADS, &|| lifetimes::threads(&catalog, &start_frames)),
            (&PROCESSES, &|| lifetimes::processes(&catalog)),
            (&SYSCONFIG, &|| summary::sysconfig(&findings.definitions)),
            (&MARKS, &|| summary::marks(&findings.definitions)),
            (&EVENT_COUNTS, &|| summary::event_counts(&counts)),
            (&DIAGNOSTICS, &|| summary::diagnostics(&diagnostics)),
            (&TAGS, &|| summary::tags(&tags)),
            (&TRACES, &|| summary::traces(&name, origin, recording, &findings, &catalog, record_count)),
        ];
        let write = |(table, columns): &SmallTable| {
            let start = Instant::now();
            staging.folder.write(table, columns()).map(|()| start.elapsed())
        };
        let (times, stacks_written) = rayon::join(
            || small_tables.par_iter().with_max_len(1).map(write).collect::<Result<Vec<_>>>(),
            || stacks::write_stacks(&staging.folder, &store, stack_order, &decoded.frames, &frames),
        );
        stacks_written?;
        stopwatch.parallel("other tables", times?.into_iter().max().unwrap_or_default());

        let replaces = self.options.force || stored.is_some();
        if !staging.commit(replaces)?
            && let Some(rival) = StoredTrace::read(&self.lake.join(&trace_id))?
        {
            return self.keep(&rival, &origin.label);
        }
        stopwatch.serial("commit");
        let status = if stored.is_some() { Status::Replaced } else { Status::Added };
        let (file, bytes, phases) = (origin.label.clone(), recording.size(), stopwatch.phases);
        Ok(Ingested { trace_id, name, file, status, record_count, bytes, diagnostics, phases })
    }

    /// The stored copy, if any, and the name and tags that the trace is to have.
    fn what_to_keep(
        &self,
        trace_id: &str,
        origin: &Origin,
    ) -> Result<(Option<StoredTrace>, String, BTreeMap<String, String>)> {
        // `--force` is also the repair for a stored trace that cannot be read.
        let stored = StoredTrace::read(&self.lake.join(trace_id))
            .or_else(|error| if self.options.force { Ok(None) } else { Err(error) })?;
        let mut tags = match &stored {
            Some(stored) if stored.format_version > FORMAT_VERSION.into() => {
                return Err(Error::new(stored.folder.display(), Cause::NewerFormat(stored.format_version)));
            }
            Some(stored) if self.options.force => stored.tags().unwrap_or_default(),
            Some(stored) => stored.tags()?,
            None => BTreeMap::new(),
        };
        tags.extend(self.options.tags.clone());
        let name = self
            .options
            .name
            .as_ref()
            .or(stored.as_ref().map(|stored| &stored.name))
            .unwrap_or(&origin.default_name)
            .clone();
        Ok((stored, name, tags))
    }

    pub fn is_current(&self, stored: &StoredTrace) -> bool {
        !self.options.force && stored.decoder_version == i64::from(DECODER_VERSION)
    }

    /// Leaves a stored trace as it is, but for new tags.
    pub fn keep(&self, stored: &StoredTrace, label: &str) -> Result<Ingested> {
        let diagnostics = stored.diagnostics()?;
        self.check_strictly(&diagnostics, label)?;
        let mut tags = stored.tags()?;
        if self.options.tags.iter().any(|(key, value)| tags.get(key) != Some(value)) {
            tags.extend(self.options.tags.clone());
            let staging = Staging::new(self.lake, &stored.trace_id)?;
            staging.folder.write(&TAGS, summary::tags(&tags))?;
            staging.commit_table(&TAGS)?;
        }
        Ok(Ingested {
            trace_id: stored.trace_id.clone(),
            name: stored.name.clone(),
            file: label.to_owned(),
            status: Status::Present,
            record_count: stored.record_count,
            bytes: stored.file_bytes,
            diagnostics,
            phases: Vec::new(),
        })
    }

    fn check_strictly(&self, diagnostics: &[Diagnostic], label: &str) -> Result<()> {
        match diagnostics.iter().find(|found| self.options.strict && found.severity == Severity::Loss) {
            Some(loss) => Err(Error::new(label, Cause::Strict(loss.message.clone()))),
            None => Ok(()),
        }
    }
}

/// The header's count, unless buffers name more CPUs.
fn cpu_count(recording: &Recording, buffers: &[Buffer]) -> usize {
    let stated = recording.files.iter().map(|file| (file.header.cpu_count as usize).min(MAX_CPUS));
    stated.chain(buffers.iter().map(|buffer| usize::from(buffer.header.cpu) + 1)).max().unwrap_or(1)
}

fn warn_of_uneven_cpus(recording: &Recording, buffers: &[Buffer], has_events: bool, troubles: &mut Troubles) {
    if has_events {
        troubles.add(Trouble::SharedBuffers, recording.header().shares_buffers().into());
        if let Some(complete_ns) = complete_from_ns(recording, buffers) {
            troubles.add(Trouble::Wrapped, (complete_ns.max(1) as u64).div_ceil(1_000_000));
        }
    }
}
