//! Finds the conflicts between lines of work before they are merged.

use std::path::PathBuf;

use saf_engine::{Context, Result};
use saf_repo::Id;
use saf_rules::path::RepoPath;

/// A worktree of this clone.
#[derive(Clone, Debug)]
pub struct WorktreeChanges {
    pub top: PathBuf,
    /// As `saf board` names it: its branch, also during a rebase, or else its directory.
    pub name: String,
    pub head: Id,
    /// The tracked and untracked paths that differ from `head`.
    pub uncommitted: Vec<RepoPath>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub path: RepoPath,
    /// The first is a worktree's name, and the lines are its file's.
    pub between: [String; 2],
    pub lines: Vec<(u32, u32)>,
}

/// Every conflict of one of `worktrees` with another line of work, each once.
pub fn conflicts(_cx: &Context, _worktrees: &[WorktreeChanges]) -> Result<Vec<Conflict>> {
    Ok(Vec::new())
}
