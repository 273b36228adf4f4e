//! Turns the user's inputs (files, patterns, folders and archives) into open trace files.

mod archive;
mod candidates;
mod file;

pub use archive::{OpenedInput, name_inside, open_traces};
pub use candidates::{CandidateFile, candidates};
pub use file::TraceFile;
