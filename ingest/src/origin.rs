use std::path::PathBuf;

use xparq_lake::{Source, Tags};
use xparq_symbols::OpenPdb;

/// Where a recording came from.
pub struct Origin<'a> {
    /// The name that error messages use for the recording.
    pub label: String,
    pub default_name: String,
    pub source: Option<Source>,
    /// How many traces the source file holds.
    pub source_traces: usize,
    pub tags: &'a Tags,
    pub nearby: &'a PdbLocations,
}

/// Where the PDBs that come with a trace are.
#[derive(Default)]
pub struct PdbLocations {
    /// The PDBs in the trace's archive.
    pub packed: Vec<OpenPdb>,
    /// The files that the trace came from.
    pub sources: Vec<PathBuf>,
}
