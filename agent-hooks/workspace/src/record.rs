//! Records in a journal what a command or a batch's validators have changed, and saves the new contents.
//!
//! If saving fails, the journal stays as it was, so that a recovery can try again.

use std::collections::HashMap;

use saf_engine::CommandResult;

use crate::checkpoint::{self, Side};
use crate::entry::{self, Entry};
use crate::journal::{Files, Journal, Stage};
use crate::root::Root;
use crate::snapshot::{changes_since, is_later_edit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum When {
    /// The command has just ended, so every change counts as its own.
    AfterCommand,
    /// Time has passed, and a person may have edited files since.
    InRecovery,
}

/// Replaces the snapshot in a command's journal by what has changed since. Does nothing if it holds no snapshot.
pub(crate) fn command_changes(root: &Root, journal: &mut Journal, when: When) -> CommandResult<()> {
    let listing = journal.ignored.clone().map(|ignored| Files::Listing { entries: journal.entries.clone(), ignored });
    let Some(before) = journal.before_command.as_ref().or(listing.as_ref()) else { return Ok(()) };
    let (tree, store) = (root.tree(), root.store());
    let mut entries = changes_since(root, journal, before)?;
    if when == When::InRecovery {
        for entry in &mut entries {
            entry.is_unsaved |= is_later_edit(tree, store, &entry.path);
        }
    }
    let mut recorded = Journal { entries, before_command: None, ignored: None, ..journal.clone() };
    recorded.lower_capability_if_unsaved();
    checkpoint::make(tree, store, &mut recorded, journal.id.clone(), Side::After)?;
    root.journals().advance(&mut recorded, Stage::Checkpointed)?;
    *journal = recorded;
    Ok(())
}

/// Adds what has changed since the snapshot in `journal.watched`. Does nothing if there is none.
pub(crate) fn side_effects(root: &Root, journal: &mut Journal, when: When) -> CommandResult<()> {
    let Some(before) = &journal.watched else { return Ok(()) };
    let (tree, store) = (root.tree(), root.store());
    let mut recorded = Journal { watched: None, ..journal.clone() };
    let index_of: HashMap<&str, usize> = journal.paths().zip(0..).collect();
    for entry in changes_since(root, journal, before)? {
        if when == When::InRecovery && is_later_edit(tree, store, &entry.path) {
            continue;
        }
        match index_of.get(entry.path.as_str()).map(|index| &mut recorded.entries[*index]) {
            None => recorded.entries.push(Entry { is_side_effect: true, ..entry }),
            Some(earlier) if earlier.is_side_effect => earlier.after = entry.after,
            // One of the batch's own paths was changed. The readback reports that.
            Some(_) => {}
        }
    }
    if recorded.entries != journal.entries {
        entry::sort(&mut recorded.entries);
        recorded.lower_capability_if_unsaved();
        // The new manifest gets a new id, because the old one is needed until the journal is saved.
        let id = format!("{}-{:.8}", journal.id, saf_store::random_hex().to_uppercase());
        checkpoint::make(tree, store, &mut recorded, id, Side::After)?;
    }
    store.save(&recorded)?;
    *journal = recorded;
    Ok(())
}
