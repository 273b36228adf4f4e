//! Changes to traces that are in a lake already.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use xparq_schema::{DIAGNOSTICS, FRAMES, STACKS};
use xparq_storage::Folder;

use crate::diagnostics::{Diagnostic, Troubles};
use crate::error::{Cause, Error, InFile, Result};
use crate::frame_names::{FrameNamer, Nearby};
use crate::store::{Lake, StoredTrace};
use crate::tables::{frames, stacks, summary};
use crate::workers::thread_pool;
use crate::{DECODER_VERSION, Observer, Options};

/// What [`symbolize`] made of one trace.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Symbolized {
    pub name: String,
    pub frames: usize,
    /// The frames with a function name, before and now.
    pub named_before: usize,
    pub named: usize,
    /// PDBs that could not be used or reached.
    pub diagnostics: Vec<Diagnostic>,
}

/// The lake around a trace's folder, that folder, and its name. A link is not followed.
fn locate(trace_folder: &Path, temp_dir: &Path) -> Result<(Lake, Folder, String)> {
    let whole = match trace_folder.file_name() {
        _ if xparq_storage::is_url(trace_folder) => Ok(trace_folder.to_owned()),
        Some(_) => trace_folder.symlink_metadata().and_then(|_| std::path::absolute(trace_folder)),
        None => trace_folder.canonicalize(),
    };
    let whole = whole.in_file(trace_folder)?;
    let lake = Lake::open(whole.parent().unwrap_or(&whole), temp_dir)?;
    let name = whole.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let folder = lake.root.child(&name);
    Ok((lake, folder, name))
}

/// The same for a change of the trace's files, which is staged and locked in the lake that really has them.
fn locate_files(trace_folder: &Path, temp_dir: &Path) -> Result<(Lake, Folder, String)> {
    if xparq_storage::is_url(trace_folder) {
        return locate(trace_folder, temp_dir);
    }
    locate(&trace_folder.canonicalize().in_file(trace_folder)?, temp_dir)
}

fn stored(trace: &Folder) -> Result<StoredTrace> {
    StoredTrace::read(trace)?.ok_or(Cause::Removed).in_file(&trace.path)
}

/// Sets each tag that has a value, removes each that has none, and returns the trace's tags.
/// `trace_folder` is a path or a URL: the lake's, and then the trace's id.
pub fn change_tags(
    trace_folder: &Path,
    changes: &BTreeMap<String, Option<String>>,
) -> Result<BTreeMap<String, String>, Error> {
    let (lake, trace, _) = locate_files(trace_folder, &std::env::temp_dir())?;
    lake.change_tags(&trace, &stored(&trace)?.trace_id, &|tags| {
        for (key, value) in changes {
            match value {
                Some(value) => tags.insert(key.clone(), value.clone()),
                None => tags.remove(key),
            };
        }
    })
}

/// Deletes a trace, even a damaged one. It deletes only what xparq made: other files stay, with the folder
/// around them; a link goes without its target; and a folder that is not named by its id is refused.
pub fn remove(trace_folder: &Path) -> Result<(), Error> {
    let (lake, trace, name) = locate(trace_folder, &std::env::temp_dir())?;
    let is_misnamed = StoredTrace::read(&trace).ok().flatten().is_some_and(|stored| stored.trace_id != name);
    if (is_misnamed || !xparq_storage::is_trace_id(&name)) && !trace.path.is_symlink() {
        return Err(Cause::RenamedFolder).in_file(&trace.path);
    }
    lake.remove(&trace, &name)
}

/// Looks the frames of stored traces up in the PDBs of `options.symbols`. It needs no .etl file, and
/// no frame loses a name. `finished` gets the result of each trace as soon as there is one.
pub fn symbolize(
    trace_folders: &[PathBuf],
    options: &Options,
    observer: &dyn Observer,
    finished: &mut dyn FnMut(Result<Symbolized, Error>),
) {
    let symbols = FrameNamer::new(options, observer);
    observer.batch_started(trace_folders.len());
    for folder in trace_folders {
        observer.file_started(&folder.display().to_string());
        let pool = thread_pool(options.thread_count()).in_file(folder);
        finished(pool.and_then(|pool| pool.install(|| symbolize_trace(folder, options, &symbols))));
    }
    symbols.finish();
}

fn symbolize_trace(folder: &Path, options: &Options, symbols: &FrameNamer) -> Result<Symbolized> {
    let (lake, trace, _) = locate_files(folder, &options.temp_folder())?;
    add_names(&lake, &trace, symbols, None)
}

/// The PDBs that come with the trace are those of `nearby`, or else those beside its source.
pub(crate) fn add_names(
    lake: &Lake,
    trace: &Folder,
    symbols: &FrameNamer,
    nearby: Option<&Nearby>,
) -> Result<Symbolized> {
    let _lock = lake.lock(&stored(trace)?.trace_id)?;
    let before = stored(trace)?;
    if before.recipe.decoder_version > DECODER_VERSION {
        return Err(Cause::NewerDecoder).in_file(&trace.path);
    }
    let (mut rows, mut troubles) = (frames::stored_rows(trace)?, Troubles::default());
    let named = |rows: &[frames::FrameRow]| rows.iter().filter(|row| row.symbol.is_some()).count();
    let (named_before, columns_before) = (named(&rows), frames::columns(&rows));
    let sources = before.source.iter().map(|source| source.path.clone().into()).collect();
    symbols.resolve(&mut rows, nearby.unwrap_or(&Nearby { sources, ..Nearby::default() }), &mut troubles);

    let (columns, diagnostics) = (frames::columns(&rows), troubles.diagnostics());
    if columns != columns_before {
        let staged = lake.stage(&before.trace_id)?;
        stacks::rewrite(trace, &staged.folder, &rows)?;
        let mut all = before.diagnostics()?;
        all.retain(|diagnostic| !diagnostic.kind.starts_with("pdb_"));
        staged.folder.write(&DIAGNOSTICS, summary::diagnostics(&[all, diagnostics.clone()].concat()))?;
        staged.folder.write(&FRAMES, columns)?;
        // In an object store the lock does not bind other machines.
        if stored(trace)?.recipe != before.recipe {
            return Err(Cause::Contended).in_file(&trace.path);
        }
        // With `frames` last, a run that is killed between them is completed by the next.
        lake.replace_tables(&staged, trace, &[&STACKS, &DIAGNOSTICS, &FRAMES])?;
    }
    Ok(Symbolized { name: before.name, frames: rows.len(), named_before, named: named(&rows), diagnostics })
}
