//! The user's repository, as the threads of a run share it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use saf_engine::{Context, Error, Result};
use saf_repo::{Checkout, Id, parse_id};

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

    /// Git fails when it meets a worktree that is half made. So this lock is held to add or remove a worktree, to use
    /// the ledger, and to move the result branch. Take it before the journal's lock, never after.
    pub fn lock(&self) -> MutexGuard<'_, ()> {
        self.lock.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A temporary checkout, which is removed under the repository's lock when it is dropped.
pub struct Worktree<'r> {
    repo: &'r SharedRepo,
    /// `None` only while it is being dropped.
    checkout: Option<Checkout>,
}

impl<'r> Worktree<'r> {
    pub fn new(repo: &'r SharedRepo, checkout: Checkout) -> Self {
        Self { repo, checkout: Some(checkout) }
    }

    pub fn path(&self) -> &Path {
        self.checkout.as_ref().map_or(Path::new(""), Checkout::path)
    }
}

impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        let _lock = self.repo.lock();
        self.checkout = None;
    }
}

/// Reads the Git id on the first line of `text`.
pub fn id_of(text: impl AsRef<[u8]>) -> Result<Id> {
    let text = String::from_utf8_lossy(text.as_ref());
    let sha = text.lines().next().unwrap_or_default();
    parse_id(sha).ok_or_else(|| Error::new(format!("`{sha}` is not a Git id")))
}
