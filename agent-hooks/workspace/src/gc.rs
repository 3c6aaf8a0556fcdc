//! Removes what no transaction needs any more.

use std::collections::HashSet;
use std::path::PathBuf;

use saf_guard::controls::Mode;
use serde::Serialize;

use crate::error::io_error;
use crate::journal::{CHECKPOINTS, Journal, TRANSACTIONS, list};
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
        let mut needed = HashSet::new();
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
