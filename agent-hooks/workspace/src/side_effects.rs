//! What a batch's validators change besides the batch. It joins the transaction, and is judged as a command's changes are.

use std::collections::HashMap;

use crate::commands::{Capability, Judged};
use crate::journal::Journal;
use crate::state::{self, Entry};
use crate::{Error, Result, Workspace};

impl Workspace {
    /// Checkpoints all files, unless the batch's validators only read.
    pub(crate) fn watch_validators(&self, journal: &mut Journal) -> Result<()> {
        let judged = self.with_gatekeeper(|guard| {
            Error::gather(journal.validate.iter().map(|it| self.judge_command(guard, &it.argv)))
        })?;
        if judged.iter().all(Judged::only_reads) {
            return Ok(());
        }
        journal.capability = judged.iter().map(|it| it.capability).fold(journal.capability, Capability::max);
        let (snapshot, _) = self.snapshot()?;
        self.save_blobs(&snapshot.entries, |entry| &entry.before)?;
        journal.watched = Some(snapshot);
        self.store.save(journal).inspect_err(|_| journal.watched = None)
    }

    /// Adds to the journal what has changed since `watch_validators`.
    pub(crate) fn record_side_effects(&self, journal: &mut Journal, was_interrupted: bool) -> Result<()> {
        let Some(snapshot) = &journal.watched else { return Ok(()) };
        let mut recorded = Journal { watched: None, ..journal.clone() };
        let known: HashMap<_, _> = journal.paths().zip(0..).collect();
        for entry in self.changes_since(&snapshot.entries, &snapshot.ignored, journal, was_interrupted)? {
            match known.get(entry.path.as_str()).map(|index: &usize| &mut recorded.entries[*index]) {
                // An edit made after the interruption is no part of this transaction.
                _ if was_interrupted && self.is_later_edit(&entry.path) => {}
                None => recorded.entries.push(Entry { is_side_effect: true, ..entry }),
                Some(earlier) if earlier.is_side_effect => earlier.after = entry.after,
                // The readback finds a change to one of the batch's own paths.
                Some(_) => {}
            }
        }
        if recorded.entries != journal.entries {
            state::sort(&mut recorded.entries);
            recorded.note_unsaved();
            // The old manifest must stand until the journal names the new one.
            let id = format!("{}-{:.8}", journal.id, saf_store::random_hex().to_uppercase());
            self.make_checkpoint(&mut recorded, id, |entry| &entry.after)?;
        }
        self.store.save(&recorded)?;
        *journal = recorded;
        Ok(())
    }
}
