use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use xparq_lake::Cancellation;

use crate::error::{Error, IngestCause, Result};

/// How to ingest. Start from the default and set what you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The traces' name, in place of their files'.
    pub name: Option<String>,
    pub tags: BTreeMap<String, String>,
    /// Interleave all inputs, the files of one recording, into one trace.
    pub merge: bool,
    /// Where PDBs are, in the syntax of `_NT_SYMBOL_PATH`.
    pub symbols: Option<String>,
    /// By default, one for each CPU.
    pub threads: Option<usize>,
    /// Refuse a trace that is damaged or has lost events.
    pub strict: bool,
    /// Redo a trace that the lake has already. It keeps its name and tags.
    pub force: bool,
    /// Where archives are unpacked; by default the system's temporary folder.
    pub temp_dir: Option<PathBuf>,
    /// How much of a trace a worker takes at a time. It changes speed and memory, never the rows.
    pub chunk_bytes: Option<usize>,
    /// Where looked-up names are kept between runs, as `_NT_SYMCACHE_PATH` says.
    pub symbol_cache: Option<String>,
    /// Ask symbol servers again for PDBs that they did not have a short while ago.
    pub retry_missing: bool,
    /// Takes tags from the end of each file's path, as in `{build}/{test}/{run}.etl`.
    pub tag_pattern: Option<String>,
    /// A CSV file with a column `file`, and one for each tag.
    pub tag_file: Option<PathBuf>,
    /// The event tables to fill; if empty, all.
    pub tables: Vec<String>,
    /// The providers that `events` keeps, by name or GUID; if empty, all.
    pub providers: Vec<String>,
    /// XML manifests, for providers whose schemas the traces lack.
    pub manifests: Vec<PathBuf>,
    /// Lets another thread stop the work. Traces that are finished stay in the lake, and the others leave nothing.
    pub cancellation: Cancellation,
}

impl Options {
    /// Fails, naming `file`, if the work has been cancelled.
    pub(crate) fn check_cancelled(&self, file: impl Display) -> Result<()> {
        if self.cancellation.is_cancelled() { Err(Error::new(file, IngestCause::Cancelled)) } else { Ok(()) }
    }

    pub(crate) fn temp_folder(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }

    pub(crate) fn thread_count(&self) -> usize {
        self.threads.filter(|&threads| threads > 0).unwrap_or_else(xparq_lake::cpu_count)
    }
}
