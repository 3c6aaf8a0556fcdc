//! The two directories in which a worktree finds its state.

use std::path::{Path, PathBuf};

use saf_repo::{Repo, Sharing};

pub const STATE_DIRECTORY: &str = "safrs-control-plane";

#[derive(Clone, Debug)]
pub(crate) struct Directories {
    shared: PathBuf,
    own: PathBuf,
    /// `core.sharedRepository`; `None` if the repository has not been opened, so that it is read only when needed.
    sharing: Option<Sharing>,
}

impl Directories {
    pub fn of(repo: &Repo) -> Self {
        Self { sharing: Some(repo.sharing()), ..Self::at(repo.common_dir(), repo.git_dir()) }
    }

    pub fn at(common_dir: &Path, git_dir: &Path) -> Self {
        Self { shared: common_dir.join(STATE_DIRECTORY), own: git_dir.join(STATE_DIRECTORY), sharing: None }
    }

    pub fn single(directory: PathBuf) -> Self {
        Self { shared: directory.clone(), own: directory, sharing: None }
    }

    /// For what all worktrees of the clone share.
    pub fn shared(&self) -> &Path {
        &self.shared
    }

    /// For what belongs to this worktree. In the main worktree, it is the shared directory.
    pub fn own(&self) -> &Path {
        &self.own
    }

    pub fn sharing(&self) -> Sharing {
        self.sharing.unwrap_or_else(|| Sharing::at(&self.shared))
    }

    pub fn is_main_worktree(&self) -> bool {
        self.own == self.shared
    }

    pub fn main_worktree(&self) -> Self {
        Self { own: self.shared.clone(), ..self.clone() }
    }

    /// The directories of the worktree whose Git directory is `git_dir`.
    pub fn other_worktree(&self, git_dir: &Path) -> Self {
        Self { own: git_dir.join(STATE_DIRECTORY), ..self.clone() }
    }

    /// Git's name for a linked worktree; empty for the main one.
    pub fn worktree_name(&self) -> String {
        let name = self.own.parent().and_then(Path::file_name).filter(|_| !self.is_main_worktree());
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn named_worktree(&self, name: &str) -> Self {
        match name {
            "" => self.main_worktree(),
            linked => self.other_worktree(&self.shared.with_file_name("worktrees").join(linked)),
        }
    }

    /// The directories of each worktree that Git has a record of, even if its files have been deleted.
    pub fn all_worktrees(&self) -> Vec<Self> {
        let linked = self.shared.with_file_name("worktrees").read_dir().into_iter().flatten().flatten();
        linked.map(|entry| self.other_worktree(&entry.path())).chain([self.main_worktree()]).collect()
    }
}
