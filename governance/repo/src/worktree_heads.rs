//! What each worktree of the clone has checked out, read without opening it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::error::{Context, Result};
use crate::git::GitRunner;
use crate::id::{Id, parse_id};
use crate::index_files::IndexFiles;
use crate::refs::Refs;

#[derive(Clone, Debug)]
pub struct WorktreeHead {
    pub top: PathBuf,
    pub git_dir: PathBuf,
    /// The full name of its branch, also during a rebase.
    pub branch: Option<String>,
    /// During a rebase, the commit that it began at.
    pub commit: Id,
    /// Whether its files are `commit` and its own changes. They are not while Git makes it, merges or rebases.
    pub is_settled: bool,
}

impl WorktreeHead {
    /// `None` if it has been deleted, or has no commit. With reftable, its `HEAD` is among the `listed`.
    pub(crate) fn read(top: PathBuf, git_dir: PathBuf, refs: &Refs, listed: Option<&Listed>) -> Option<Self> {
        top.join(".git").symlink_metadata().ok()?;
        let (mut branch, mut commit) = match listed {
            Some(listed) => listed.get(&top)?.clone(),
            None => {
                let head = first_line(&git_dir.join("HEAD"))?;
                match head.strip_prefix("ref: ") {
                    Some(branch) => (Some(branch.to_owned()), refs.resolve(branch).ok()??),
                    None => (None, parse_id(&head)?),
                }
            }
        };
        let mut is_settled = git_dir.join("index").exists() && !git_dir.join("MERGE_HEAD").exists();
        // A rebase runs detached. If `HEAD` is on a branch again, the user has abandoned it.
        for state in ["rebase-merge", "rebase-apply"].map(|name| git_dir.join(name)) {
            if branch.is_none()
                && let Some(began_at) = first_line(&state.join("orig-head")).and_then(parse_id)
            {
                branch = first_line(&state.join("head-name")).filter(|name| name.starts_with("refs/"));
                (commit, is_settled) = (began_at, false);
            }
        }
        Some(Self { top, git_dir, branch, commit, is_settled })
    }

    pub fn index(&self) -> Result<IndexFiles> {
        let file = gix::index::File::at(self.git_dir.join("index"), self.commit.kind(), true, Default::default());
        Ok(IndexFiles::new(file.with_context(|| "read a worktree's index".to_owned())?))
    }

    /// Whether it is a [`Checkout`](crate::Checkout), which saf makes for a while.
    pub fn is_temporary(&self) -> bool {
        self.branch.is_none() && crate::Checkout::is_at(&self.top)
    }
}

/// The branch and the commit of each work tree.
type Listed = HashMap<PathBuf, (Option<String>, Id)>;

pub(crate) fn list_with_git(runner: &GitRunner) -> Result<Listed> {
    let read = |record: &[u8]| {
        let field = |name: &str| record.split_str("\0").find_map(|line| line.strip_prefix(name.as_bytes()));
        let top = dunce::canonicalize(field("worktree ")?.to_path().ok()?).ok()?;
        Some((top, (field("branch ").map(|name| name.to_str_lossy().into_owned()), parse_id(field("HEAD ")?)?)))
    };
    Ok(runner.git(["worktree", "list", "--porcelain", "-z"]).run()?.split_str("\0\0").filter_map(read).collect())
}

fn first_line(file: &Path) -> Option<String> {
    Some(std::fs::read(file).ok()?.lines().next()?.to_str_lossy().into_owned())
}
