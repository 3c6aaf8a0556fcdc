//! Where a clone and its worktrees keep their state, and the clone's identity.

use std::path::{Path, PathBuf};

use saf_repo::Repo;
use saf_rules::document::{self, Version1};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, files, random_hex};

pub const STATE_DIRECTORY: &str = "safrs-control-plane";
const CLONE_FILE: &str = "clone.json";

#[derive(Clone, Debug)]
pub struct Local {
    /// What all worktrees of the clone share.
    pub(crate) shared: PathBuf,
    /// What belongs to this worktree.
    pub(crate) own: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct CloneIdentity {
    version: Version1,
    id: String,
    /// Where the clone was when it got the id, by which a copy can tell that it is one.
    home: String,
}

impl Local {
    pub fn of(repo: &Repo) -> Self {
        Self::at(repo.common_dir(), repo.git_dir())
    }

    pub fn at(common_dir: &Path, git_dir: &Path) -> Self {
        Self { shared: common_dir.join(STATE_DIRECTORY), own: git_dir.join(STATE_DIRECTORY) }
    }

    /// The state of a directory that is in no repository.
    pub fn outside_git(root: &Path) -> Self {
        Self::in_directory(root.join(format!(".{STATE_DIRECTORY}")))
    }

    pub fn in_directory(directory: PathBuf) -> Self {
        Self { shared: directory.clone(), own: directory }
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

    /// An id that no other clone has. A moved clone keeps it, and a copied one gets its own.
    pub(crate) fn clone_id(&self) -> Result<String> {
        let path = self.shared.join(CLONE_FILE);
        let home = self.shared.to_string_lossy().into_owned();
        if let Some(known) = files::read_json::<CloneIdentity>(&path)?.filter(|known| known.home == home) {
            return Ok(known.id);
        }
        let _lock = files::lock(&self.shared.join("clone.mutex"))?;
        let is_copy = |known: &CloneIdentity| {
            let original = Path::new(&known.home).join(CLONE_FILE);
            same_file::is_same_file(&original, &path).is_ok_and(|same| !same)
                && matches!(files::read_json(&original), Ok(Some(CloneIdentity { id, .. })) if id == known.id)
        };
        let id = files::read_json(&path)?.filter(|known| !is_copy(known)).map_or_else(random_hex, |known| known.id);
        files::write_json(&path, &CloneIdentity { version: Version1, id: id.clone(), home })?;
        Ok(id)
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

    /// Renames the file that `error` calls damaged, so that saf starts it afresh and nothing is lost.
    pub fn set_aside(&self, error: Error) -> Result<PathBuf> {
        let Error::Damaged { path, .. } = error else { return Err(error) };
        let aside = path.with_extension(format!("damaged-{}", random_hex()));
        std::fs::rename(&path, &aside).map_err(files::io_error(&path))?;
        Ok(aside)
    }
}
