//! Locks that say a process is at work. They are the operating system's, so a process that dies lets go of
//! them, and its children never have them.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::Path;
use std::time::Duration;

use crate::Result;
use crate::files::{io_error, open_or_create};
use crate::permissions::Access;

/// Someone who only asks whether a lock is held has it for a moment too.
const LEAST_WAIT: Duration = Duration::from_millis(50);

/// Opens a private file, and makes it if need be.
pub fn open_private(path: &Path) -> Result<File> {
    open_or_create(path, OpenOptions::new().read(true).write(true), Access::Private)
}

/// Holds the lock until the file is dropped; `None` if another process still has it after `wait`.
pub fn hold(path: &Path, wait: Duration) -> Result<Option<File>> {
    let file = open_private(path)?;
    let locked = saf_repo::poll(wait.max(LEAST_WAIT), || match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        tried => Ok(Some(tried?)),
    });
    Ok(locked.map_err(io_error(path))?.map(|()| file))
}

pub fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
