//! Turns the kernel's device paths into paths with drive letters.

use foldhash::{HashMap, HashSet};
use xparq_etl::kernel::sysconfig::SystemInfo;

use crate::findings::definitions::RecordTime;

pub struct DriveLetters {
    /// Prefixes and their replacements, the longest prefix first.
    mappings: Vec<(String, String)>,
}

impl DriveLetters {
    pub fn new(records: &[(RecordTime, SystemInfo)]) -> Self {
        // These prefixes need no volume mapping from a merge, because what follows `\??\` is already a DOS path.
        let mut mappings = vec![(r"\??\UNC\".to_owned(), r"\\".to_owned()), (r"\??\".to_owned(), String::new())];
        for (_, record) in records {
            match record {
                SystemInfo::VolumeMapping { device, drive } if !device.is_empty() => {
                    mappings.push((device.clone(), drive.clone()))
                }
                // Windows 7 and 8 log image loads without the device, so add the drive to paths in the Windows
                // folder.
                SystemInfo::Paths { windows, .. } => {
                    let folder = format!("{}\\", windows.trim_end_matches('\\'));
                    if let Some((_, without_drive)) = folder.split_once(':').filter(|(_, rest)| rest.len() > 1) {
                        mappings.push((without_drive.to_owned(), folder.clone()));
                    }
                }
                _ => {}
            }
        }
        mappings.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        Self { mappings }
    }

    pub fn apply(&self, path: &str) -> String {
        let replace = |(prefix, replacement): &(String, String)| {
            let (start, rest) = path.split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix).then(|| [replacement, rest].concat())
        };
        self.mappings.iter().find_map(replace).unwrap_or_else(|| path.to_owned())
    }
}

/// Returns whether `path` starts at a root but names no device or drive, as `\Program Files\app.exe` does.
pub fn lacks_device(path: &str) -> bool {
    let starts_with = |prefix: &str| path.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    path.starts_with('\\') && ![r"\\", r"\Device\", r"\SystemRoot\"].into_iter().any(starts_with)
}

/// Finds the drive of each path in `lacking` by looking for the same path in `full`. The keys of the result are in
/// lower case, and a value is `None` if `full` has the path on several drives.
pub fn complete_from<'a>(
    lacking: impl Iterator<Item = &'a str>,
    full: impl Iterator<Item = &'a str>,
) -> HashMap<String, Option<char>> {
    let lacking: HashSet<String> = lacking.map(str::to_ascii_lowercase).collect();
    let sizes: HashSet<usize> = lacking.iter().map(String::len).collect();
    let mut drives = HashMap::default();
    for (drive, rest) in full.filter_map(|path| Some((path.chars().next()?, path.get(1..)?.strip_prefix(':')?))) {
        if let Some(path) =
            sizes.contains(&rest.len()).then(|| rest.to_ascii_lowercase()).filter(|path| lacking.contains(path))
        {
            let only: &mut Option<char> = drives.entry(path).or_insert(Some(drive));
            *only = only.filter(|known| *known == drive);
        }
    }
    drives
}
