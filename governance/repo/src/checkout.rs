//! A clean work tree of one commit, for as long as it is needed.

use std::path::{Path, PathBuf};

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
    /// Checks out all of `commit`, detached, in a private temporary directory.
    pub fn check_out(&self, commit: Id) -> Result<Checkout> {
        let action = || "make a temporary directory".to_owned();
        let parent = tempfile::Builder::new().prefix("saf-").tempdir().doing(action)?;
        let path = dunce::canonicalize(parent.path()).doing(action)?.join("checkout");
        let checkout = Checkout { path, git_dir: self.common_dir().to_owned(), _parent: parent };
        let add = ["-c", "core.sparseCheckout=false", "worktree", "add", "--quiet", "--detach"];
        checkout.git(&add).args([checkout.path.as_os_str(), commit.to_string().as_ref()]).run()?;
        Ok(checkout)
    }
}

impl Checkout {
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn git(&self, args: &[&str]) -> Git {
        Git::new(["--git-dir=."]).args(args).inside(&self.git_dir)
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        // If this fails the directory still goes, and Git prunes its entry in time.
        let _ = self.git(&["worktree", "remove", "--force", "--force"]).args([&self.path]).run();
    }
}
