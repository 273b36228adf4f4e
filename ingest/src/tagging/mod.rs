//! Finds a file's tags, which come from the options, from a pattern on its path and from a CSV file.

mod pattern;
mod table;

use std::path::Path;

use xparq_lake::{Tags, Warning, WarningKind};

use self::pattern::TagPattern;
use self::table::TagTable;
use crate::error::Result;
use crate::options::Options;
use crate::outcome::Observer;

pub struct Tagging<'a> {
    given: &'a Tags,
    pattern: Option<TagPattern>,
    table: Option<TagTable>,
    observer: &'a dyn Observer,
}

/// Returns the absolute path, with `/` as the separator on every system.
fn path_text(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().replace('\\', "/")
}

impl<'a> Tagging<'a> {
    pub fn new(options: &'a Options, observer: &'a dyn Observer) -> Result<Self> {
        let pattern = options.tag_pattern.as_deref().map(TagPattern::new).transpose()?;
        let table = options.tag_file.as_deref().map(|file| TagTable::read(file, observer)).transpose()?;
        Ok(Self { given: &options.tags, pattern, table, observer })
    }

    /// Matches the tag file's rows with the inputs. Call it once with all files, before [`Self::tags_of`].
    pub fn prepare<'p>(&mut self, files: impl Iterator<Item = &'p Path>) {
        if let Some(table) = &mut self.table {
            table.match_moved_files(&files.map(path_text).collect::<Vec<_>>(), self.observer);
        }
    }

    /// Returns the tags of `file`. The tag file overrides the pattern, and tags in the options override both.
    pub fn tags_of(&self, file: &Path) -> Tags {
        let path = path_text(file);
        let mut tags = Tags::new();
        let from_pattern =
            self.pattern.as_ref().map(|pattern| (pattern.tags_of(&path), "does not match the tag pattern"));
        let from_table = self.table.as_ref().map(|table| (table.tags_of(&path), "has no row in the tag file"));
        for (found, problem) in from_pattern.into_iter().chain(from_table) {
            match found {
                Some(found) => tags.extend(found),
                None => {
                    let message = format!("{} {problem}, and gets no tags from it", file.display());
                    self.observer.warning(&Warning::new(WarningKind::Tags, message));
                }
            }
        }
        tags.extend(self.given.clone());
        tags
    }

    pub fn finish(&self) {
        if let Some(message) = self.table.as_ref().and_then(TagTable::unused_rows) {
            self.observer.warning(&Warning::new(WarningKind::Advice, message));
        }
    }
}
