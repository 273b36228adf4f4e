//! Files in which a large lake keeps what is slow to work out again. Anyone may delete them at any time.
//!
//! Nothing here can fail: a cache that cannot be read is absent, and one that cannot be written stays so. Each entry
//! is tied to the [`FileStamp`]s of the files that it was made from, so the traces' folders always have the last word.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use xparq_schema::{FORMAT_VERSION, TABLES};
use xxhash_rust::xxh3::xxh3_128;

use crate::stored::StoredTrace;

pub(crate) const CACHE_FOLDER: &str = ".xparq-cache";
/// Each trace keeps this many of its latest results.
const MAX_RESULTS: usize = 8;
const RESULT_EXTENSION: &str = "result";

/// What shows that a file has not changed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileStamp {
    size: u64,
    modified_ns: u64,
    /// The inode and the time of its last change, where the system has them. Programs cannot set these.
    identity: (u64, i64, i64),
}

impl FileStamp {
    /// Returns `None` if the file is missing, or so new that a second change could get the same time.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().ok()?;
        let since_1970 = modified.duration_since(UNIX_EPOCH).ok()?;
        let has_fine_times = since_1970.subsec_nanos() % 10_000_000 != 0;
        let resolution = Duration::from_millis(if has_fine_times { 20 } else { 2000 });
        let age = SystemTime::now().duration_since(modified).unwrap_or_else(|ahead| ahead.duration());
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = (0, 0, 0);
        (age > resolution).then_some(Self { size: metadata.len(), modified_ns: since_1970.as_nanos() as u64, identity })
    }

    pub fn modified(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.modified_ns)
    }
}

/// The checksum covers the release too, so that no release trusts what another wrote.
fn checksum(content: &[u8]) -> [u8; 16] {
    (xxh3_128(content) ^ xxh3_128(format!("{} {FORMAT_VERSION}", env!("CARGO_PKG_VERSION")).as_bytes())).to_le_bytes()
}

/// Returns `None` if the file is missing, damaged or half written.
pub(crate) fn read_checked(path: &Path) -> Option<Vec<u8>> {
    let mut content = fs::read(path).ok()?;
    let sum = content.split_off(content.len().checked_sub(16)?);
    (sum == checksum(&content)).then_some(content)
}

pub(crate) fn write_checked(path: &Path, content: &[u8]) {
    // Replacing the file, and not writing into it, also works on another user's file and never follows a link.
    let _ = fs::remove_file(path);
    let _ = path.parent().map(fs::create_dir_all);
    let _ = File::create_new(path).and_then(|mut file| file.write_all(&[content, &checksum(content)].concat()));
}

/// The place of something that was computed from one trace, as its files are now.
#[derive(PartialEq)]
pub struct StoredResult(PathBuf);

impl StoredResult {
    /// `key` must say all that the result depends on besides the trace. Returns `None` for a trace in an object store,
    /// and for one whose files are missing or have only just been written.
    pub fn of(trace: &StoredTrace, key: &str) -> Option<Self> {
        let lake = trace.folder.path.parent().filter(|_| trace.folder.remote.is_none())?;
        let tables = TABLES.iter().filter(|table| trace.recipe.has_file_of(table));
        let stamps: Vec<FileStamp> =
            tables.map(|table| FileStamp::of(&trace.folder.file(&table.file_name()))).collect::<Option<_>>()?;
        let name = xxh3_128(&serde_json::to_vec(&(key, trace, stamps)).ok()?);
        Some(Self(lake.join(CACHE_FOLDER).join(trace.folder.name()).join(format!("{name:032x}.{RESULT_EXTENSION}"))))
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        zstd::decode_all(&read_checked(&self.0)?[..]).ok()
    }

    pub fn write(&self, content: &[u8]) {
        if let (Some(folder), Ok(compressed)) = (self.0.parent(), zstd::bulk::compress(content, 1)) {
            keep_latest(folder, MAX_RESULTS - 1);
            write_checked(&self.0, &compressed);
        }
    }
}

fn keep_latest(folder: &Path, count: usize) {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut results: Vec<PathBuf> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == RESULT_EXTENSION)).collect();
    results.sort_by_cached_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
    results.iter().rev().skip(count).for_each(|path| drop(fs::remove_file(path)));
}

/// Deletes the stored results of the trace whose folder in `lake` is, or was, called `name`.
pub(crate) fn forget_results(lake: &Path, name: &str) {
    let folder = lake.join(CACHE_FOLDER).join(name);
    keep_latest(&folder, 0);
    let _ = fs::remove_dir(folder);
}
