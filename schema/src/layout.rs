use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::core_tables::TRACES;

/// The folder in a lake that holds unfinished traces. They are nested too deep for `LAKE/*/samples.parquet` to match
/// them.
pub const STAGING_FOLDER: &str = ".staging";

/// The folders of the complete traces in `lake`, sorted.
pub fn trace_folders(lake: &Path) -> io::Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for entry in fs::read_dir(lake)? {
        let folder = entry?.path();
        if folder.join(TRACES.file_name()).is_file() {
            folders.push(folder);
        }
    }
    folders.sort();
    Ok(folders)
}
