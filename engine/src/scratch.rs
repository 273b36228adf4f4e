//! Files and folders that must not outlive the process, even if a signal ends it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While this value lives, [`abandon`] removes its file or folder.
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

/// Removes all temporary lakes, unfinished traces and [`Scratch`] paths. Call it only just before the process exits.
/// To stop work and go on, use a [`crate::Cancellation`].
pub fn abandon() {
    let paths = paths();
    xparq_lake::abandon();
    for path in paths.iter() {
        let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
    }
    // The lock stays held, so that no other thread can make a new folder or finish with files missing.
    std::mem::forget(paths);
}
