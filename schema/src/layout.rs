use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::TRACES;

/// The version of the lake format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: i32 = 1;

/// The key under which each Parquet file's metadata holds [`FORMAT_VERSION`].
pub const FORMAT_VERSION_KEY: &str = "xparq.format_version";

/// Unfinished traces lie in subfolders of this one, too deep for `LAKE/*/samples.parquet` to match.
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
