//! Locks that show that a process is running. The operating system releases them when the process dies, and child
//! processes do not inherit them.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::Path;
use std::time::Duration;

use crate::error::{Result, io_error};
use crate::files::open_or_create;
use crate::permissions::Access;

/// `is_held` takes the lock for a moment, so `hold` must not give up at its first try.
const MIN_WAIT: Duration = Duration::from_millis(50);

/// Opens a private file, and makes it if need be.
pub fn open_private(path: &Path) -> Result<File> {
    open_or_create(path, OpenOptions::new().read(true).write(true), Access::Private)
}

/// Holds the lock until the file is dropped; `None` if another process still has it after `wait`.
pub fn hold(path: &Path, wait: Duration) -> Result<Option<File>> {
    let file = open_private(path)?;
    let locked = saf_repo::poll(wait.max(MIN_WAIT), || match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        tried => Ok(Some(tried?)),
    });
    Ok(locked.map_err(io_error(path))?.map(|()| file))
}

pub fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
