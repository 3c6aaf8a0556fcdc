//! The worktrees of a clone.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::checkout::{self, Checkout};
use crate::error::{Context, Result};
use crate::git::GitRunner;
use crate::id::Id;

pub struct Worktrees<'r> {
    gix: &'r gix::Repository,
    runner: &'r GitRunner,
    common_dir: &'r Path,
}

impl<'r> Worktrees<'r> {
    pub(crate) fn new(gix: &'r gix::Repository, runner: &'r GitRunner, common_dir: &'r Path) -> Self {
        Self { gix, runner, common_dir }
    }

    /// The Git directories of those that still exist.
    pub fn git_dirs(&self) -> Result<Vec<PathBuf>> {
        let linked = self.gix.worktrees().with_context(|| "list the worktrees".to_owned())?;
        let present = linked.iter().filter(|tree| tree.is_locked() || tree.base().is_ok_and(|base| base.exists()));
        Ok(present.map(|tree| tree.git_dir().to_owned()).chain([self.common_dir.to_owned()]).collect())
    }

    /// The top directory of each, with its Git directory.
    pub fn list(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        Ok(self.recorded()?.into_iter().filter(|(top, _)| top.exists()).collect())
    }

    /// The same, with those whose files have been deleted.
    pub fn recorded(&self) -> Result<Vec<(PathBuf, PathBuf)>> {
        let linked = self.gix.worktrees().with_context(|| "list the worktrees".to_owned())?;
        let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let linked = linked.iter().filter_map(|tree| Some((real(&tree.base().ok()?), real(tree.git_dir()))));
        let main = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        Ok(linked.chain(main.map(|top| (top.to_owned(), self.common_dir.to_owned()))).collect())
    }

    /// The top directory of the one that has this branch checked out.
    pub fn with_branch(&self, branch: &str) -> Result<Option<Vec<u8>>> {
        let listed = self.runner.git(["for-each-ref", "--count=1", "--format=%(worktreepath)", branch]).run()?;
        Ok(listed.lines().next().filter(|path| !path.is_empty()).map(<[u8]>::to_vec))
    }

    /// Adds one at `commit`, detached, in a new private directory under `directory`. It has no files until it is filled.
    pub fn add_checkout(&self, commit: Id, directory: &Path) -> Result<Checkout> {
        Checkout::create(self.runner, self.common_dir, commit, directory)
    }

    /// Removes `directory`, with the checkouts that a killed process has left in it.
    pub fn remove_checkouts(&self, directory: &Path) -> Result<()> {
        let listed = self.runner.git(["worktree", "list", "--porcelain", "-z"]).run()?;
        let paths = listed.split_str(b"\0").filter_map(|line| line.strip_prefix(b"worktree ")?.to_path().ok());
        for path in paths.filter(|path| path.starts_with(directory)) {
            checkout::remove(self.common_dir, path)?;
        }
        let _ = std::fs::remove_dir_all(directory);
        Ok(())
    }
}
