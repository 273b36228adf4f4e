//! The index of a large lake: each trace's description and tags in one file, so that choosing a trace need not read
//! two Parquet files for every other.

use std::path::PathBuf;
use std::time::SystemTime;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xparq_schema::{TAGS, TRACES};

use crate::cache::{CACHE_FOLDER, FileStamp, forget_results, read_checked, write_checked};
use crate::folder::Folder;
use crate::parallel::map_in_parallel;
use crate::stored::StoredTrace;
use crate::table_reader::Tags;

/// A smaller lake is listed in a few milliseconds without an index.
const MIN_TRACES: usize = 32;

#[derive(Serialize, Deserialize)]
pub(crate) struct IndexEntry {
    /// The stamps of `traces.parquet` and `tags.parquet`.
    stamps: [FileStamp; 2],
    pub stored: StoredTrace,
    pub tags: Tags,
}

impl IndexEntry {
    /// When `traces.parquet` was written.
    pub fn written(&self) -> SystemTime {
        self.stamps[0].modified()
    }
}

fn stamps_of(folder: &Folder) -> Option<[FileStamp; 2]> {
    Some([FileStamp::of(&folder.file(&TRACES.file_name()))?, FileStamp::of(&folder.file(&TAGS.file_name()))?])
}

/// The stamps are taken before the files are read, so that a change in between makes the entry stale and not wrong.
fn read_entry(folder: &Folder, stamps: [FileStamp; 2]) -> Option<IndexEntry> {
    Some(IndexEntry { stamps, stored: StoredTrace::read(folder).ok()??, tags: folder.tags().ok()? })
}

fn index_file(lake: &Folder) -> PathBuf {
    lake.path.join(CACHE_FOLDER).join("index")
}

/// Returns an entry for each of `folders`, and brings the index up to date. Where there is none, as for a damaged trace
/// or in a small lake, the caller must read the folder.
pub(crate) fn entries(lake: &Folder, folders: &[Folder]) -> Vec<Option<IndexEntry>> {
    if lake.remote.is_some() || folders.len() < MIN_TRACES {
        return folders.iter().map(|_| None).collect();
    }
    let read_index = || read_checked(&index_file(lake)).and_then(|content| serde_json::from_slice(&content).ok());
    let mut known: HashMap<String, IndexEntry> = read_index().unwrap_or_default();
    let stamps = map_in_parallel(folders, lake.read_concurrency(), stamps_of);
    let mut entries: Vec<Option<IndexEntry>> = Vec::new();
    let mut stale = Vec::new();
    for (folder, stamps) in folders.iter().zip(stamps) {
        let mut entry = known.remove(&folder.name()).filter(|entry| Some(entry.stamps) == stamps);
        match (&mut entry, stamps) {
            (Some(entry), _) => entry.stored.folder = folder.clone(),
            (None, Some(stamps)) => stale.push((entries.len(), stamps)),
            (None, None) => {}
        }
        entries.push(entry);
    }
    let renewed =
        map_in_parallel(&stale, lake.read_concurrency(), |&(index, stamps)| read_entry(&folders[index], stamps));
    let has_changed = !known.is_empty() || renewed.iter().any(Option::is_some);
    stale.iter().zip(renewed).for_each(|(&(index, _), entry)| entries[index] = entry);
    if has_changed {
        known.keys().for_each(|gone| forget_results(&lake.path, gone));
        let by_name: HashMap<String, &IndexEntry> =
            entries.iter().flatten().map(|entry| (entry.stored.folder.name(), entry)).collect();
        write_checked(&index_file(lake), &serde_json::to_vec(&by_name).unwrap_or_default());
    }
    entries
}
