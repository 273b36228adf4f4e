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
        let folder = file.parent().and_then(Path::file_name).and_then(|name| name.to_str());
        let id = folder.filter(|name| crate::is_trace_id(name)).unwrap_or("ID");
        let repair = format!("ingest the trace again with --force, or delete it with `xparq rm LAKE --trace {id}`");
        Self::new(file, format!("cannot be read ({cause}); {repair}"))
    }
}
