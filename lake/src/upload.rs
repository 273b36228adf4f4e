//! Commits to an object store, which has no rename: `traces.parquet` goes last, and makes the trace visible.

use std::fs;

use xparq_schema::{TABLES, TAGS, TRACES};

use crate::error::{Cause, LakeResultExt, Result};
use crate::names::{PREVIOUS_TRACES_FILE, manifest_file};
use crate::parallel::map_in_parallel;
use crate::recipe::Recipe;
use crate::remote::Remote;
use crate::staged_folder::StagedFolder;
use crate::table_reader::{Tags, read_rows, tag_of};

const MAX_CONCURRENT_UPLOADS: usize = 8;
const MAX_TAG_ATTEMPTS: usize = 100;

/// Uploads a staged trace. Set `hides_old` if the stored rows differ from the new ones. The old trace is then hidden
/// first, so that readers never get a mix of the two.
pub fn trace(
    remote: &Remote,
    staged: &StagedFolder,
    recipe: &Recipe,
    hides_old: bool,
    add_tags: &dyn Fn(&mut Tags),
) -> Result<()> {
    let description = TRACES.file_name();
    if hides_old && let Some((old, _)) = remote.get(&description)? {
        remote.put(PREVIOUS_TRACES_FILE, old)?;
        remote.delete(&description)?;
    }
    let upload = |name: &String| remote.upload(name, &staged.path.join(name));
    let others = TABLES.iter().filter(|table| ![TRACES.name, TAGS.name].contains(&table.name));
    let others: Vec<String> =
        others.map(|table| table.file_name()).chain(recipe.manifest_hashes().map(manifest_file)).collect();
    map_in_parallel(&others, MAX_CONCURRENT_UPLOADS, upload).into_iter().collect::<Result<(), _>>()?;
    change_tags(remote, staged, true, add_tags)?;
    upload(&description)?;
    // Check before deleting, because an account may be allowed to write but not to delete.
    if remote.head(PREVIOUS_TRACES_FILE)?.is_some() {
        remote.delete(PREVIOUS_TRACES_FILE)?;
    }
    Ok(())
}

/// Applies `change` to the stored tags and returns the result. The write succeeds only if the file is unchanged since
/// it was read, and is otherwise retried, so that no other machine's change is lost.
pub fn change_tags(
    remote: &Remote,
    staged: &StagedFolder,
    replaces_damaged: bool,
    change: &dyn Fn(&mut Tags),
) -> Result<Tags> {
    let name = TAGS.file_name();
    let url = remote.url_of(&name);
    let new = staged.path.join(&name);
    for _ in 0..MAX_TAG_ATTEMPTS {
        let (bytes, version) = remote.get(&name)?.unzip();
        let stored = bytes.map(|bytes| read_rows(bytes, &url, &TAGS, &[], tag_of));
        let mut tags: Tags =
            stored.filter(|rows| rows.is_ok() || !replaces_damaged).transpose()?.into_iter().flatten().collect();
        change(&mut tags);
        staged.write_tags(&tags)?;
        if remote.put_if_unchanged(&name, fs::read(&new).in_file(&new)?.into(), version)? {
            return Ok(tags);
        }
    }
    Err(Cause::Contended).in_file(&url)
}
