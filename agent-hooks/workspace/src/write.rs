//! Writes entries to the tree from their blobs, in their order.

use std::io::{self, Read};

use crate::commit::changed_since;
use crate::error::io_error;
use crate::overlap::overlapped;
use crate::state::{Entry, State};
use crate::tree::Draft;
use crate::{Error, Result, Workspace};

/// So many files are open at once. macOS allows a process 256.
const SYNCED_TOGETHER: usize = 128;

impl Workspace {
    /// A failure comes with the number of entries that were reached. Whatever is at the others is someone else's.
    pub(crate) fn write_entries(&self, entries: &[Entry]) -> std::result::Result<(), (Error, usize)> {
        // A directory must be in place before anything is drafted in it.
        let runs = entries.chunk_by(|a, b| a.after.sha256().is_some() && b.after.sha256().is_some());
        let mut reached = 0;
        for group in runs.flat_map(|run| run.chunks(SYNCED_TOGETHER)) {
            for (entry, draft) in group.iter().zip(self.draft_all(group).map_err(|error| (error, reached))?) {
                let placed = self.tree.place(&entry.path, &entry.before, &entry.after, draft);
                let is_parent_there =
                    || entry.change.is_none() && self.tree.observe(&entry.path).is_ok_and(|found| found.is_directory());
                if !placed.map_err(|error| (error, reached + 1))? && !is_parent_there() {
                    return Err((changed_since(entry), reached));
                }
                reached += 1;
            }
        }
        Ok(())
    }

    fn draft_all<'t>(&'t self, entries: &'t [Entry]) -> Result<Vec<Draft<'t>>> {
        let (mut drafts, mut files) = (Vec::new(), Vec::new());
        for (number, entry) in entries.iter().enumerate() {
            let drafted =
                self.tree.draft(&entry.path, number, &entry.after, self.content(&entry.path, &entry.after)?)?;
            let (draft, file) = drafted.ok_or_else(|| changed_since(entry))?;
            drafts.push(draft);
            files.extend(file.map(|file| (&entry.path, file)));
        }
        overlapped(&files, |(path, file)| file.sync_all().map_err(io_error(path)))
            .into_iter()
            .collect::<Result<()>>()?;
        Ok(drafts)
    }

    /// Makes `path` hold `target` if it holds what is `expected`.
    pub(crate) fn swap(&self, path: &str, expected: &State, target: &State) -> Result<bool> {
        self.tree.swap(path, expected, target, self.content(path, target)?)
    }

    fn content(&self, path: &str, state: &State) -> Result<Box<dyn Read>> {
        Ok(match state.sha256() {
            Some(sha256) => Box::new(self.store.blobs.open(sha256).map_err(io_error(path))?),
            None => Box::new(io::empty()),
        })
    }
}
