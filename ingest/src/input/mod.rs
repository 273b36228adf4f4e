//! From what the user names to open trace files: patterns, folders and archives.

mod archive;
mod candidates;
mod file;

pub use archive::{Opened, name_inside, open_traces};
pub use candidates::{Candidate, candidates};
pub use file::TraceFile;
