//! Removes old changes and their saved content, in every worktree of the clone.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use saf_engine::{Error, Result};
use saf_rules::undo::KEEP_SECONDS;
use saf_snapshot::Store;
use saf_store::{Local, if_present};
use serde::Serialize;

use super::actions::{Actions, LockedActions};
use super::authors::summary_path;
use super::list::ChangeList;
use super::start::Start;

const KEEP: Duration = Duration::from_secs(KEEP_SECONDS.unsigned_abs());
const INTERVAL: Duration = Duration::from_secs(3600);
/// For each worktree.
const MAX_BYTES: u64 = 1 << 30;
const MAX_CHANGES: usize = 10_000;
/// Saving this much brings the next removal forward, which leaves room for as much again.
const MAX_NEW_BYTES: u64 = 128 << 20;

/// What a clone keeps for `saf undo`.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Usage {
    pub changes: usize,
    pub bytes: u64,
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.changes == 1 { "" } else { "s" };
        write!(f, "{} change{plural}, in {} MiB", self.changes, self.bytes.div_ceil(1 << 20))
    }
}

/// It costs one look at a file's time.
pub fn is_due(local: &Local) -> bool {
    local.undo_files().since_expiry().is_none_or(|since| since >= INTERVAL)
}

pub fn expire_if_due(local: &Local) {
    expire_if(local, || is_due(local));
}

pub fn expire_if_full(local: &Local) {
    expire_if(local, || Actions::peek(local).new_bytes >= MAX_NEW_BYTES);
}

/// What fails is tried again the next time.
fn expire_if(local: &Local, is_needed: impl Fn() -> bool) {
    // Asking again with the lock keeps two processes from both doing it.
    let locked = is_needed().then(|| LockedActions::of(local).ok()).flatten();
    let Some(mut actions) = locked.filter(|_| is_needed()) else { return };
    actions.new_bytes = 0;
    let _ = (local.undo_files().note_expiry(), actions.save());
    let open = HashSet::from_iter(actions.open.iter().map(|open| format!("{}.json", open.id)));
    drop(actions);
    for worktree in local.all_worktrees() {
        let _ = expire(&worktree, &open);
    }
}

fn expire(local: &Local, open: &HashSet<String>) -> Result<()> {
    let (list, starts, store) = (ChangeList::of(local), Start::directory(local), Store::of(local));
    if !starts.exists() {
        return Ok(());
    }
    remove_older(list.directory(), |_| KEEP);
    remove_older(&starts, |name| if open.contains(name) { KEEP } else { INTERVAL });
    if is_older(&summary_path(local), KEEP) {
        let _ = std::fs::remove_file(summary_path(local));
    }
    let ids = list.ids();
    ids.iter().rev().skip(MAX_CHANGES).try_for_each(|id| list.remove(*id))?;

    let limit = MAX_BYTES - MAX_NEW_BYTES;
    // While another action is being saved or recorded, no content can be removed.
    let collect = || store.collect(Duration::from_millis(500));
    if collect()?.is_none_or(|collected| collected.bytes_kept > limit) {
        let (mut seen, mut bytes) = (HashSet::new(), 0);
        for (count, change) in ids.iter().rev().filter_map(|id| list.get(*id)).enumerate() {
            bytes += change.blobs().filter(|(hash, _)| seen.insert((*hash).to_owned())).map(|it| it.1).sum::<u64>();
            if bytes > limit && count > 0 {
                list.remove(change.id)?;
            }
        }
        collect()?;
    }
    Ok(())
}

fn remove_older(directory: &Path, age: impl Fn(&str) -> Duration) {
    for file in directory.read_dir().into_iter().flatten().flatten() {
        if is_older(&file.path(), age(&file.file_name().to_string_lossy())) {
            let _ = std::fs::remove_file(file.path());
        }
    }
}

fn is_older(path: &Path, age: Duration) -> bool {
    let modified = path.metadata().and_then(|found| found.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|since| since >= age))
}

/// Removes what has expired first.
pub fn usage(local: &Local) -> Usage {
    let (mut usage, worktrees) = (Usage::default(), local.all_worktrees());
    if worktrees.iter().any(|worktree| Start::directory(worktree).exists()) {
        expire_if_due(local);
    }
    for list in worktrees.iter().map(ChangeList::of) {
        let mut seen = HashSet::new();
        for (change, _) in list.newest_first().filter(|(change, _)| change.is_shown()) {
            let new = change.blobs().filter(|(hash, _)| seen.insert((*hash).to_owned()));
            usage = Usage { changes: usage.changes + 1, bytes: usage.bytes + new.map(|it| it.1).sum::<u64>() };
        }
    }
    usage
}

/// Removes every change and its saved content, which would not expire without the hooks. Returns what there was.
pub fn remove_all(local: &Local) -> Result<Usage> {
    let used = Vec::from_iter(local.all_worktrees().into_iter().filter(|it| Start::directory(it).exists()));
    if used.is_empty() {
        return Ok(Usage::default());
    }
    let usage = usage(local);
    let mut actions = LockedActions::of(local)?;
    actions.open.clear();
    actions.save()?;
    for worktree in &used {
        for directory in [ChangeList::of(worktree).directory(), &Start::directory(worktree)] {
            if_present(std::fs::remove_dir_all(directory)).map_err(Error::new)?;
        }
        if_present(std::fs::remove_file(summary_path(worktree))).map_err(Error::new)?;
        Store::of(worktree).collect(Duration::from_secs(10))?;
    }
    Ok(usage)
}
