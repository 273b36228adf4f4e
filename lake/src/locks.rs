//! Lock files in a lake's staging area. The system releases a lock when its process dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use same_file::Handle;

/// Dropping it removes the file, and the area if that leaves it empty.
pub struct Lock {
    path: PathBuf,
    handle: Handle,
}

impl Lock {
    /// Waits for it. On a file system without locks it locks nothing.
    pub fn acquire(path: PathBuf) -> io::Result<Self> {
        let mut failures = 0;
        loop {
            // Another run removes the area whenever it finds it empty.
            let area = path.parent().map_or(Ok(()), fs::create_dir_all);
            let file = match area.and_then(|()| File::options().write(true).create(true).truncate(false).open(&path)) {
                Ok(file) => file,
                Err(cause) if failures == 50 => return Err(cause),
                Err(_) => {
                    failures += 1;
                    continue;
                }
            };
            let _ = file.lock();
            if let Some(lock) = Self::if_still_named(file, path.clone())? {
                return Ok(lock);
            }
        }
    }

    /// `None` if a living process has it. Without locks there is only `unless_lockable` to go by.
    pub fn take_over(path: PathBuf, unless_lockable: bool) -> Option<Self> {
        let file = File::options().write(true).open(&path).ok()?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            Err(TryLockError::Error(_)) if !unless_lockable => None,
            _ => Self::if_still_named(file, path).ok()?,
        }
    }

    /// The one who had it before may have removed it meanwhile.
    fn if_still_named(file: File, path: PathBuf) -> io::Result<Option<Self>> {
        let handle = Handle::from_file(file)?;
        Ok(Handle::from_path(&path).is_ok_and(|named| named == handle).then(|| Self { path, handle }))
    }

    pub fn file(&self) -> &File {
        self.handle.as_file()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // What cannot be removed is invisible to readers, so it is no reason to fail.
        let _ = fs::remove_file(&self.path);
        let _ = self.path.parent().map(fs::remove_dir);
    }
}
