//! What must be true of the tree before a transaction's entries are written to it.

use std::collections::HashMap;

use saf_engine::{CommandError, CommandResult};
use saf_rules::code::Code;
use saf_snapshot::error::refusal;
use saf_snapshot::{PathState, parents_of};

use crate::entry::Entry;
use crate::error::collect_all;
use crate::journal::Journal;
use crate::root::Root;

pub(crate) fn changed_since_proposal(entry: &Entry) -> CommandError {
    refusal(Code::ConflictChangedSincePropose, &entry.path, "it has changed since the proposal")
}

/// Checks that a stored proposal still fits the tree, and assesses its risks again by the current policy.
pub(crate) fn recheck(root: &Root, journal: &mut Journal) -> CommandResult<()> {
    check_boundaries(root, journal)?;
    collect_all(journal.changed().map(|entry| {
        let is_unchanged = entry.before.matches(&root.tree().observe(&entry.path)?);
        if is_unchanged { Ok(()) } else { Err(changed_since_proposal(entry)) }
    }))?;
    check_directories(root, &journal.entries)?;
    for entry in &mut journal.entries {
        if let Some((operation, _)) = entry.change {
            *entry = root.risk().assessed(entry.clone(), operation);
        }
    }
    Ok(())
}

/// Checks that the workspace may still touch each path that the caller named.
pub(crate) fn check_boundaries(root: &Root, journal: &Journal) -> CommandResult<()> {
    let is_directory = |entry: &Entry| entry.before.is_directory() || entry.after.is_directory();
    let named = journal.changed().filter(|entry| !entry.is_side_effect);
    collect_all(named.map(|entry| root.resolve(&entry.path, is_directory(entry))))?;
    Ok(())
}

/// Checks that nothing is put below a file or into a deleted directory, and that each deleted directory ends up empty.
pub(crate) fn check_directories(root: &Root, entries: &[Entry]) -> CommandResult<()> {
    let comparable = |path: &str| root.settings().comparable(path);
    let planned: HashMap<_, _> = entries.iter().map(|entry| (comparable(&entry.path), &entry.after)).collect();
    let planned = |path: &str| planned.get(&comparable(path)).copied();
    let not_empty = |path: &str| Err(refusal(Code::PreconditionFailed, path, "it would not be empty"));
    collect_all(entries.iter().map(|Entry { path, before, after, .. }| {
        if *after != PathState::Absent {
            for parent in parents_of(path) {
                match planned(parent) {
                    None | Some(PathState::Directory { .. }) => {}
                    Some(PathState::Absent) => return not_empty(parent),
                    Some(_) => {
                        return Err(refusal(Code::BatchInvalid, path, format!("the batch makes `{parent}` a file")));
                    }
                }
            }
        }
        if before.is_directory() {
            let is_deleted = |name: String| planned(&format!("{path}/{name}")) == Some(&PathState::Absent);
            if !root.tree().list(path)?.into_iter().all(|(name, _)| name.is_some_and(is_deleted)) {
                return not_empty(path);
            }
        }
        Ok(())
    }))?;
    Ok(())
}
