//! Removes what no transaction needs any more.

use std::collections::HashSet;
use std::path::PathBuf;

use saf_guard::controls::Mode;
use serde::Serialize;
use serde_json::Value;

use crate::error::io_error;
use crate::journal::{CHECKPOINTS, Journal, Store, TRANSACTIONS, list, read};
use crate::state::State;
use crate::{Result, Stage, Workspace};

#[derive(Clone, Debug, Serialize)]
pub struct Collected {
    pub removed: Vec<String>,
    pub bytes_freed: u64,
}

impl Workspace {
    pub fn gc(&self) -> Result<Collected> {
        self.require_mode(Mode::Execute)?;
        let (_lease, _blobs) = (self.take_lease()?, self.store.lock_blobs(true)?);
        let (spent, kept): (Vec<_>, Vec<_>) =
            self.store.load_all()?.into_iter().partition(|journal| self.is_spent(journal));
        let mut needed = self.store.kept_for_damaged_journals()?;
        for journal in &kept {
            let watched = journal.watched.iter().flat_map(|snapshot| &snapshot.entries);
            let states = journal.entries.iter().chain(watched).flat_map(|entry| [&entry.before, &entry.after]);
            needed.extend(states.filter_map(State::sha256).map(|sha256| self.store.blobs.directory.join(sha256)));
            needed.extend(journal.checkpoint.iter().map(|(id, _)| self.store.file(CHECKPOINTS, id)));
        }
        // Journals go first, so that none is left without its checkpoint.
        let mut files: Vec<PathBuf> = spent.iter().map(|journal| self.store.file(TRANSACTIONS, &journal.id)).collect();
        files.extend([list(&self.store.directory.join(CHECKPOINTS))?, list(&self.store.blobs.directory)?].concat());
        let mut bytes_freed = 0;
        for path in files.iter().filter(|path| !needed.contains(*path)) {
            let found = path.symlink_metadata().map_err(io_error(path.display()))?;
            if !found.is_dir() {
                std::fs::remove_file(path).map_err(io_error(path.display()))?;
                bytes_freed += found.len();
            }
        }
        Ok(Collected { removed: spent.into_iter().map(|journal| journal.id).collect(), bytes_freed })
    }

    fn is_spent(&self, journal: &Journal) -> bool {
        let is_old = (self.options.clock)().saturating_sub(journal.updated_at_ms)
            >= self.settings.retention_hours.saturating_mul(3_600_000);
        match self.stage_of(journal) {
            Stage::Expired => true,
            // Bytes that were displaced, or not restored, may be the only copy of someone's work.
            Stage::RolledBack => (journal.displaced.is_empty() && journal.not_restored.is_empty()) || is_old,
            Stage::Confirmed => is_old,
            _ => false,
        }
    }
}

impl Store {
    /// The checkpoints of journals that were set aside, and their blobs, which may be the only copy of someone's work.
    fn kept_for_damaged_journals(&self) -> Result<HashSet<PathBuf>> {
        let stem = |path: &PathBuf| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let journals = list(&self.directory.join(TRANSACTIONS))?;
        let ids = Vec::from_iter(journals.iter().filter(|path| saf_store::is_set_aside(path)).map(stem));
        let mut kept = HashSet::new();
        for path in list(&self.directory.join(CHECKPOINTS))? {
            if ids.iter().any(|id| stem(&path).starts_with(id)) {
                let manifest: Value = serde_json::from_slice(&read(&path)?.unwrap_or_default()).unwrap_or_default();
                let entries = manifest["entries"].as_array().into_iter().flatten();
                let hashes = entries.flat_map(|entry| ["before", "after"].map(|side| entry[side]["sha256"].as_str()));
                kept.extend(hashes.flatten().map(|sha256| self.blobs.directory.join(sha256)));
                kept.insert(path);
            }
        }
        Ok(kept)
    }
}
