//! A clean work tree of one commit, for as long as it is needed.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tempfile::TempDir;

use crate::{Doing, Git, Id, Repo, Result};

/// The variables that would lead a program in one work tree to another.
pub const REPOSITORY_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

pub struct Checkout {
    path: PathBuf,
    git_dir: PathBuf,
    _parent: TempDir,
}

impl Repo {
    /// Checks out all of `commit`, detached, in a new private directory under `directory`.
    pub fn check_out(&self, commit: Id, directory: &Path) -> Result<Checkout> {
        let action = || format!("make a directory in `{}`", directory.display());
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let parent = builder.prefix("saf-").tempdir_in(directory).doing(action)?;
        let path = dunce::canonicalize(parent.path()).doing(action)?.join("checkout");
        let checkout = Checkout { path, git_dir: self.common_dir().to_owned(), _parent: parent };
        let add = self.git(["-c", "core.sparseCheckout=false", "worktree", "add", "--quiet", "--detach"]);
        add.args([checkout.path.as_os_str(), commit.to_string().as_ref()]).run()?;
        Ok(checkout)
    }

    /// Removes `directory`, with the checkouts that a killed process has left in it.
    pub fn remove_checkouts(&self, directory: &Path) -> Result<()> {
        let listed = self.git(["worktree", "list", "--porcelain", "-z"]).run()?;
        let paths = listed.split_str(b"\0").filter_map(|line| line.strip_prefix(b"worktree ")?.to_path().ok());
        for path in paths.filter(|path| path.starts_with(directory)) {
            remove(self.common_dir(), path)?;
        }
        let _ = std::fs::remove_dir_all(directory);
        Ok(())
    }
}

/// The files go first: Git will not remove a work tree whose `.git` has been damaged, but forgets one that is gone.
fn remove(git_dir: &Path, checkout: &Path) -> Result<()> {
    let _ = std::fs::remove_dir_all(checkout);
    Git::new(["--git-dir=.", "worktree", "remove", "--force", "--force"])
        .args([checkout])
        .inside(git_dir)
        .run()
        .map(drop)
}

impl Checkout {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        // If this fails the directory still goes, and Git prunes its entry in time.
        let _ = remove(&self.git_dir, &self.path);
    }
}
