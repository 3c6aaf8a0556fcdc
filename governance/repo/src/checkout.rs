//! A clean work tree of one commit, for as long as it is needed.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Context, Result};
use crate::git::{Git, GitRunner};
use crate::id::Id;

const PARENT_PREFIX: &str = "saf-";
const RANDOM_CHARACTERS: usize = 6;
const NAME: &str = "checkout";

pub struct Checkout {
    path: PathBuf,
    git_dir: PathBuf,
    _parent: TempDir,
}

/// The files go first: Git will not remove a work tree whose `.git` has been damaged, but forgets one that is gone.
pub(crate) fn remove(git_dir: &Path, checkout: &Path) -> Result<()> {
    let _ = std::fs::remove_dir_all(checkout);
    Git::new(["--git-dir=.", "worktree", "remove", "--force", "--force"])
        .args([checkout])
        .inside(git_dir)
        .run()
        .map(drop)
}

impl Checkout {
    pub(crate) fn create(runner: &GitRunner, common_dir: &Path, commit: Id, directory: &Path) -> Result<Self> {
        let action = || format!("make a directory in `{}`", directory.display());
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let parent =
            builder.prefix(PARENT_PREFIX).rand_bytes(RANDOM_CHARACTERS).tempdir_in(directory).with_context(action)?;
        let path = dunce::canonicalize(parent.path()).with_context(action)?.join(NAME);
        let checkout = Self { path, git_dir: common_dir.to_owned(), _parent: parent };
        let add = runner.git(["-c", "core.sparseCheckout=false", "worktree", "add", "--quiet", "--detach"]);
        add.args([checkout.path.as_os_str(), commit.to_string().as_ref()]).run()?;
        Ok(checkout)
    }

    /// Whether the worktree at `top` is one of these, whichever process has made it.
    pub fn is_at(top: &Path) -> bool {
        let random = || top.parent()?.file_name()?.to_str()?.strip_prefix(PARENT_PREFIX);
        top.ends_with(NAME) && random().is_some_and(|random| random.len() == RANDOM_CHARACTERS)
    }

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
