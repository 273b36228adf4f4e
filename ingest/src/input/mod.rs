//! From what the user names to open trace files: patterns, folders and archives.

mod archive;
mod candidates;
mod file;

pub use archive::{OpenedInput, name_inside, open_traces};
pub use candidates::{CandidateFile, candidates};
pub use file::TraceFile;
