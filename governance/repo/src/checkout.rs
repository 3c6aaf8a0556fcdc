//! A clean work tree of one commit, for as long as it is needed.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Context, Result};
use crate::git::{Git, GitRunner};
use crate::id::Id;

const NAME: &str = "checkout";
/// A file beside the checkout, which the process that uses it keeps locked.
const IN_USE: &str = "saf-checkout.mutex";
const WHOLE: [&str; 2] = ["-c", "core.sparseCheckout=false"];

pub struct Checkout {
    path: PathBuf,
    commit: Id,
    /// The Git directory that has it as a worktree; `None` if it is a clone of its own.
    git_dir: Option<PathBuf>,
    _in_use: File,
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
        let parent = builder.prefix("saf-").tempdir_in(directory).with_context(action)?;
        let path = dunce::canonicalize(parent.path()).with_context(action)?.join(NAME);
        let in_use = File::create(path.with_file_name(IN_USE)).with_context(action)?;
        in_use.lock().with_context(action)?;
        let git_dir = runner.temporary_objects().is_none().then(|| common_dir.to_owned());
        let checkout = Self { path, commit, git_dir, _in_use: in_use, _parent: parent };
        if let Some(objects) = runner.temporary_objects() {
            checkout.clone_from_read_only(common_dir, objects)?;
        } else {
            let add = runner.git(WHOLE).args(["worktree", "add", "--quiet", "--detach", "--no-checkout"]);
            add.args([checkout.path.as_os_str(), commit.to_string().as_ref()]).run()?;
        }
        Ok(checkout)
    }

    /// A read-only repository can get no worktree. A clone that borrows its `objects` serves as well.
    fn clone_from_read_only(&self, common_dir: &Path, objects: &Path) -> Result<()> {
        let clone = Git::new(["clone", "--quiet", "--shared", "--no-checkout", "--"]);
        clone.args([common_dir, &self.path]).inside(common_dir).run()?;
        let alternates = File::options().append(true).create(true).open(self.path.join(".git/objects/info/alternates"));
        alternates
            .and_then(|mut file| file.write_all(objects.as_os_str().as_encoded_bytes()))
            .with_context(|| format!("write to `{}`", self.path.display()))?;
        Git::new(["update-ref", "--no-deref", "HEAD", &self.commit.to_string()]).inside(&self.path).run().map(drop)
    }

    /// Writes the commit's files.
    pub fn fill(&self) -> Result<()> {
        let reset = Git::new(WHOLE).args(["reset", "--quiet", "--hard", "--no-recurse-submodules"]);
        reset.inside(&self.path).run().map(drop)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the work tree at `top` is such a checkout, and so nobody's own.
    pub fn is_at(top: &Path) -> bool {
        top.ends_with(NAME) && top.with_file_name(IN_USE).exists()
    }

    /// Whether it is one whose process has been killed.
    pub fn is_abandoned(top: &Path) -> bool {
        top.ends_with(NAME) && File::open(top.with_file_name(IN_USE)).is_ok_and(|file| file.try_lock_shared().is_ok())
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        // If this fails the directory still goes, and Git prunes its entry in time.
        let _ = self.git_dir.as_ref().map(|git_dir| remove(git_dir, &self.path));
    }
}
