//! Takes a list of inputs through the pipeline. One bad file does not stop the others.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::error::{Error, InFile, Result};
use crate::input::{Candidate, TraceFile, candidates, name_inside, open_traces};
use crate::pipeline::{Origin, Pipeline};
use crate::recording::Recording;
use crate::store::{Source, StoredTrace};
use crate::symbols::SymbolPath;
use crate::{Ingested, Observer, Options};

/// Ingests every trace that `inputs` name into the folder `lake`, which is created if need be.
///
/// An input is an .etl file, a zip, 7z or gzip archive, a folder to search, or a pattern with `*`.
/// There is one result for each trace found and for each input that failed.
pub fn ingest(
    inputs: &[PathBuf],
    lake: &Path,
    options: &Options,
    observer: &dyn Observer,
) -> Vec<Result<Ingested, Error>> {
    let symbols = SymbolPath::parse(options.symbols.as_deref().unwrap_or_default());
    symbols.ignored.iter().for_each(|reason| observer.noted(&format!("symbol path: {reason}")));
    let mut batch = Batch {
        pipeline: Pipeline { lake, options, symbols, observer },
        temp_dir: options.temp_dir.clone().unwrap_or_else(std::env::temp_dir),
        by_source: stored_by_source(lake),
        to_merge: Vec::new(),
        sources_to_merge: Vec::new(),
        results: Vec::new(),
    };
    match rayon::ThreadPoolBuilder::new().num_threads(options.threads.unwrap_or(0)).build().in_file(lake) {
        Ok(pool) => pool.install(|| batch.run(inputs)),
        Err(error) => batch.report(Err(error)),
    }
    batch.results
}

/// A trace that cannot be read here is reported if an input turns out to be that trace.
fn stored_by_source(lake: &Path) -> HashMap<Source, Vec<StoredTrace>> {
    let mut by_source: HashMap<Source, Vec<StoredTrace>> = HashMap::default();
    for folder in xparq_schema::trace_folders(lake).unwrap_or_default() {
        if let Ok(Some(stored)) = StoredTrace::read(&folder)
            && let Some(source) = stored.source.clone()
        {
            by_source.entry(source).or_default().push(stored);
        }
    }
    by_source
}

struct Batch<'a> {
    pipeline: Pipeline<'a>,
    temp_dir: PathBuf,
    by_source: HashMap<Source, Vec<StoredTrace>>,
    to_merge: Vec<TraceFile>,
    sources_to_merge: Vec<(PathBuf, Option<Source>)>,
    results: Vec<Result<Ingested>>,
}

impl Batch<'_> {
    fn run(&mut self, inputs: &[PathBuf]) {
        let expanded: Vec<_> = inputs.iter().map(|input| candidates(input)).collect();
        self.pipeline.observer.batch_started(expanded.iter().map(|(files, _)| files.len()).sum());
        for (files, nothing_found) in expanded {
            let before = (self.results.len(), self.to_merge.len());
            for file in files {
                if let Err(error) = file.and_then(|file| self.add_file(&file)) {
                    self.report(Err(error));
                }
            }
            if before == (self.results.len(), self.to_merge.len()) {
                self.report(Err(nothing_found));
            }
        }
        // A merge that lacks one of its files would be another trace than the one asked for.
        if !self.to_merge.is_empty() && self.results.is_empty() {
            let result = self.merge();
            self.report(result);
        }
    }

    fn report(&mut self, result: Result<Ingested>) {
        self.pipeline.observer.finished(&result);
        self.results.push(result);
    }

    fn add_file(&mut self, file: &Candidate) -> Result<()> {
        let label = file.path.display().to_string();
        self.pipeline.observer.file_started(&label);
        let source = Source::of(&file.path);
        if let Some(unchanged) = source.as_ref().and_then(|source| self.unchanged(source)) {
            unchanged.iter().for_each(|stored| self.report(self.pipeline.keep(stored, &label)));
            return Ok(());
        }
        let traces = match open_traces(&file.path, &self.temp_dir) {
            Err(error) if !file.must_be_trace && error.is_other_kind_of_file() => return Ok(()),
            opened => opened?,
        };
        let source_traces = traces.len();
        if self.pipeline.options.merge {
            self.sources_to_merge.push((file.path.clone(), source.clone()));
        } else if source_traces > 1 {
            let advice = "each becomes a trace; if they are one recording, ingest them with --merge";
            self.pipeline.observer.noted(&format!("{label} holds {source_traces} .etl files and {advice}"));
        }
        for trace in traces {
            match trace {
                Ok(trace) if self.pipeline.options.merge => self.to_merge.push(trace),
                Ok(trace) => {
                    let origin = Origin {
                        label: trace.label.clone(),
                        default_name: trace.name.clone(),
                        source: source.clone(),
                        source_traces,
                    };
                    self.report(
                        Recording::new(vec![trace]).and_then(|recording| self.pipeline.run(&recording, &origin)),
                    );
                }
                Err(error) => self.report(Err(error)),
            }
        }
        Ok(())
    }

    /// The traces that this very file gave before, if the lake has them all and none is to be redone.
    fn unchanged(&self, source: &Source) -> Option<Vec<StoredTrace>> {
        let stored = self.by_source.get(source).filter(|_| !self.pipeline.options.merge)?;
        let separate: Vec<StoredTrace> =
            stored.iter().filter(|trace| !trace.is_merge && self.pipeline.is_current(trace)).cloned().collect();
        (separate.first()?.source_traces == separate.len()).then_some(separate)
    }

    fn merge(&mut self) -> Result<Ingested> {
        let recording = Recording::new(std::mem::take(&mut self.to_merge))?;
        let first = &recording.files[0];
        let origin = match &self.sources_to_merge[..] {
            [(archive, source)] if recording.files.len() > 1 => Origin {
                label: archive.display().to_string(),
                default_name: name_inside(archive),
                source: source.clone(),
                source_traces: 1,
            },
            _ => {
                Origin { label: first.label.clone(), default_name: first.name.clone(), source: None, source_traces: 1 }
            }
        };
        self.pipeline.run(&recording, &origin)
    }
}
