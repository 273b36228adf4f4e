//! Commits to an object store, which has no rename: `traces.parquet` goes last, and makes the trace visible.

use std::fs;

use xparq_schema::{TABLES, TAGS, TRACES};

use crate::error::{Cause, InFile, Result};
use crate::names::{BEING_REDONE, manifest_file};
use crate::parallel::map_in_parallel;
use crate::recipe::Recipe;
use crate::remote::Remote;
use crate::staged_folder::StagedFolder;
use crate::table_reader::{Tags, read_rows, tag_of};

const UPLOADS_AT_ONCE: usize = 8;
const TAG_ATTEMPTS: usize = 100;

/// With `hides_old`, the stored rows differ from the new ones, so readers must never get some of each.
pub fn trace(
    remote: &Remote,
    staged: &StagedFolder,
    recipe: &Recipe,
    hides_old: bool,
    add_tags: &dyn Fn(&mut Tags),
) -> Result<()> {
    let description = TRACES.file_name();
    if hides_old && let Some((old, _)) = remote.get(&description)? {
        remote.put(BEING_REDONE, old)?;
        remote.delete(&description)?;
    }
    let upload = |name: &String| remote.upload(name, &staged.path.join(name));
    let others = TABLES.iter().filter(|table| ![TRACES.name, TAGS.name].contains(&table.name));
    let others: Vec<String> =
        others.map(|table| table.file_name()).chain(recipe.manifest_hashes().map(manifest_file)).collect();
    map_in_parallel(&others, UPLOADS_AT_ONCE, upload).into_iter().collect::<Result<(), _>>()?;
    change_tags(remote, staged, true, add_tags)?;
    upload(&description)?;
    // An account may be allowed to write but not to delete.
    if remote.head(BEING_REDONE)?.is_some() {
        remote.delete(BEING_REDONE)?;
    }
    Ok(())
}

/// Writes only over the version that it read, so that no other machine's change is lost.
pub fn change_tags(remote: &Remote, staged: &StagedFolder, repairs: bool, change: &dyn Fn(&mut Tags)) -> Result<Tags> {
    let name = TAGS.file_name();
    let (url, new) = (remote.url_of(&name), staged.path.join(&name));
    for _ in 0..TAG_ATTEMPTS {
        let (bytes, version) = remote.get(&name)?.unzip();
        let stored = bytes.map(|bytes| read_rows(bytes, &url, &TAGS, &[], tag_of));
        let mut tags: Tags =
            stored.filter(|rows| rows.is_ok() || !repairs).transpose()?.into_iter().flatten().collect();
        change(&mut tags);
        staged.write_tags(&tags)?;
        if remote.put_if_unchanged(&name, fs::read(&new).in_file(&new)?.into(), version)? {
            return Ok(tags);
        }
    }
    Err(Cause::Contended).in_file(&url)
}
