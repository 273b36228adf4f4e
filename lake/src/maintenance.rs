//! Changes to one stored trace, which the caller names by its folder.

use std::collections::BTreeMap;
use std::path::Path;

use crate::cache::forget_results;
use crate::error::{Cause, LakeResultExt, Result};
use crate::folder::Folder;
use crate::names::is_trace_id;
use crate::remote::is_url;
use crate::stored::StoredTrace;
use crate::table_reader::Tags;
use crate::writer::LakeWriter;

/// Returns the lake that contains a trace's folder, and that folder. A link is not followed.
fn locate(trace_folder: &Path, temp_dir: &Path) -> Result<(LakeWriter, Folder)> {
    let absolute = match trace_folder.file_name() {
        _ if is_url(trace_folder) => Ok(trace_folder.to_owned()),
        Some(_) => trace_folder.symlink_metadata().and_then(|_| std::path::absolute(trace_folder)),
        None => trace_folder.canonicalize(),
    };
    let absolute = absolute.in_file(trace_folder)?;
    let lake = LakeWriter::open(absolute.parent().unwrap_or(&absolute), temp_dir)?;
    let folder = lake.root.child(&absolute.file_name().unwrap_or_default().to_string_lossy());
    Ok((lake, folder))
}

/// Returns the lake that holds a trace's files, and the trace's folder in it. A link is followed, because a
/// change must be staged and locked where the files are.
pub fn locate_files(trace_folder: &Path, temp_dir: &Path) -> Result<(LakeWriter, Folder)> {
    if is_url(trace_folder) {
        return locate(trace_folder, temp_dir);
    }
    locate(&trace_folder.canonicalize().in_file(trace_folder)?, temp_dir)
}

/// Sets each tag that has a value, removes each that has none, and returns the trace's tags.
pub fn change_tags(trace_folder: &Path, changes: &BTreeMap<String, Option<String>>) -> Result<Tags> {
    let (lake, trace) = locate_files(trace_folder, &std::env::temp_dir())?;
    lake.change_tags(&trace, &StoredTrace::require(&trace)?.trace_id, &|tags| {
        for (key, value) in changes {
            match value {
                Some(value) => tags.insert(key.clone(), value.clone()),
                None => tags.remove(key),
            };
        }
    })
}

/// Deletes a trace, even a damaged one. Only what xparq wrote is deleted, so a folder that holds other files stays. If
/// the folder is a link, only the link is deleted. A folder whose name is not its trace's id is refused.
pub fn remove(trace_folder: &Path) -> Result<()> {
    let (lake, trace) = locate(trace_folder, &std::env::temp_dir())?;
    let name = trace.name();
    let is_misnamed = StoredTrace::read(&trace).ok().flatten().is_some_and(|stored| stored.trace_id != name);
    if (is_misnamed || !is_trace_id(&name)) && !trace.path.is_symlink() {
        return Err(Cause::RenamedFolder).in_file(&trace.path);
    }
    lake.remove(&trace, &name)?;
    if lake.root.remote.is_none() {
        forget_results(&lake.root.path, &name);
    }
    Ok(())
}
