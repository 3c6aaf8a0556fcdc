//! The clone's id, which no other clone has. A moved clone keeps it, and a copied one gets its own.

use std::path::{Path, PathBuf};

use saf_rules::document::Version1;
use serde::{Deserialize, Serialize};

use crate::audit::AuditLog;
use crate::directories::Directories;
use crate::error::{Error, Result};
use crate::files;
use crate::permissions::Access;
use crate::system::random_hex;
use crate::worktree::WorktreeState;

const FILE: &str = "clone.json";

#[derive(Serialize, Deserialize)]
struct Record {
    version: Version1,
    id: String,
    /// Where the state was when this was written. If it is still there too, this clone is a copy.
    home: String,
}

pub struct CloneId<'d> {
    directories: &'d Directories,
}

impl<'d> CloneId<'d> {
    pub(crate) fn new(directories: &'d Directories) -> Self {
        Self { directories }
    }

    /// The id. A clone that has stored nothing yet gets a new one each time, so that reading creates no file.
    pub(crate) fn get(&self) -> Result<String> {
        let id = match self.read()? {
            Some(known) if known.home == self.home() => return Ok(known.id),
            Some(known) if self.is_copy_of(&known) => random_hex(),
            Some(known) => known.id,
            None => match self.recover() {
                Some(id) => id,
                None => return Ok(random_hex()),
            },
        };
        match self.store() {
            // The repository may be read-only.
            Err(Error::Io { .. }) => Ok(id),
            stored => stored,
        }
    }

    /// Returns the id, and stores it if it is new. Call it before writing anything that names the id.
    pub fn store(&self) -> Result<String> {
        let home = self.home();
        if let Some(known) = self.read()?.filter(|known| known.home == home) {
            return Ok(known.id);
        }
        let _lock = files::lock(&self.directories.shared().join("clone.mutex"))?;
        let id = match self.read()? {
            Some(original) if self.is_copy_of(&original) => {
                // Replace the main worktree's state too, or `recover` could find the original's id in it.
                let (id, main) = (random_hex(), self.directories.main_worktree());
                WorktreeState::first(&id, &main).write(&main)?;
                id
            }
            Some(known) => known.id,
            None => self.recover().unwrap_or_else(random_hex),
        };
        files::write_json(&self.path(), &Record { version: Version1, id: id.clone(), home }, Access::Ordinary)?;
        Ok(id)
    }

    /// Whether the id is stored or can be recovered. It fails if the file is damaged.
    pub fn is_known(&self) -> Result<bool> {
        Ok(self.read()?.is_some() || self.recover().is_some())
    }

    /// Finds the id in the rest of the state: a worktree's id starts with its clone's.
    fn recover(&self) -> Option<String> {
        let worktree = self.newest_worktree_id().or_else(|| AuditLog::new(self.directories).last_worktree_id())?;
        Some(worktree.split_once('/')?.0.to_owned())
    }

    /// The id in the worktree state that was written last. Older ones may be those of a clone that was copied.
    fn newest_worktree_id(&self) -> Option<String> {
        let dated_id = |it: &Directories| Some((WorktreeState::written_at(it), WorktreeState::read(it).ok()??.id));
        self.directories.all_worktrees().iter().filter_map(dated_id).max().map(|(_, id)| id)
    }

    fn is_copy_of(&self, known: &Record) -> bool {
        let original = Path::new(&known.home).join(FILE);
        same_file::is_same_file(&original, self.path()).is_ok_and(|same| !same)
            && matches!(files::read_json(&original), Ok(Some(Record { id, .. })) if id == known.id)
    }

    fn read(&self) -> Result<Option<Record>> {
        files::read_json(&self.path())
    }

    fn path(&self) -> PathBuf {
        self.directories.shared().join(FILE)
    }

    fn home(&self) -> String {
        self.directories.shared().to_string_lossy().into_owned()
    }
}
