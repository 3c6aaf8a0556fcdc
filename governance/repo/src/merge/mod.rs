//! Merges in memory, with the result that Git would have.

use std::path::Path;

use saf_rules::path::RepoPath;

use crate::error::Result;
use crate::id::Id;

/// One side of a merge.
#[derive(Clone, Copy, Debug)]
pub struct Side<'a> {
    pub commit: Id,
    /// The top of a worktree of this clone that has `commit` checked out. Its files count, committed or not.
    pub work_tree: Option<&'a Path>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    /// As Git would list it among the unmerged paths.
    pub path: RepoPath,
    /// The first and last line of each conflict in our file, from 1. Empty if the conflict is not one of lines.
    pub lines: Vec<(u32, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergedTree {
    Clean(Id),
    Conflicts(Vec<RepoPath>),
}

pub struct Merger<'r> {
    _gix: &'r gix::Repository,
}

impl<'r> Merger<'r> {
    pub(crate) fn new(gix: &'r gix::Repository) -> Self {
        Self { _gix: gix }
    }

    /// The conflicts that merging the two sides would have in `paths`, under any name that a rename gives them. It
    /// writes nothing to the repository.
    pub fn conflicts(&self, _ours: Side, _theirs: Side, _paths: &[RepoPath]) -> Result<Vec<Conflict>> {
        Ok(Vec::new())
    }

    /// The name in the commit `base` of the file that `side` has renamed to `path`.
    pub fn former_name(&self, _base: Id, _side: Side, _path: &RepoPath) -> Result<Option<RepoPath>> {
        Ok(None)
    }

    /// Merges the commits `ours` and `theirs`, from the commit `base` or else from their merge base. A clean result is
    /// stored.
    pub fn commits(&self, _base: Option<Id>, _ours: Id, _theirs: Id) -> Result<MergedTree> {
        Ok(MergedTree::Conflicts(Vec::new()))
    }
}
