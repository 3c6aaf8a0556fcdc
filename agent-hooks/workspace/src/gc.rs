//! Removes the journals, checkpoints and blobs that no transaction needs any more.

use std::collections::HashSet;
use std::path::PathBuf;

use saf_engine::{CommandResult, Result};
use saf_guard::controls::Mode;
use saf_snapshot::error::io_error;
use serde::Serialize;

use crate::journal::{Journal, Stage};
use crate::journals::Journals;
use crate::root::Root;
use crate::store::Store;
use crate::{admission, lock};

#[derive(Clone, Debug, Serialize)]
pub struct Collected {
    pub removed: Vec<String>,
    pub bytes_freed: u64,
}

pub fn gc(root: &Root) -> CommandResult<Collected> {
    admission::require_mode(root, Mode::Execute)?;
    let store = root.store();
    let _lock = lock::take(store, root.options().wait)?;
    let retention_ms = root.settings().retention_hours.saturating_mul(3_600_000);
    let (removed, kept): (Vec<_>, Vec<_>) =
        store.load_all()?.into_iter().partition(|journal| can_remove(root.journals(), journal, retention_ms));

    let mut needed = manifests_of_damaged_journals(store)?;
    needed.extend(kept.iter().filter_map(|journal| journal.checkpoint.as_ref()).map(|(id, _)| store.manifest_path(id)));
    // Remove the journals first, so that a crash leaves none without its checkpoint.
    let mut files = Vec::from_iter(removed.iter().map(|journal| store.journal_path(&journal.id)));
    files.extend(store.manifest_files()?);
    let mut bytes_freed = 0;
    for path in files.iter().filter(|path| !needed.contains(*path)) {
        let found = path.symlink_metadata().map_err(io_error(path.display()))?;
        if !found.is_dir() {
            std::fs::remove_file(path).map_err(io_error(path.display()))?;
            bytes_freed += found.len();
        }
    }
    // If a scan is still running after the wait, the blobs are left to the next collection.
    bytes_freed += store.contents().collect(root.options().wait)?.map_or(0, |blobs| blobs.bytes_freed);
    Ok(Collected { removed: removed.into_iter().map(|journal| journal.id).collect(), bytes_freed })
}

fn can_remove(journals: &Journals, journal: &Journal, retention_ms: u64) -> bool {
    let is_old = journals.now_ms().saturating_sub(journal.updated_at_ms) >= retention_ms;
    match journals.stage_of(journal) {
        Stage::Expired => true,
        // The blob of a file that was displaced, or not restored, may be the only copy of someone's work.
        Stage::RolledBack => (journal.displaced.is_empty() && journal.not_restored.is_empty()) || is_old,
        Stage::Confirmed => is_old,
        _ => false,
    }
}

/// The manifests of the journals that were set aside. They keep their blobs, which may be the only copy of someone's work.
fn manifests_of_damaged_journals(store: &Store) -> Result<HashSet<PathBuf>> {
    let stem = |path: &PathBuf| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let ids = Vec::from_iter(store.journal_files()?.iter().filter(|path| saf_store::is_set_aside(path)).map(stem));
    Ok(store.manifest_files()?.into_iter().filter(|path| ids.iter().any(|id| stem(path).starts_with(id))).collect())
}
