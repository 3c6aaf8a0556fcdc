//! Checkpoints: each path's type, mode and hash, and the bytes to bring it back. They grant no authority.

use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::secrets::without_tokens;
use serde_json::{Value, json};

use crate::blobs::is_sole_file;
use crate::journal::{CHECKPOINTS, Journal, read};
use crate::state::{Entry, State};
use crate::{Error, Result, Workspace};

fn entries_of(journal: &Journal) -> Vec<Value> {
    let entry = |Entry { path, before, after, .. }: &Entry| json!({"path": path, "before": before, "after": after});
    journal.entries.iter().map(entry).collect()
}

pub(crate) fn manifest_of(journal: &Journal) -> Vec<u8> {
    saf_canon::write_form(&json!({"version": 1, "transaction": journal.id, "entries": entries_of(journal)}))
        .unwrap_or_default()
        .into_bytes()
}

/// A checkpoint's id may have one part more than its transaction's three.
pub(crate) fn transaction_of(checkpoint: &str) -> String {
    Vec::from_iter(checkpoint.split('-').take(3)).join("-")
}

fn failed(why: &dyn std::fmt::Display) -> Error {
    Error::new(Code::SnapshotFailed, format!("the checkpoint cannot be made: {why}"))
}

/// The hashes of the blobs that an entry needs.
pub(crate) fn blobs_of(entry: &Entry) -> impl Iterator<Item = &str> {
    [&entry.before, &entry.after].into_iter().filter_map(State::sha256).filter(|_| !entry.is_unsaved)
}

impl Workspace {
    /// Stores one `side` of each entry, which the tree holds now, and the manifest under `id`.
    pub(crate) fn make_checkpoint(&self, journal: &mut Journal, id: String, side: fn(&Entry) -> &State) -> Result<()> {
        self.save_blobs(&journal.entries, side)?;
        let manifest = manifest_of(journal);
        self.store.write(&self.store.file(CHECKPOINTS, &id), &manifest).map_err(|error| failed(&error.message()))?;
        journal.checkpoint = Some((id, crate::sha256(&manifest)));
        Ok(())
    }

    pub(crate) fn save_blobs(&self, entries: &[Entry], side: fn(&Entry) -> &State) -> Result<()> {
        let files = entries.iter().filter(|entry| !entry.is_unsaved);
        let files = Vec::from_iter(files.filter_map(|entry| Some((side(entry).sha256()?, &entry.path))));
        match self.store.blobs.save(&files, |path| self.tree.reader(path)).map_err(|error| failed(&error))? {
            Some(path) => {
                Err(Error::at(Code::ConflictChangedSincePropose, path, "it changed while it was being checkpointed"))
            }
            None => Ok(()),
        }
    }

    /// Fails unless the manifest is the journal's, and every blob of `entries` is as it was stored.
    pub(crate) fn verify_checkpoint<'e>(
        &self,
        journal: &Journal,
        entries: impl IntoIterator<Item = &'e Entry>,
    ) -> Result<()> {
        let (id, digest) = journal.checkpoint.clone().unwrap_or_default();
        let path = self.store.file(CHECKPOINTS, &id);
        let manifest =
            if path.symlink_metadata().is_ok_and(|found| is_sole_file(&found)) { read(&path)? } else { None };
        if manifest.is_none_or(|manifest| crate::sha256(&manifest) != digest || manifest != manifest_of(journal)) {
            return Err(Error::new(
                Code::SnapshotIntegrityFailed,
                "the checkpoint's manifest is missing, linked or altered",
            ));
        }
        let damaged =
            entries.into_iter().filter(|entry| !blobs_of(entry).all(|sha256| self.store.blobs.is_intact(sha256)));
        let problem = |entry: &Entry| {
            Problem::new(Code::SnapshotIntegrityFailed, "its blob is missing, linked or altered").at(&entry.path)
        };
        Error::unless_empty(damaged.map(problem).collect())
    }

    /// `{id, manifest_sha256, valid, entries}`, for a checkpoint or its transaction.
    pub fn checkpoint(&self, id: &str) -> Result<Value> {
        let journal = self.find(&transaction_of(id))?;
        let (id, digest) =
            journal.checkpoint.as_ref().ok_or_else(|| Error::new(Code::NotFound, format!("{id} has no checkpoint")))?;
        let mut entries = entries_of(&journal);
        for (shown, entry) in entries.iter_mut().zip(&journal.entries) {
            shown["path"] = without_tokens(entry.path.clone()).into();
        }
        let valid = self.verify_checkpoint(&journal, &journal.entries).is_ok();
        Ok(json!({"id": id, "manifest_sha256": digest, "valid": valid, "entries": entries}))
    }
}
