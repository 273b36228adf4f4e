//! The names of file keys, or of the registry's key blocks. Keys are reused, and most are named only at the end of the trace.

use foldhash::HashMap;

use super::paths::DriveLetters;
use crate::ids::{Id, PathId};
use crate::kernel::hooks;
use crate::survey::definitions::{FileNameRecord, When};

pub struct Naming {
    pub key: u64,
    pub ts_ns: i64,
    hook: u16,
    pub path: PathId,
}

pub struct FileNames {
    /// Distinct, by [`PathId`].
    pub paths: Vec<String>,
    /// By key and time.
    pub namings: Vec<Naming>,
}

impl FileNames {
    pub fn new(records: &[(When, FileNameRecord)], drives: &DriveLetters) -> Self {
        let mut ids: HashMap<String, PathId> = HashMap::default();
        let mut namings = Vec::with_capacity(records.len());
        for (when, record) in records.iter().filter(|(_, record)| !record.path.is_empty()) {
            let next = PathId::from_index(ids.len());
            let path = *ids.entry(drives.apply(&record.path)).or_insert(next);
            namings.push(Naming { key: record.key, ts_ns: when.ts_ns, hook: record.hook, path });
        }
        namings.sort_by_key(|naming| naming.key);
        let mut paths = vec![String::new(); ids.len()];
        for (path, id) in ids {
            paths[id.index()] = path;
        }
        Self { paths, namings }
    }

    /// The file of an operation on `key` that lasted from `start_ns` to `end_ns`.
    pub fn path_during(&self, key: u64, start_ns: i64, end_ns: i64) -> Option<PathId> {
        self.path_at(key, start_ns).or_else(|| self.path_at(key, end_ns))
    }

    /// A create names the key from then on, a delete up to then, and a rundown on both sides.
    pub fn path_at(&self, key: u64, ts_ns: i64) -> Option<PathId> {
        let later = self.namings.partition_point(|naming| (naming.key, naming.ts_ns) <= (key, ts_ns));
        let before = self.namings[..later].last().filter(|naming| naming.key == key);
        let after = self.namings.get(later).filter(|naming| naming.key == key);
        let created = before.filter(|naming| naming.hook == hooks::FILE_NAME_CREATE);
        let named_later = after.filter(|naming| naming.hook != hooks::FILE_NAME_CREATE);
        let still_named = before.filter(|naming| naming.hook != hooks::FILE_NAME_DELETE || naming.ts_ns == ts_ns);
        created.or(named_later).or(still_named).map(|naming| naming.path)
    }
}
