use std::collections::BTreeMap;
use std::path::PathBuf;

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
}
