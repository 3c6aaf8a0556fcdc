//! Locks that say a process is at work. They are the operating system's, so a process that dies lets go of
//! them, and its children never have them.

use std::fs::{File, OpenOptions, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::Result;
use crate::files::io_error;

/// Someone who only asks whether a lock is held has it for a moment too.
const LEAST_WAIT: Duration = Duration::from_millis(50);

/// Opens a file that only its owner may read, and makes it if need be.
pub fn open_private(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).open(path).map_err(io_error(path))
}

/// Holds the lock until the file is dropped; `None` if another process still has it after `wait`.
pub fn hold(path: &Path, wait: Duration) -> Result<Option<File>> {
    let (file, started) = (open_private(path)?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(io_error(path)(error)),
            Err(_) if started.elapsed() < wait.max(LEAST_WAIT) => std::thread::sleep(Duration::from_millis(5)),
            Err(_) => return Ok(None),
        }
    }
}

pub fn is_held(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
