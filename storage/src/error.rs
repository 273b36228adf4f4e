use std::fmt::Display;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", file.display())]
pub struct Error {
    pub file: PathBuf,
    pub cause: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(file: &Path, cause: impl Display) -> Self {
        Self { file: file.to_owned(), cause: cause.to_string() }
    }

    /// A table's file is missing or is not what was written.
    pub fn damaged(file: &Path, cause: impl Display) -> Self {
        let repair = "ingest the trace again with --force, or delete it with `xparq rm LAKE --trace ID`";
        Self::new(file, format!("cannot be read ({cause}); {repair}"))
    }
}
