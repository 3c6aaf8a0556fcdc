//! A checkpoint is what a rollback needs: a manifest with each path's type, mode and hash, and the blobs.

use std::fmt::Display;

use saf_canon::sha256_hex;
use saf_engine::{CommandResult, Error, Result};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::secrets::without_tokens;
use saf_snapshot::error::refusal;
use saf_snapshot::{PathState, Tree, is_file_with_one_link};
use serde_json::{Value, json};

use crate::entry::Entry;
use crate::error::coded_error;
use crate::journal::Journal;
use crate::store::{self, Store};

/// Which state of the entries the tree holds now, and so can be saved.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Before,
    After,
}

/// Saves the blobs, then the manifest under `id`, and names that in `journal`. The caller saves the journal.
pub(crate) fn make(tree: &Tree, store: &Store, journal: &mut Journal, id: String, side: Side) -> CommandResult<()> {
    save_blobs(tree, store, &journal.entries, side)?;
    let manifest = manifest_of(journal);
    store::write(&store.manifest_path(&id), &manifest).map_err(cannot_make)?;
    journal.checkpoint = Some((id, sha256_hex(&manifest)));
    Ok(())
}

pub(crate) fn save_blobs(tree: &Tree, store: &Store, entries: &[Entry], side: Side) -> CommandResult<()> {
    let mut files = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.is_unsaved) {
        let state = match side {
            Side::Before => &entry.before,
            Side::After => &entry.after,
        };
        files.extend(state.sha256().map(|sha256| (sha256, &entry.path)));
    }
    match store.blobs().save(&files, |path| tree.reader(path)).map_err(cannot_make)? {
        Some(path) => {
            Err(refusal(Code::ConflictChangedSincePropose, path, "it changed while it was being checkpointed"))
        }
        None => Ok(()),
    }
}

fn cannot_make(why: impl Display) -> Error {
    coded_error(Code::SnapshotFailed, format!("the checkpoint cannot be made: {why}"))
}

/// Fails unless the stored manifest matches `journal`, and every blob that `entries` need is intact.
pub(crate) fn verify(store: &Store, journal: &Journal, entries: &[Entry]) -> Result<()> {
    let (id, digest) = journal.checkpoint.clone().unwrap_or_default();
    let path = store.manifest_path(&id);
    let is_plain = path.symlink_metadata().is_ok_and(|found| is_file_with_one_link(&found));
    let manifest = if is_plain { store::read(&path)? } else { None };
    if manifest.is_none_or(|manifest| sha256_hex(&manifest) != digest || manifest != manifest_of(journal)) {
        let message = "the checkpoint's manifest is missing, linked or altered";
        return Err(coded_error(Code::SnapshotIntegrityFailed, message));
    }
    let mut problems = Vec::new();
    for entry in entries {
        if !blobs_of(entry).all(|sha256| store.blobs().is_intact(sha256)) {
            let message = "its blob is missing, linked or altered";
            problems.push(Problem::new(Code::SnapshotIntegrityFailed, message).at(&entry.path));
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(Error::with_problems(problems)) }
}

/// `{id, manifest_sha256, valid, entries}`, or `None` if the transaction has no checkpoint.
pub(crate) fn describe(store: &Store, journal: &Journal) -> Option<Value> {
    let (id, digest) = journal.checkpoint.as_ref()?;
    let mut entries = manifest_entries(journal);
    for (shown, entry) in entries.iter_mut().zip(&journal.entries) {
        shown["path"] = without_tokens(entry.path.clone()).into();
    }
    let valid = verify(store, journal, &journal.entries).is_ok();
    Some(json!({"id": id, "manifest_sha256": digest, "valid": valid, "entries": entries}))
}

pub(crate) fn manifest_of(journal: &Journal) -> Vec<u8> {
    saf_canon::write_form(&json!({"version": 1, "transaction": journal.id, "entries": manifest_entries(journal)}))
        .unwrap_or_default()
        .into_bytes()
}

fn manifest_entries(journal: &Journal) -> Vec<Value> {
    let entry = |Entry { path, before, after, .. }: &Entry| json!({"path": path, "before": before, "after": after});
    journal.entries.iter().map(entry).collect()
}

/// A checkpoint's id is its transaction's, `TX-DATE-RANDOM`, sometimes with a suffix such as `-BEFORE`.
pub(crate) fn transaction_of(checkpoint: &str) -> String {
    Vec::from_iter(checkpoint.split('-').take(3)).join("-")
}

/// The hashes of the blobs that an entry needs.
pub(crate) fn blobs_of(entry: &Entry) -> impl Iterator<Item = &str> {
    [&entry.before, &entry.after].into_iter().filter_map(PathState::sha256).filter(|_| !entry.is_unsaved)
}
