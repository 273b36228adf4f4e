//! Takes a list of inputs through the pipeline. One bad file does not stop the others.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use xparq_lake::{LakeWriter, Source, StoredTrace, Tags, Warning, WarningKind, map_in_parallel, message};

use crate::choice::Choice;
use crate::error::{Error, Result, WithFilePath};
use crate::frame_names::FrameNamer;
use crate::input::{CandidateFile, OpenedInput, TraceFile, candidates, name_inside, open_traces};
use crate::options::Options;
use crate::origin::{Origin, PdbLocations};
use crate::outcome::{Ingested, Observer};
use crate::pipeline::Pipeline;
use crate::recording::Recording;
use crate::tagging::Tagging;
use crate::workers::thread_pool;

/// Files up to this size are ingested concurrently, because one small file cannot keep many threads busy.
const SMALL_FILE_BYTES: u64 = 32 << 20;

/// Ingests every trace that `inputs` name into `lake`: a folder, which is created if need be, or the
/// URL of an object store.
///
/// An input is an .etl file, a zip, 7z or gzip archive, a folder to search, or a pattern with `*`.
/// There is one result for each trace found and for each input that failed.
pub fn ingest(
    inputs: &[PathBuf],
    lake: &Path,
    options: &Options,
    observer: &dyn Observer,
) -> Vec<Result<Ingested, Error>> {
    let mut batch = match IngestBatch::new(lake, options, observer) {
        Ok(batch) => batch,
        Err(error) => return vec![reported(Err(error), observer)],
    };
    let expanded: Vec<_> = inputs.iter().map(|input| candidates(input)).collect();
    batch
        .tagging
        .prepare(expanded.iter().flat_map(|(files, _)| files.iter().flatten()).map(|file| file.path.as_path()));
    observer.batch_started(expanded.iter().map(|(files, _)| files.len()).sum());
    let results = if options.merge { batch.merged(expanded) } else { batch.separately(expanded) };
    batch.tagging.finish();
    batch.pipeline.symbols.finish();
    results
}

fn reported(result: Result<Ingested>, observer: &dyn Observer) -> Result<Ingested> {
    observer.finished(&result);
    result
}

/// The files that one input expands to, and the error to report if none of them holds a trace.
type ExpandedInput = (Vec<Result<CandidateFile>>, Error);

struct IngestBatch<'a> {
    pipeline: Pipeline<'a>,
    tagging: Tagging<'a>,
    by_source: HashMap<Source, Vec<StoredTrace>>,
}

impl<'a> IngestBatch<'a> {
    fn new(lake: &Path, options: &'a Options, observer: &'a dyn Observer) -> Result<Self> {
        let choice = Choice::new(options)?;
        let tagging = Tagging::new(options, observer)?;
        let lake = LakeWriter::open(lake, &options.temp_folder())?;
        // A local folder that does not exist yet is an empty lake.
        let folders =
            lake.root.traces().or_else(|error| if lake.root.remote.is_none() { Ok(Vec::new()) } else { Err(error) })?;
        let mut by_source: HashMap<Source, Vec<StoredTrace>> = HashMap::default();
        // Unreadable stored traces are skipped here. The error is reported later if an input has the same trace id.
        for stored in
            map_in_parallel(&folders, lake.root.read_concurrency(), StoredTrace::read).into_iter().flatten().flatten()
        {
            if let Some(source) = stored.source.clone() {
                by_source.entry(source).or_default().push(stored);
            }
        }
        let symbols = FrameNamer::new(options, observer);
        Ok(Self { pipeline: Pipeline { lake, options, choice, symbols, observer }, tagging, by_source })
    }

    fn report(&self, result: Result<Ingested>) -> Result<Ingested> {
        reported(result, self.pipeline.observer)
    }

    /// Ingests each trace separately: first the small files concurrently, then each large file on all threads. The
    /// results are in input order.
    fn separately(&self, inputs: Vec<ExpandedInput>) -> Vec<Result<Ingested>> {
        let observer = self.pipeline.observer;
        let threads = self.pipeline.options.thread_count();
        let files: Vec<&CandidateFile> = inputs.iter().flat_map(|(files, _)| files.iter().flatten()).collect();
        let is_small = |file: &&CandidateFile| {
            files.len() > 1 && file.path.metadata().is_ok_and(|found| found.len() <= SMALL_FILE_BYTES)
        };
        let are_small: Vec<bool> = files.iter().map(is_small).collect();
        let small: Vec<&CandidateFile> =
            files.iter().zip(&are_small).filter_map(|(file, is_small)| is_small.then_some(*file)).collect();
        observer.trace_started(small.len() as u64);
        let of_small = map_in_parallel(&small, threads, |file| {
            let results = self.add_file(file, (threads / small.len()).max(1), &());
            observer.advanced(1);
            results
        });
        let mut of_small = of_small.into_iter();
        let mut are_small = are_small.into_iter();
        let mut results = Vec::new();
        for (files, nothing_found) in inputs {
            let before = results.len();
            for file in files {
                match file {
                    Ok(_) if are_small.next() == Some(true) => results.extend(of_small.next().into_iter().flatten()),
                    Ok(file) => results.extend(self.add_file(&file, threads, observer)),
                    Err(error) => results.push(self.report(Err(error))),
                }
            }
            if results.len() == before {
                results.push(self.report(Err(nothing_found)));
            }
        }
        results
    }

