//! Where a clone and its worktrees keep their state.

use std::path::{Path, PathBuf};

use saf_repo::{Repo, Sharing};
use saf_rules::document;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, files, random_hex};

pub const STATE_DIRECTORY: &str = "safrs-control-plane";
const SET_ASIDE: &str = "damaged-";

#[derive(Clone, Debug)]
pub struct Local {
    /// What all worktrees of the clone share.
    pub(crate) shared: PathBuf,
    /// What belongs to this worktree.
    pub(crate) own: PathBuf,
    /// `None` if the repository has not been opened.
    sharing: Option<Sharing>,
}

impl Local {
    pub fn of(repo: &Repo) -> Self {
        Self { sharing: Some(repo.sharing()), ..Self::at(repo.common_dir(), repo.git_dir()) }
    }

    pub fn at(common_dir: &Path, git_dir: &Path) -> Self {
        Self { shared: common_dir.join(STATE_DIRECTORY), own: git_dir.join(STATE_DIRECTORY), sharing: None }
    }

    /// The state of a directory that is in no repository.
    pub fn outside_git(root: &Path) -> Self {
        Self::in_directory(root.join(format!(".{STATE_DIRECTORY}")))
    }

    pub fn in_directory(directory: PathBuf) -> Self {
        Self { shared: directory.clone(), own: directory, sharing: None }
    }

    /// Where the state of this worktree is.
    pub fn own_directory(&self) -> &Path {
        &self.own
    }

    /// Where the state of the clone is.
    pub fn shared_directory(&self) -> &Path {
        &self.shared
    }

    /// Whether saf has been used in this clone.
    pub fn exists(&self) -> bool {
        self.shared.exists()
    }

    pub(crate) fn sharing(&self) -> Sharing {
        self.sharing.unwrap_or_else(|| Sharing::at(&self.shared))
    }

    /// The state of the main worktree.
    pub(crate) fn main_worktree(&self) -> Self {
        Self { own: self.shared.clone(), ..self.clone() }
    }

    /// The state of each worktree that Git has a record of.
    pub(crate) fn all_worktrees(&self) -> Vec<Self> {
        let linked = self.shared.with_file_name("worktrees").read_dir().into_iter().flatten().flatten();
        let linked = linked.map(|entry| Self { own: entry.path().join(STATE_DIRECTORY), ..self.clone() });
        linked.chain([self.main_worktree()]).collect()
    }

    /// Reads a note of this worktree that can be done without. A damaged one counts as none.
    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        document::from_bytes(&files::read(&self.own.join(name)).ok()??).ok()
    }

    /// Writes such a note, or with `None` removes it.
    pub fn set_note<T: Serialize>(&self, name: &str, note: Option<&T>) -> Result<()> {
        let path = self.own.join(name);
        note.map_or_else(|| files::remove(&path), |note| files::overwrite_json(&path, note))
    }

    /// Sets aside the file that `error` calls damaged. Any other error is returned.
    pub fn set_aside(&self, error: Error) -> Result<PathBuf> {
        let Error::Damaged { path, .. } = error else { return Err(error) };
        set_aside(&path)
    }
}

/// Renames a damaged file, so that saf starts it afresh and nothing is lost. Returns where it is now.
pub fn set_aside(path: &Path) -> Result<PathBuf> {
    let aside = path.with_extension(format!("{SET_ASIDE}{}", random_hex()));
    std::fs::rename(path, &aside).map_err(files::io_error(path))?;
    Ok(aside)
}

/// Whether `path` is a name that `set_aside` gives.
pub fn is_set_aside(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.to_string_lossy().starts_with(SET_ASIDE))
}
