//! Finds the path of a file key, or of a registry key control block, at a given time. Keys are reused, and most are
//! named only by the rundown at the end of the trace.

use foldhash::HashMap;
use xparq_etl::hooks;

use super::paths::DriveLetters;
use crate::findings::definitions::{FileNameRecord, FileObjectRecord, RecordTime};
use crate::ids::{Id, PathId};

/// A record that gives a key's path: a create, a delete or a rundown.
pub struct Naming {
    pub key: u64,
    pub ts_ns: i64,
    hook: u16,
    pub path: PathId,
}

/// A file object that was opened at `from_ns`, and had `key` at least until `until_ns`.
struct Opening {
    key: u64,
    from_ns: i64,
    until_ns: i64,
    /// The path, or `None` if the object was opened before the trace began. `from_ns` is then its first use.
    path: Option<PathId>,
}

pub struct FileNames {
    /// The distinct paths, indexed by [`PathId`].
    pub paths: Vec<String>,
    /// The name records, sorted by key and then by time.
    pub namings: Vec<Naming>,
    /// The opened file objects, sorted by key and then by time.
    openings: Vec<Opening>,
}

impl FileNames {
    pub fn new(
        records: &[(RecordTime, FileNameRecord)],
        objects: &[(RecordTime, FileObjectRecord)],
        drives: &DriveLetters,
    ) -> Self {
        let mut ids: HashMap<String, PathId> = HashMap::default();
        let mut path_id = |path: &str| {
            let next = PathId::from_index(ids.len());
            *ids.entry(drives.apply(path)).or_insert(next)
        };
        let mut namings = Vec::with_capacity(records.len());
        for (when, record) in records.iter().filter(|(_, record)| !record.path.is_empty()) {
            let path = path_id(&record.path);
            namings.push(Naming { key: record.key, ts_ns: when.ts_ns, hook: record.hook, path });
        }
        namings.sort_by_key(|naming| naming.key);
        let openings = openings(objects, path_id);
        let mut paths = vec![String::new(); ids.len()];
        for (path, id) in ids {
            paths[id.index()] = path;
        }
        Self { paths, namings, openings }
    }

    /// Returns the path for an operation on `key` that lasted from `start_ns` to `end_ns`, or `None` if it is
    /// unknown.
    pub fn path_during(&self, key: u64, start_ns: i64, end_ns: i64) -> Option<PathId> {
        self.path_at(key, start_ns)
            .or_else(|| self.path_at(key, end_ns))
            .or_else(|| self.opened_as(key, start_ns, end_ns))
    }

    /// Returns the path with which a file object that has `key` was opened, or `None` if there is none. This is the
    /// fallback for a key that no record names. The cache manager writes a file after it is closed, so the path
    /// stays valid until the key is reused.
    fn opened_as(&self, key: u64, start_ns: i64, end_ns: i64) -> Option<PathId> {
        /// Bounds the search in a file that is opened thousands of times.
        const MAX_CANDIDATES: usize = 64;
        let later = self.openings.partition_point(|opening| (opening.key, opening.from_ns) <= (key, end_ns));
        let earlier = self.openings[..later].iter().rev().take_while(|opening| opening.key == key);
        let mut still_open = earlier.clone().take(MAX_CANDIDATES).filter(|opening| opening.until_ns >= start_ns);
        still_open.find_map(|opening| opening.path).or_else(|| {
            let last = earlier.clone().next()?;
            // `path_at` found nothing, so any earlier name record is a delete. One since the open has freed the
            // key.
            let namings =
                &self.namings[..self.namings.partition_point(|naming| (naming.key, naming.ts_ns) <= (key, end_ns))];
            last.path.filter(|_| namings.last().is_none_or(|naming| (naming.key, naming.ts_ns) < (key, last.from_ns)))
        })
    }

    /// Returns the path of `key` at `ts_ns`, or `None` if no record names it then. A create record applies from its
    /// time on, a delete record up to its time, and a rundown record both before and after.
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

fn openings(records: &[(RecordTime, FileObjectRecord)], mut path_id: impl FnMut(&str) -> PathId) -> Vec<Opening> {
    let mut openings: Vec<Opening> = Vec::new();
    // Both maps are keyed by file object. `opened` holds the time and path of its open until its key is known, and
    // `linked` then holds its index in `openings`.
    let mut opened: HashMap<u64, (i64, &str)> = HashMap::default();
    let mut linked: HashMap<u64, usize> = HashMap::default();
    for (RecordTime { ts_ns, .. }, record) in records {
        match *record {
            FileObjectRecord::Opened { object, ref path } => {
                opened.insert(object, (*ts_ns, path));
                linked.remove(&object);
            }
            FileObjectRecord::Linked { object, key, closes } => {
                if linked.get(&object).is_none_or(|&place| openings[place].key != key) {
                    let (from_ns, path) = opened.remove(&object).unwrap_or((*ts_ns, ""));
                    linked.insert(object, openings.len());
                    openings.push(Opening {
                        key,
                        from_ns,
                        until_ns: *ts_ns,
                        path: (!path.is_empty()).then(|| path_id(path)),
                    });
                }
                openings[linked[&object]].until_ns = *ts_ns;
                if closes {
                    linked.remove(&object);
                }
            }
        }
    }
    openings.sort_by_key(|opening| (opening.key, opening.from_ns));
    openings
}
