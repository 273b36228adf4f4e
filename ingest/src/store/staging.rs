//! A trace is written out of sight and appears in the lake by one rename.

use std::path::{Path, PathBuf};
use std::{fs, io};

use xparq_schema::{STAGING_FOLDER, TRACES, Table};

use super::TraceFolder;
use crate::error::{InFile, Result};

pub struct Staging {
    pub folder: TraceFolder,
    destination: PathBuf,
    /// Holds the staged folder, and whatever that replaces.
    holder: PathBuf,
}

impl Staging {
    pub fn new(lake: &Path, trace_id: &str) -> Result<Self> {
        let area = lake.join(STAGING_FOLDER);
        // Another run removes the area whenever it finds it empty.
        let create =
            || fs::create_dir_all(&area).and_then(|()| tempfile::Builder::new().prefix(trace_id).tempdir_in(&area));
        let holder = (0..8).fold(create(), |holder, _| holder.or_else(|_| create())).in_file(lake)?.keep();
        let folder = TraceFolder { path: holder.join("new"), trace_id: trace_id.to_owned() };
        let staging = Self { folder, destination: lake.join(trace_id), holder };
        fs::create_dir(&staging.folder.path).in_file(lake)?;
        Ok(staging)
    }

    /// Makes the trace visible. Returns false, and changes nothing, if the lake has it already
    /// and it is not to be replaced.
    pub fn commit(self, replace: bool) -> Result<bool> {
        let (new, destination) = (&self.folder.path, &self.destination);
        match fs::rename(new, destination) {
            Ok(()) => return Ok(true),
            Err(cause) if !destination.exists() => return Err(cause).in_file(destination),
            Err(_) if !replace && destination.join(TRACES.file_name()).exists() => return Ok(false),
            Err(_) => {}
        }
        if exchange(new, destination).is_err() {
            let old = self.holder.join("old");
            fs::rename(destination, &old).in_file(destination)?;
            fs::rename(new, destination).inspect_err(|_| drop(fs::rename(&old, destination))).in_file(destination)?;
        }
        Ok(true)
    }

    /// Replaces one table of the stored trace with the staged one.
    pub fn commit_table(&self, table: &Table) -> Result<()> {
        let destination = self.destination.join(table.file_name());
        fs::rename(self.folder.path.join(table.file_name()), &destination).in_file(&destination)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // What cannot be removed is invisible to readers, so it is no reason to fail.
        let _ = fs::remove_dir_all(&self.holder);
        let _ = self.holder.parent().map(fs::remove_dir);
    }
}

/// Swaps two folders in one step, so that the trace is never missing.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
