//! Takes a snapshot of all files before a command runs, and finds what has changed afterwards.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::time::SystemTime;

use saf_engine::Result;

use crate::assessment::{Level, Operation};
use crate::entry::{self, Entry, PathState};
use crate::heartbeat::end_of_command;
use crate::journal::{Journal, Snapshot};
use crate::root::Root;
use crate::store::Store;
use crate::tree::{Tree, join};

pub(crate) struct NewSnapshot {
    pub snapshot: Snapshot,
    /// Whether every file can be checkpointed: none is too large, and each name is UTF-8.
    pub is_complete: bool,
}

struct Scan {
    states: BTreeMap<String, PathState>,
    /// Nested repositories, which are not entered because they have ignore rules of their own.
    repositories: Vec<String>,
    all_names_are_utf8: bool,
}

pub(crate) fn take(root: &Root) -> Result<NewSnapshot> {
    let ignored = root.ignored_paths()?;
    let Scan { states, repositories, all_names_are_utf8 } = scan(root, &ignored)?;
    let entries = Vec::from_iter(states.into_iter().map(|(path, state)| Entry {
        is_unsaved: state.bytes() > root.settings().max_checkpoint_bytes,
        ..Entry::new(path, state.clone(), state)
    }));
    let is_complete = all_names_are_utf8 && !entries.iter().any(|entry| entry.is_unsaved);
    Ok(NewSnapshot { snapshot: Snapshot { entries, ignored: [ignored, repositories].concat() }, is_complete })
}

fn scan(root: &Root, ignored: &[String]) -> Result<Scan> {
    let ignored: HashSet<_> = ignored.iter().map(String::as_str).collect();
    let mut scan = Scan { states: BTreeMap::new(), repositories: Vec::new(), all_names_are_utf8: true };
    let mut pending = vec![String::new()];
    while let Some(directory) = pending.pop() {
        let names = root.tree().list(&directory)?;
        if !directory.is_empty() && names.iter().any(|(name, _)| name.as_deref() == Some(".git")) {
            scan.repositories.push(directory);
            continue;
        }
        for (name, is_directory) in names {
            let Some(name) = name else {
                scan.all_names_are_utf8 = false;
                continue;
            };
            let path = join(&directory, name);
            if ignored.contains(path.as_str()) || root.path_rules().is_reserved(root.path(), &path) {
                continue;
            }
            if is_directory {
                pending.push(path.clone());
            }
            let state = root.tree().observe(&path)?;
            if !matches!(state, PathState::Special | PathState::Absent) {
                scan.states.insert(path, state);
            }
        }
    }
    Ok(scan)
}

/// The entries for all that has changed since the snapshot with the entries `before`, which skipped `ignored`.
pub(crate) fn changes_since(
    root: &Root,
    journal: &Journal,
    before: &[Entry],
    ignored: &[String],
) -> Result<Vec<Entry>> {
    let tree = root.tree();
    // Skip what was ignored before too: a file is not new just because Git has stopped ignoring it.
    let ignored_now = root.ignored_paths()?;
    let Scan { states: mut now, repositories, .. } = scan(root, &[ignored, &ignored_now].concat())?;
    let mut entries = Vec::new();
    for entry in before {
        let after = match now.remove(&entry.path) {
            Some(state) => state,
            None => tree.observe(&entry.path)?,
        };
        if after != entry.before {
            entries.push(assessed(root, Entry { after, ..entry.clone() }));
        }
    }
    entries.extend(now.into_iter().map(|(path, after)| assessed(root, Entry::new(path, PathState::Absent, after))));
    protect_moved_files(tree, &mut entries, checkpoint_time(root.store(), journal));

    // These new paths have no checkpoint. They are listed so that a rollback can say that it left them.
    let newly_ignored = newly_ignored(&entries, before, ignored, ignored_now);
    for path in repositories.into_iter().map(|directory| directory + "/.git").chain(newly_ignored) {
        let after = tree.observe(&path)?;
        entries.push(Entry { is_unsaved: true, ..Entry::new(path, PathState::Absent, after) });
    }
    entry::sort(&mut entries);
    Ok(entries)
}

fn assessed(root: &Root, entry: Entry) -> Entry {
    let is_directory_or_absent = |state: &PathState| state.is_directory() || *state == PathState::Absent;
    if is_directory_or_absent(&entry.before) && is_directory_or_absent(&entry.after) {
        return entry;
    }
    let operation = if entry.after == PathState::Absent { Operation::Delete } else { Operation::Write };
    root.risk().assessed(entry, operation)
}

/// The new paths that Git ignores after a change to a `.gitignore`. Rolling that change back makes them visible.
fn newly_ignored(changes: &[Entry], before: &[Entry], ignored: &[String], now: Vec<String>) -> BTreeSet<String> {
    if !changes.iter().any(|entry| entry.path.rsplit('/').next() == Some(".gitignore")) {
        return BTreeSet::new();
    }
    let mut paths = BTreeSet::from_iter(now);
    for entry in before {
        paths.remove(&entry.path);
    }
    let ignored_before = HashSet::<_>::from_iter(ignored.iter().map(Path::new));
    paths.retain(|path| !Path::new(path).ancestors().any(|above| ignored_before.contains(above)));
    paths
}

/// When the checkpoint was made, by the file system's clock. That is coarser than the process's clock, and it is the
/// one that file times come from.
fn checkpoint_time(store: &Store, journal: &Journal) -> SystemTime {
    let manifest = journal.checkpoint.as_ref().and_then(|(id, _)| store.manifest_path(id).metadata().ok());
    manifest.and_then(|found| found.modified().ok()).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Makes sure that a rollback does not delete the only copy of a file that the command moved.
fn protect_moved_files(tree: &Tree, entries: &mut [Entry], started: SystemTime) {
    let hashes =
        |side: fn(&Entry) -> Option<&str>| HashSet::<_>::from_iter(entries.iter().filter_map(side).map(str::to_owned));
    let old_hashes = hashes(|entry| entry.before.sha256());
    let saved_new_hashes = hashes(|entry| entry.after.sha256().filter(|_| !entry.is_unsaved));
    for entry in entries {
        let is_denied = entry.risk().is_some_and(|risk| risk.level == Level::Deny);
        let has_new_content = entry.after.sha256().is_some_and(|sha256| !old_hashes.contains(sha256));
        if entry.before.sha256().is_some_and(|sha256| saved_new_hashes.contains(sha256)) {
            // Even a file too large for the checkpoint can be restored from the blob of its new name.
            entry.is_unsaved = false;
        } else if entry.before == PathState::Absent && has_new_content && !is_denied {
            // A new file that is older than the command was moved here from an ignored or outside path.
            let times = tree.times(&entry.path);
            entry.is_unsaved = matches!(times, Some((Some(created), written)) if created.max(written) < started);
        }
    }
}

/// Whether the file was written after the interrupted command had ended.
pub(crate) fn is_later_edit(tree: &Tree, store: &Store, path: &str) -> bool {
    let times = tree.times(path).zip(end_of_command(store));
    times.is_some_and(|((_, written), end)| end < written && written <= SystemTime::now())
}
