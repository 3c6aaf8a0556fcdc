//! The user's repository, as the threads of a run share it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use saf_engine::{Context, Error, Result};
use saf_repo::{Id, parse_id};

pub struct SharedRepo {
    /// The worktree in which the user started the run.
    root: PathBuf,
    lock: Mutex<()>,
}

impl SharedRepo {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), lock: Mutex::default() }
    }

    /// Opens the user's worktree. A `Context` cannot be shared between threads, so each step opens its own.
    pub fn context(&self) -> Result<Context> {
        Context::open(&self.root)
    }

    /// It is held to use the ledger, and to move the result branch. Take it before the journal's lock, never after.
    pub fn lock(&self) -> MutexGuard<'_, ()> {
        self.lock.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Reads the Git id on the first line of `text`.
pub fn id_of(text: impl AsRef<[u8]>) -> Result<Id> {
    let text = String::from_utf8_lossy(text.as_ref());
    let sha = text.lines().next().unwrap_or_default();
    parse_id(sha).ok_or_else(|| Error::new(format!("`{sha}` is not a Git id")))
}
