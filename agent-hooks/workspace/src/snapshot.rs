//! Takes a snapshot before a command runs, and makes entries of what has changed afterwards.

use std::time::SystemTime;

use saf_engine::{CommandResult, Error, Result};
use saf_snapshot::{Committed, Difference, Extent, Limits, PathState, Scanner, Snapshot, Tree, Unsaved};

use crate::assessment::{Level, Operation};
use crate::entry::{self, Entry};
use crate::heartbeat::end_of_command;
use crate::journal::{Files, Journal};
use crate::root::Root;
use crate::store::Store;

pub(crate) struct NewSnapshot {
    pub files: Files,
    /// The files whose content Git does not have. The scan has copied them, but has not waited for the disk.
    pub copied: Vec<Entry>,
    /// Whether every file can be restored: none is too large, and each name is UTF-8.
    pub is_complete: bool,
}

pub(crate) fn take(root: &Root) -> CommandResult<NewSnapshot> {
    let (scanner, prefix) = scanner(root)?;
    let snapshot = scanner.snapshot(Extent::WorkTree, &[])?;
    let unchanged = |(path, state): (&str, &PathState)| {
        Some(Entry::new(path.strip_prefix(&prefix)?.to_owned(), state.clone(), state.clone()))
    };
    let (copied, is_complete) = (snapshot.saved().filter_map(unchanged).collect(), snapshot.unsaved().next().is_none());
    Ok(NewSnapshot { files: Files::Snapshot(Box::new(snapshot)), copied, is_complete })
}

/// The scanner of the root, and what its paths have before the root's own.
fn scanner(root: &Root) -> CommandResult<(Scanner<'_>, String)> {
    let store = root.store().contents();
    let limits = Limits { file_bytes: root.settings().max_checkpoint_bytes, total_bytes: u64::MAX };
    let Some(repo) = root.git().map(|cx| cx.repo()) else {
        return Ok((Scanner::outside_git(store, Tree::open(root.path())?, limits)?, String::new()));
    };
    let below = repo.work_dir().and_then(|top| root.path().strip_prefix(top).ok());
    let prefix = below.and_then(|below| below.iter().map(|name| Some(format!("{}/", name.to_str()?))).collect());
    let prefix: String = prefix.ok_or_else(|| Error::new("the root has no UTF-8 path in the work tree"))?;
    Ok((Scanner::open(store, repo, limits)?.under(&prefix), prefix))
}

/// The entries for all that has changed since `before`.
pub(crate) fn changes_since(root: &Root, journal: &Journal, before: &Files) -> CommandResult<Vec<Entry>> {
    let (scanner, prefix) = scanner(root)?;
    let differences = match before {
        Files::Snapshot(snapshot) => scanner.differences(snapshot, Committed::Include)?,
        Files::Listing { entries, ignored } => {
            let saved = |entry: &Entry| match entry.before {
                PathState::File { bytes, mode, .. } if entry.is_unsaved => {
                    PathState::Unread { bytes, mode, identity: (0, 0) }
                }
                _ => entry.before.clone(),
            };
            let states = entries.iter().map(|entry| (format!("{prefix}{}", entry.path), saved(entry)));
            let skipped = Vec::from_iter(ignored.iter().map(|path| format!("{prefix}{path}")));
            let snapshot = Snapshot::from_listing(states, &skipped, checkpoint_time(root.store(), journal));
            scanner.differences(&snapshot, Committed::Include)?
        }
    };
    let below_root = |path: &str| path.strip_prefix(&prefix).map(str::to_owned);
    let mut changes = Vec::new();
    for difference in differences.paths.into_iter().filter(|it| it.unsaved != Some(Unsaved::Name)) {
        let Some(path) = below_root(&difference.path) else { continue };
        if difference.unsaved == Some(Unsaved::Repository) || !root.path_rules().is_reserved(root.path(), &path) {
            changes.push(Difference { path, ..difference });
        }
    }
    read_large_files(root.tree(), &mut changes)?;
    let mut entries = Vec::from_iter(changes.into_iter().map(|change| assessed(root, change)));

    // Rolling back a change to a `.gitignore` makes these visible. They are listed so that it can say that it left them.
    if entries.iter().any(|entry| entry.path.rsplit('/').next() == Some(".gitignore")) {
        for path in differences.new_ignored.iter().filter_map(|path| below_root(path)) {
            let after = root.tree().observe(&path)?;
            entries.push(Entry { is_unsaved: true, ..Entry::new(path, PathState::Absent, after) });
        }
    }
    entry::sort(&mut entries);
    Ok(entries)
}

/// The limit is for what exists before a command. What the command writes is checkpointed at any size, and so a large
/// file that was only moved can be restored from the blob of its new name.
fn read_large_files(tree: &Tree, changes: &mut [Difference]) -> Result<()> {
    for position in 0..changes.len() {
        if !changes[position].after.is_unread() {
            continue;
        }
        let read = tree.observe(&changes[position].path)?;
        let unread = std::mem::replace(&mut changes[position].after, read.clone());
        let source = changes.iter_mut().find(|change| change.before == unread);
        let was_moved = source.map(|source| (source.before, source.unsaved) = (read, None)).is_some();
        let change = &mut changes[position];
        change.unsaved.take_if(|why| *why == Unsaved::After || (*why == Unsaved::MovedHere && was_moved));
    }
    Ok(())
}

fn assessed(root: &Root, Difference { path, before, after, unsaved, .. }: Difference) -> Entry {
    let mut entry = Entry::new(path, before, after);
    let is_directory_or_absent = |state: &PathState| state.is_directory() || *state == PathState::Absent;
    let only_directories = is_directory_or_absent(&entry.before) && is_directory_or_absent(&entry.after);
    if !only_directories && unsaved != Some(Unsaved::Repository) {
        let operation = if entry.after == PathState::Absent { Operation::Delete } else { Operation::Write };
        entry = root.risk().assessed(entry, operation);
    }
    // A file that was moved to an immutable path must go, even if it is the only copy. It is displaced instead.
    let is_denied = entry.risk().is_some_and(|risk| risk.level == Level::Deny);
    Entry { is_unsaved: unsaved.is_some_and(|why| why != Unsaved::MovedHere || !is_denied), ..entry }
}

/// When the checkpoint was made, by the file system's clock.
fn checkpoint_time(store: &Store, journal: &Journal) -> SystemTime {
    let manifest = journal.checkpoint.as_ref().and_then(|(id, _)| store.manifest_path(id).metadata().ok());
    manifest.and_then(|found| found.modified().ok()).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Whether the file was written after the interrupted command had ended.
pub(crate) fn is_later_edit(tree: &Tree, store: &Store, path: &str) -> bool {
    let times = tree.times(path).zip(end_of_command(store));
    times.is_some_and(|((_, written), end)| end < written && written <= SystemTime::now())
}
