//! Writes entries to the tree from their blobs. A path is only changed if it still holds what the entry expects, so that
//! nobody else's edit is lost.

use saf_engine::{CommandError, CommandResult};
use saf_snapshot::error::io_error;
use saf_snapshot::{Blobs, TempFile, Tree, map_in_parallel};

use crate::entry::Entry;
use crate::preconditions::changed_since_proposal;

/// How many files are kept open to be synced together. macOS allows a process 256.
const MAX_OPEN_FILES: usize = 128;

pub(crate) struct PartialWrite {
    /// How many entries may have been written. The later ones must not be restored: any change to them is not ours.
    pub reached: usize,
    pub cause: CommandError,
}

/// Writes `entries` in their order.
pub(crate) fn write_all(tree: &Tree, blobs: &Blobs, entries: &[Entry]) -> Result<(), PartialWrite> {
    // Only files are grouped, because a directory must exist before a temporary file is written into it.
    let runs = entries.chunk_by(|a, b| a.after.sha256().is_some() && b.after.sha256().is_some());
    let mut reached = 0;
    for group in runs.flat_map(|run| run.chunks(MAX_OPEN_FILES)) {
        let temp_files = write_temp_files(tree, blobs, group).map_err(|cause| PartialWrite { reached, cause })?;
        for (entry, temp) in group.iter().zip(temp_files) {
            let is_placed = tree
                .place(&entry.path, &entry.before, &entry.after, temp)
                .map_err(|cause| PartialWrite { reached: reached + 1, cause })?;
            // It does no harm if someone else has made a missing parent directory in the meantime.
            let is_existing_parent =
                || entry.change.is_none() && tree.observe(&entry.path).is_ok_and(|found| found.is_directory());
            if !is_placed && !is_existing_parent() {
                return Err(PartialWrite { reached, cause: changed_since_proposal(entry) });
            }
            reached += 1;
        }
    }
    Ok(())
}

fn write_temp_files<'t>(tree: &'t Tree, blobs: &Blobs, entries: &'t [Entry]) -> CommandResult<Vec<TempFile<'t>>> {
    let (mut temp_files, mut open_files) = (Vec::new(), Vec::new());
    for (number, entry) in entries.iter().enumerate() {
        let content = blobs.content(&entry.after).map_err(io_error(&entry.path))?;
        let written = tree.write_temp(&entry.path, number, &entry.after, content)?;
        let (temp, file) = written.ok_or_else(|| changed_since_proposal(entry))?;
        temp_files.push(temp);
        open_files.extend(file.map(|file| (&entry.path, file)));
    }
    for synced in map_in_parallel(&open_files, |(path, file)| file.sync_all().map_err(io_error(path))) {
        synced?;
    }
    Ok(temp_files)
}