    fn add_file(&self, file: &CandidateFile, threads: usize, progress: &dyn Observer) -> Vec<Result<Ingested>> {
        self.try_file(file, threads, progress).unwrap_or_else(|error| vec![self.report(Err(error))])
    }

    fn try_file(&self, file: &CandidateFile, threads: usize, progress: &dyn Observer) -> Result<Vec<Result<Ingested>>> {
        let label = file.path.display().to_string();
        self.pipeline.options.check_cancelled(&label)?;
        self.pipeline.observer.file_started(&label);
        let source = Source::of(&file.path);
        if let Some(unchanged) = source.as_ref().and_then(|source| self.unchanged(source)) {
            let tags = self.tagging.tags_of(&file.path);
            return Ok(unchanged
                .into_iter()
                .map(|stored| self.report(self.pipeline.keep(stored, &label, &tags)))
                .collect());
        }
        let Some(OpenedInput { traces, pdbs }) = self.open(file)? else { return Ok(Vec::new()) };
        let source_traces = traces.len();
        if source_traces > 1 {
            let advice = message!(
            "{label} holds {source_traces} .etl files and each becomes a trace; "
            "if they are one recording, ingest them with " ["merge"]
            );
            self.pipeline.observer.warning(&Warning::new(WarningKind::Advice, advice));
        }
        let tags = self.tagging.tags_of(&file.path);
        let pool = thread_pool(threads).in_file(&file.path)?;
        let nearby = PdbLocations { packed: pdbs, sources: vec![file.path.clone()] };
        let ingest = |trace: TraceFile| {
            let label = trace.label.clone();
            let default_name = trace.name.clone();
            let origin =
                Origin { label, default_name, source: source.clone(), source_traces, tags: &tags, nearby: &nearby };
            pool.install(|| self.pipeline.run(&Recording::new(vec![trace])?, &origin, progress))
        };
        Ok(traces.into_iter().map(|trace| self.report(trace.and_then(ingest))).collect())
    }

    /// Opens the traces in `file`. Returns `None` for an unrelated file that a folder or a pattern happened to
    /// include.
    fn open(&self, file: &CandidateFile) -> Result<Option<OpenedInput>> {
        match open_traces(&file.path, self.pipeline.options) {
            Err(error) if !file.must_be_trace && error.is_other_kind_of_file() => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// Returns the stored traces that came from this unmodified file, so that it need not be read again. Returns
    /// `None` if any of them is missing from the lake or must be ingested again.
    fn unchanged(&self, source: &Source) -> Option<Vec<&StoredTrace>> {
        let stored = self.by_source.get(source)?.iter();
        let separate: Vec<&StoredTrace> =
            stored.filter(|trace| !trace.is_merge && self.pipeline.is_current(trace)).collect();
        (separate.first()?.source_traces == separate.len()).then_some(separate)
    }

    /// Ingests all inputs as the files of one recording.
    fn merged(&self, inputs: Vec<ExpandedInput>) -> Vec<Result<Ingested>> {
        let mut members = Vec::new();
        let mut nearby = PdbLocations::default();
        let mut tags = Tags::new();
        for (files, nothing_found) in inputs {
            let before = members.len();
            for file in files {
                let opened = file.and_then(|file| {
                    self.pipeline.observer.file_started(&file.path.display().to_string());
                    Ok(self.open(&file)?.map(|opened| (file.path, opened)))
                });
                match opened {
                    Ok(Some((path, OpenedInput { traces, pdbs }))) => {
                        members.extend(traces);
                        tags.extend(self.tagging.tags_of(&path));
                        nearby.packed.extend(pdbs);
                        nearby.sources.push(path);
                    }
                    Ok(None) => {}
                    Err(error) => members.push(Err(error)),
                }
            }
            if members.len() == before {
                members.push(Err(nothing_found));
            }
        }
        // If any file fails, nothing is ingested: a merge without it would be a different trace.
        if members.is_empty() || members.iter().any(Result::is_err) {
            return members.into_iter().filter_map(Result::err).map(|error| self.report(Err(error))).collect();
        }
        let merge = |recording: Recording| {
            let first = &recording.files[0];
            let (label, default_name, source) = match &nearby.sources[..] {
                [archive] if recording.files.len() > 1 => {
                    (archive.display().to_string(), name_inside(archive), Source::of(archive))
                }
                _ => (first.label.clone(), first.name.clone(), None),
            };
            let origin = Origin { label, default_name, source, source_traces: 1, tags: &tags, nearby: &nearby };
            let pool = thread_pool(self.pipeline.options.thread_count()).in_file(&self.pipeline.lake.root.path)?;
            pool.install(|| self.pipeline.run(&recording, &origin, self.pipeline.observer))
        };
        vec![self.report(Recording::new(members.into_iter().flatten().collect()).and_then(merge))]
    }
}
