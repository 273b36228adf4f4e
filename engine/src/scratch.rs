//! Files and folders that must not outlive the process, even if a signal ends it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A guard that registers a temporary file or folder for [`abandon`] to remove. Dropping the guard ends the
/// registration, and does not remove the path.
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn of(path: &Path) -> Self {
        paths().push(path.to_owned());
        Self(path.to_owned())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        paths().retain(|path| *path != self.0);
    }
}

/// Removes all temporary lakes, unfinished traces and [`Scratch`] paths. Call it only just before the process exits. To
/// stop some work and keep the process running, use a [`crate::Cancellation`].
pub fn abandon() {
    let paths = paths();
    xparq_lake::abandon();
    for path in paths.iter() {
        let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
    }
    // The lock is never released, so other threads block instead of making a new temporary folder or finishing a job
    // whose files are gone.
    std::mem::forget(paths);
}
