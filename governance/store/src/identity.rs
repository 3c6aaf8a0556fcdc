//! The clone's id, which no other clone has. A moved clone keeps it, and a copied one gets its own.

use std::path::{Path, PathBuf};

use saf_rules::document::Version1;
use serde::{Deserialize, Serialize};

use crate::permissions::Access;
use crate::{Error, Local, Result, files, random_hex};

const FILE: &str = "clone.json";

#[derive(Serialize, Deserialize)]
struct CloneIdentity {
    version: Version1,
    id: String,
    /// Where the clone was when it got the id, by which a copy can tell that it is one.
    home: String,
}

impl Local {
    /// The clone's id. One that has stored nothing yet has a new id each time, so that reading creates no file.
    pub(crate) fn clone_id(&self) -> Result<String> {
        let id = match files::read_json::<CloneIdentity>(&self.identity_file())? {
            Some(known) if known.home == self.home() => return Ok(known.id),
            Some(known) if self.is_copy_of(&known) => random_hex(),
            Some(known) => known.id,
            None => match self.recover_clone_id() {
                Some(id) => id,
                None => return Ok(random_hex()),
            },
        };
        match self.store_clone_id() {
            Err(Error::Io { .. }) => Ok(id),
            stored => stored,
        }
    }

    /// Settles the clone's id, before anything that names it is written.
    pub fn store_clone_id(&self) -> Result<String> {
        let (path, home) = (self.identity_file(), self.home());
        if let Some(known) = files::read_json::<CloneIdentity>(&path)?.filter(|known| known.home == home) {
            return Ok(known.id);
        }
        let _lock = files::lock(&self.shared.join("clone.mutex"))?;
        let id = match files::read_json(&path)? {
            Some(original) if self.is_copy_of(&original) => {
                let id = random_hex();
                // Otherwise the original's id would be recovered from there.
                self.start_main_worktree(&id)?;
                id
            }
            Some(known) => known.id,
            None => self.recover_clone_id().unwrap_or_else(random_hex),
        };
        files::write_json(&path, &CloneIdentity { version: Version1, id: id.clone(), home }, Access::Ordinary)?;
        Ok(id)
    }

    /// Whether the id is known, and need not be made up. It fails if its file is damaged.
    pub fn has_clone_id(&self) -> Result<bool> {
        Ok(files::read_json::<CloneIdentity>(&self.identity_file())?.is_some() || self.recover_clone_id().is_some())
    }

    /// The id that the rest of the state names: a worktree's id starts with its clone's.
    fn recover_clone_id(&self) -> Option<String> {
        let worktree = self.newest_worktree_id().or_else(|| self.last_logged_worktree_id())?;
        Some(worktree.split_once('/')?.0.to_owned())
    }

    fn is_copy_of(&self, known: &CloneIdentity) -> bool {
        let original = Path::new(&known.home).join(FILE);
        same_file::is_same_file(&original, self.identity_file()).is_ok_and(|same| !same)
            && matches!(files::read_json(&original), Ok(Some(CloneIdentity { id, .. })) if id == known.id)
    }

    fn identity_file(&self) -> PathBuf {
        self.shared.join(FILE)
    }

    fn home(&self) -> String {
        self.shared.to_string_lossy().into_owned()
    }
}
