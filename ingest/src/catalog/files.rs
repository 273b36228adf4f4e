//! The names of file keys, or of the registry's key blocks. Keys are reused, and most are named only at the end of the trace.

use foldhash::HashMap;
use xparq_etl::hooks;

use super::paths::DriveLetters;
use crate::findings::definitions::{FileNameRecord, FileObjectRecord, RecordTime};
use crate::ids::{Id, PathId};

pub struct Naming {
    pub key: u64,
    pub ts_ns: i64,
    hook: u16,
    pub path: PathId,
}

/// A file object was opened at `from_ns`, and had this key until `until_ns` at least.
struct Opening {
    key: u64,
    from_ns: i64,
    until_ns: i64,
    /// `None` if it was opened before the trace; `from_ns` is then its first use.
    path: Option<PathId>,
}

pub struct FileNames {
    /// Distinct, by [`PathId`].
    pub paths: Vec<String>,
    /// By key and time.
    pub namings: Vec<Naming>,
    /// By key and time.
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

    /// The file of an operation on `key` that lasted from `start_ns` to `end_ns`.
    pub fn path_during(&self, key: u64, start_ns: i64, end_ns: i64) -> Option<PathId> {
        self.path_at(key, start_ns)
            .or_else(|| self.path_at(key, end_ns))
            .or_else(|| self.opened_as(key, start_ns, end_ns))
    }

    /// For a key that no record names: the path with which a file object that has the key was opened.
    /// The cache writes a file after it is closed, so the path lasts until the key's next use.
    fn opened_as(&self, key: u64, start_ns: i64, end_ns: i64) -> Option<PathId> {
        /// Bounds the search in a file that is opened thousands of times.
        const MAX_CANDIDATES: usize = 64;
        let later = self.openings.partition_point(|opening| (opening.key, opening.from_ns) <= (key, end_ns));
        let earlier = self.openings[..later].iter().rev().take_while(|opening| opening.key == key);
        let mut still_open = earlier.clone().take(MAX_CANDIDATES).filter(|opening| opening.until_ns >= start_ns);
        still_open.find_map(|opening| opening.path).or_else(|| {
            let last = earlier.clone().next()?;
            // Any naming before this time is a delete, which frees the key.
            let namings =
                &self.namings[..self.namings.partition_point(|naming| (naming.key, naming.ts_ns) <= (key, end_ns))];
            last.path.filter(|_| namings.last().is_none_or(|naming| (naming.key, naming.ts_ns) < (key, last.from_ns)))
        })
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

fn openings(records: &[(RecordTime, FileObjectRecord)], mut path_id: impl FnMut(&str) -> PathId) -> Vec<Opening> {
    let mut openings: Vec<Opening> = Vec::new();
    // By object: when and as what it was opened, and its place in `openings` once its key is known.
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
