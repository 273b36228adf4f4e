//! Finds the files that may be a wanted PDB.

use std::path::{Path, PathBuf};

use crate::kernel::image::PdbIdentity;

/// The folders of a path in the syntax of `_NT_SYMBOL_PATH`.
#[derive(Default)]
pub struct SymbolPath {
    folders: Vec<PathBuf>,
    /// Entries that cannot be searched, each with the reason.
    pub ignored: Vec<String>,
}

impl SymbolPath {
    pub fn parse(text: &str) -> Self {
        let mut path = Self::default();
        let is_keyword = |part: &str| {
            ["srv", "symsrv", "symsrv.dll", "cache"].iter().any(|keyword| part.eq_ignore_ascii_case(keyword))
        };
        for entry in text.split(';') {
            let parts = entry.split('*').map(|part| part.trim_matches([' ', '\t', '"']));
            for part in parts.filter(|part| !(part.is_empty() || entry.contains('*') && is_keyword(part))) {
                if part.contains("://") {
                    path.ignored.push(format!("{part} is a symbol server, and only folders are searched"));
                } else if Path::new(part).is_dir() {
                    path.folders.push(part.into());
                } else {
                    path.ignored.push(format!("{part} is not a folder"));
                }
            }
        }
        path
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    /// In each folder: the layout of a symbol store, of a two-tier one, and the loose file.
    pub fn candidates<'a>(&'a self, pdb: &'a PdbIdentity) -> impl Iterator<Item = PathBuf> + 'a {
        let (name, key) = (pdb.name.as_str(), format!("{:032X}{:X}", pdb.guid.0, pdb.age));
        let tier: String = name.chars().take(2).collect();
        self.folders.iter().flat_map(move |folder| {
            let layouts: [&[&str]; 3] = [&[name, &key, name], &[&tier, name, &key, name], &[name]];
            layouts.into_iter().filter_map(|parts| find(folder, parts)).collect::<Vec<_>>()
        })
    }
}

/// Producers disagree on letter case. Matching against the folder's listing also means that no
/// name from a trace can lead outside it.
fn find(folder: &Path, parts: &[&str]) -> Option<PathBuf> {
    let Some((first, rest)) = parts.split_first() else {
        return folder.is_file().then(|| folder.to_owned());
    };
    let wanted = first.to_lowercase();
    let entries = folder.read_dir().ok()?.flatten();
    let mut matches: Vec<PathBuf> = entries
        .filter(|entry| entry.file_name().to_string_lossy().to_lowercase() == wanted)
        .map(|entry| entry.path())
        .collect();
    matches.sort();
    matches.iter().find_map(|path| find(path, rest))
}
