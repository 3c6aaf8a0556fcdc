//! The worktrees of a clone.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::checkout::{self, Checkout};
use crate::collisions::retry_on_collision;
use crate::error::{Context, Result};
use crate::git::GitRunner;
use crate::id::Id;

/// A worktree other than the main one, as Git has it on record. Its directory may have been deleted.
#[derive(Clone, Debug)]
pub struct LinkedWorktree {
    pub top: PathBuf,
    pub git_dir: PathBuf,
    /// The reason, if it is locked.
    pub lock: Option<String>,
}

impl LinkedWorktree {
    pub fn is_present(&self) -> bool {
        self.top.join(".git").exists()
    }
}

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
        let git_dir = |given: &Path| Some(self.common_dir.join("worktrees").join(given.file_name()?));
        let linked = linked.iter().filter_map(|tree| Some((real(&tree.base().ok()?), git_dir(tree.git_dir())?)));
        let main = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        Ok(linked.chain(main.map(|top| (top.to_owned(), self.common_dir.to_owned()))).collect())
    }

    /// The top directory of the one that has this branch checked out.
    pub fn with_branch(&self, branch: &str) -> Result<Option<Vec<u8>>> {
        let list = ["for-each-ref", "--count=1", "--format=%(worktreepath)", branch];
        let listed = retry_on_collision(|| self.runner.git(list).run())?;
        Ok(listed.lines().next().filter(|path| !path.is_empty()).map(<[u8]>::to_vec))
    }

    pub fn linked(&self) -> Result<Vec<LinkedWorktree>> {
        let linked = self.gix.worktrees().with_context(|| "list the worktrees".to_owned())?;
        let described = linked.iter().filter_map(|tree| {
            let base = tree.base().ok()?;
            let real = || Some(dunce::canonicalize(base.parent()?).ok()?.join(base.file_name()?));
            Some(LinkedWorktree {
                top: real().unwrap_or_else(|| base.clone()),
                git_dir: self.common_dir.join("worktrees").join(tree.git_dir().file_name()?),
                lock: tree.is_locked().then(|| tree.lock_reason().unwrap_or_default().to_string()),
            })
        });
        Ok(described.collect())
    }

    /// Adds a locked worktree for the branch with this short name, and checks no file out. With `force`, a worktree that
    /// has been deleted may still have the branch.
    pub fn add_empty(&self, top: &Path, branch: &str, lock: &str, force: bool) -> Result<()> {
        retry_on_collision(|| {
            let add = self.runner.git(["worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", lock]);
            let add = add.args(force.then_some("--force")).args(["--".as_ref(), top.as_os_str(), branch.as_ref()]);
            // A half-made worktree would make every fetch in the clone fail.
            add.in_own_process_group().run().map(drop)
        })
    }

    /// Removes a worktree with its ignored files. With `force`, untracked files and submodules go too.
    pub fn remove(&self, top: &Path, force: bool) -> Result<()> {
        retry_on_collision(|| {
            let remove = self.runner.git(["worktree", "remove"]).args(force.then_some("--force"));
            // What was left of it would look like uncommitted work.
            remove.args(["--".as_ref(), top.as_os_str()]).in_own_process_group().run().map(drop)
        })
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
