use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use xparq_lake::Cancellation;

use crate::error::{Error, IngestCause, Result};

/// How to ingest. Start from the default and set what you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The name to give the traces. By default each is named after its file.
    pub name: Option<String>,
    pub tags: BTreeMap<String, String>,
    /// Interleave all inputs, the files of one recording, into one trace.
    pub merge: bool,
    /// Where PDBs are, in the syntax of `_NT_SYMBOL_PATH`.
    pub symbols: Option<String>,
    /// How many threads to use. The default is one for each CPU.
    pub threads: Option<usize>,
    /// Refuse a trace that is damaged or has lost events.
    pub strict: bool,
    /// Ingest a trace again even if the lake already has it. It keeps its name and tags.
    pub force: bool,
    /// Where archives are unpacked; by default the system's temporary folder.
    pub temp_dir: Option<PathBuf>,
    /// How many bytes of a trace a worker decodes at a time. It affects speed and memory, but never the rows.
    pub chunk_bytes: Option<usize>,
    /// Where symbol names are cached between runs, in the syntax of `_NT_SYMCACHE_PATH`.
    pub symbol_cache: Option<String>,
    /// Ask symbol servers again for PDBs that they did not have a short while ago.
    pub retry_missing: bool,
    /// A pattern that takes tags from the end of each file's path, such as `{build}/{test}/{run}.etl`.
    pub tag_pattern: Option<String>,
    /// A CSV file of tags, with a column `file` and a column for each tag.
    pub tag_file: Option<PathBuf>,
    /// The event tables to fill. An empty list means all.
    pub tables: Vec<String>,
    /// The providers that `events` keeps, by name or GUID. An empty list means all.
    pub providers: Vec<String>,
    /// XML manifests, for providers whose schemas the traces lack.
    pub manifests: Vec<PathBuf>,
    /// Lets another thread stop the work. Finished traces stay in the lake, and unfinished ones leave nothing
    /// behind.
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
