//! Ctrl-C ends the process at once, after removing what would otherwise be left behind.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// As a shell reports a process that SIGINT ended.
const STATUS: i32 = 130;

static SCRATCH: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn scratch() -> MutexGuard<'static, Vec<PathBuf>> {
    SCRATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While this lives, Ctrl-C removes its file or folder.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn of(path: &Path) -> Self {
        scratch().push(path.to_owned());
        Self(path.to_owned())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        scratch().retain(|path| *path != self.0);
    }
}

pub fn install() {
    // Without a handler Ctrl-C still ends the process, and the next run cleans the lake.
    let _ = ctrlc::set_handler(|| {
        // Work that loses its files must not get to complain.
        let (_silence, paths) = (std::io::stderr().lock(), scratch());
        xparq_ingest::abandon();
        for path in paths.iter() {
            let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
        }
        std::process::exit(STATUS);
    });
}
