//! A worktree's changes, each in a file of its own. They lie in the snapshot store, and so keep their blobs.

use std::path::{Path, PathBuf};

use saf_engine::{Error, Result};
use saf_rules::undo::{ChangeId, KEEP_SECONDS, Undone};
use saf_snapshot::{Store, fail_point};
use saf_store::Local;

use super::change::Change;

/// Up to this many ids, trying each is quicker than listing a long history.
const MAX_TRIED: u64 = 512;

pub struct ChangeList<'l> {
    local: &'l Local,
    directory: PathBuf,
}

impl<'l> ChangeList<'l> {
    pub fn of(local: &'l Local) -> Self {
        Self { local, directory: Store::of(local).records("undo") }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// `None` if it is missing, damaged or has expired.
    pub fn get(&self, id: ChangeId) -> Option<Change> {
        let change: Change = self.local.undo_files().read(&self.path(id))?;
        (change.id == id && saf_store::now().unix() - change.time.unix() < KEEP_SECONDS).then_some(change)
    }

    /// Writes `change`, or removes it if nothing is left in it.
    pub fn put(&self, change: &Change) -> Result<()> {
        fail_point::step().map_err(Error::new)?;
        if change.is_empty() {
            return self.remove(change.id);
        }
        Ok(self.local.undo_files().write(&self.path(change.id), change)?)
    }

    pub fn remove(&self, id: ChangeId) -> Result<()> {
        saf_store::if_present(std::fs::remove_file(self.path(id))).map(drop).map_err(Error::new)
    }

    /// From the oldest to the newest.
    pub fn ids(&self) -> Vec<ChangeId> {
        let files = self.directory.read_dir().into_iter().flatten().flatten();
        let id_of = |file: std::fs::DirEntry| file.file_name().to_str()?.strip_suffix(".json")?.parse().ok();
        let mut ids: Vec<ChangeId> = files.filter_map(id_of).collect();
        ids.sort();
        ids
    }

    /// The changes from `first` to `last`, oldest first.
    pub fn between(&self, first: ChangeId, last: ChangeId) -> impl Iterator<Item = Change> {
        let ids = first.through(last, MAX_TRIED).unwrap_or_else(|| self.ids());
        ids.into_iter().filter(move |id| (first..=last).contains(id)).filter_map(|id| self.get(id))
    }

    /// Each change, and whether it has been undone.
    pub fn newest_first(&self) -> impl Iterator<Item = (Change, bool)> {
        let mut undone = Undone::default();
        self.ids().into_iter().rev().filter_map(|id| self.get(id)).map(move |change| {
            let is_undone = undone.visit(change.listed());
            (change, is_undone)
        })
    }

    fn path(&self, id: ChangeId) -> PathBuf {
        self.directory.join(format!("{id}.json"))
    }
}
