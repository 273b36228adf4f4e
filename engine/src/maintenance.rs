//! Finds, tags and deletes a lake's traces. These functions start no query engine, and one damaged trace does not stop
//! them from working on the others.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xparq_lake::{Folder, ListedTrace, Retention, Selection, UnusedTag, Warning, WarningKind, is_trace_id, message};

use crate::error::{Error, Result};

/// A trace's identity, and its folder in the lake.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TraceLocation {
    pub id: String,
    /// The name is `None` if the trace was found by its id alone, without being read.
    pub name: Option<String>,
    /// The trace's folder, which in an object store is a URL.
    pub folder: PathBuf,
}

impl TraceLocation {
    fn of(ListedTrace { stored, .. }: &ListedTrace) -> Self {
        Self { id: stored.trace_id.clone(), name: Some(stored.name.clone()), folder: stored.folder.path.clone() }
    }
}

fn select_readable(lake: &Path, selection: &Selection) -> Result<(Vec<ListedTrace>, Vec<Warning>)> {
    let mut selection = selection.clone();
    selection.skips_unreadable = true;
    Ok(xparq_lake::select(lake, &selection)?)
}

/// Returns the chosen traces, oldest first, and a warning for each folder that was left out.
pub fn find_traces(lake: &Path, selection: &Selection) -> Result<(Vec<TraceLocation>, Vec<Warning>), Error> {
    let (traces, warnings) = select_readable(lake, selection)?;
    Ok((traces.iter().map(TraceLocation::of).collect(), warnings))
}

/// Returns those of the chosen traces that `retention` does not keep. It deletes nothing. To find a damaged trace,
/// select it by its full id alone, and leave `retention` at its default.
pub fn find_expired(
    lake: &Path,
    selection: &Selection,
    retention: &Retention,
) -> Result<(Vec<TraceLocation>, Vec<Warning>), Error> {
    if retention.older_than.is_none()
        && retention.keep.is_empty()
        && let Some(traces) = find_by_ids_alone(lake, selection)
    {
        return Ok((traces, Vec::new()));
    }
    let (traces, mut warnings) = select_readable(lake, selection)?;
    for UnusedTag { key, value, similar_key } in retention.unused_tags(&traces) {
        if let Some(similar) = similar_key {
            let refusal = format!("no trace has the tag '{key}', but some have '{similar}'; nothing was deleted");
            return Err(Error::invalid(refusal).with_warnings(warnings));
        }
        warnings.push(Warning::new(WarningKind::NoMatch, message!(["keep"] " {key}={value} spares no trace")));
    }
    let now = SystemTime::now();
    let expired = traces.iter().filter(|trace| retention.has_expired(trace, now));
    Ok((expired.map(TraceLocation::of).collect(), warnings))
}

/// Locates traces without reading them, so that damaged ones can be deleted. Returns `None` unless the selection
/// consists only of full ids, and each of them has a folder.
fn find_by_ids_alone(lake: &Path, selection: &Selection) -> Option<Vec<TraceLocation>> {
    let Selection { traces: ids, tags, since_us, last, groups, .. } = selection;
    if ids.is_empty() || !tags.is_empty() || !groups.is_empty() || since_us.is_some() || last.is_some() {
        return None;
    }
    let lake = Folder::at(lake).ok()?;
    let locate = |id: &String| {
        let folder = lake.file(id);
        let is_there = is_trace_id(id) && (lake.remote.is_some() || folder.is_dir() || folder.is_symlink());
        is_there.then(|| TraceLocation { id: id.clone(), name: None, folder })
    };
    ids.iter().map(locate).collect()
}

/// Sets each tag that has a value, removes each that has none, and returns the trace's tags.
pub fn change_tags(
    trace_folder: &Path,
    changes: &BTreeMap<String, Option<String>>,
) -> Result<BTreeMap<String, String>, Error> {
    Ok(xparq_lake::change_tags(trace_folder, changes)?)
}

/// Deletes a trace, even a damaged one. It deletes only the files that xparq made. If other files remain, the folder
/// stays and a warning is returned; otherwise the result is `None`. If the folder is a symbolic link, only the link is
/// deleted.
pub fn remove_trace(trace_folder: &Path) -> Result<Option<Warning>, Error> {
    xparq_lake::remove(trace_folder)?;
    let left = Folder::at(trace_folder).and_then(|folder| folder.entries()).unwrap_or_default();
    let message = format!("{} stays, with the files in it that xparq did not write", trace_folder.display());
    Ok((!left.is_empty()).then(|| Warning::new(WarningKind::Advice, message)))
}
