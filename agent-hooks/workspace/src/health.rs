//! The workspace's part of `saf doctor`. It covers the transactions of every root in a worktree.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use saf_canon::sha256_hex;
use saf_engine::{Context, Error, Result};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::policy::Policy;
use saf_rules::quote::shell;
use saf_snapshot::Tree;
use saf_snapshot::error::store_error;

use crate::checkpoint::{blobs_of, manifest_of, transaction_of};
use crate::error::invalid_settings;
use crate::journal::{Journal, Stage};
use crate::lock;
use crate::store::{self, Store};

const REPAIR: &str = "saf doctor --repair";
const UNKNOWN_STAGE: &str = "It cannot be committed or rolled back now, and may be half done, so check `git status`";

enum Fault {
    DamagedJournal {
        id: String,
        error: Error,
    },
    /// A checkpoint has no journal, so `gc` would remove it.
    MissingJournal {
        id: String,
    },
    /// The manifest can be written again from the journal.
    DamagedManifest {
        path: PathBuf,
        journal: Journal,
    },
    /// The blobs that are missing or altered, each with the path in the work tree whose content it was.
    DamagedBlobs {
        journal: Journal,
        blobs: Vec<(String, String)>,
    },
    Interrupted(Journal),
}

/// What would make a workspace command fail in this worktree.
pub fn examine(cx: &Context) -> Vec<Problem> {
    let store = Store::of_worktree(cx.local());
    // While a transaction runs, the files that it has not stored yet would be reported as lost.
    if lock::is_held(&store) {
        return Vec::new();
    }
    match find_faults(&store) {
        Ok(faults) => faults.into_iter().flat_map(|fault| problems(cx, fault)).collect(),
        Err(error) => error.problems().to_vec(),
    }
}

/// What is wrong with the workspace's part of the settings.
pub fn examine_settings(policy: &Policy) -> Vec<Problem> {
    policy.settings.workspace.strictest().err().map(|faults| invalid_settings(faults).problems).unwrap_or_default()
}

fn problems(cx: &Context, fault: Fault) -> Vec<Problem> {
    let damaged = |message| vec![Problem::new(Code::SnapshotIntegrityFailed, message).fix(REPAIR)];
    match fault {
        Fault::DamagedJournal { error, .. } => error.problems().to_vec(),
        Fault::MissingJournal { id } => damaged(format!("the workspace's {id} has a checkpoint, and no journal")),
        Fault::DamagedManifest { path, .. } => damaged(format!("`{}` is missing or altered", path.display())),
        Fault::DamagedBlobs { journal, blobs } => {
            let paths = Vec::from_iter(blobs.iter().take(3).map(|(_, path)| path.as_str())).join("`, `");
            damaged(format!("{} has lost its copy of `{paths}`", journal.id))
        }
        Fault::Interrupted(Journal { id, .. }) => {
            let top = shell(cx.repo().work_dir().map_or(&b"."[..], |top| top.as_os_str().as_encoded_bytes()));
            let problem = Problem::new(Code::RecoveryRequired, format!("the workspace's {id} was interrupted"));
            vec![problem.fix(format!("saf workspace --root {top} recovery rollback {id}"))]
        }
    }
}

/// Restores what it can, and sets the other damaged transactions aside. An interrupted one is left to a person.
pub fn repair(cx: &Context, done: &mut Vec<String>) -> Result<()> {
    let store = Store::of_worktree(cx.local());
    if !store.directory().exists() {
        return Ok(());
    }
    let Some(_lock) = lock::try_take(&store, Duration::ZERO)? else { return Ok(()) };
    for fault in find_faults(&store)? {
        done.extend(repair_fault(cx, &store, fault)?);
    }
    Ok(())
}

fn find_faults(store: &Store) -> Result<Vec<Fault>> {
    let (mut faults, mut intact) = (missing_journals(store)?, HashSet::new());
    for id in store.ids()? {
        let journal = match store.load(&id) {
            Ok(Some(journal)) => journal,
            Ok(None) => continue,
            Err(error) => {
                faults.push(Fault::DamagedJournal { id, error });
                continue;
            }
        };
        if journal.stage == Stage::Expired || (journal.stage == Stage::RolledBack && journal.displaced.is_empty()) {
            continue;
        }
        if let Some((checkpoint, digest)) = &journal.checkpoint {
            let (path, manifest) = (store.manifest_path(checkpoint), manifest_of(&journal));
            if sha256_hex(&manifest) == *digest && store::read(&path)? != Some(manifest) {
                faults.push(Fault::DamagedManifest { path, journal: journal.clone() });
            }
        }
        let mut blobs = Vec::new();
        for (sha256, path) in needed_blobs(&journal) {
            if intact.contains(sha256) || store.blobs().is_intact(sha256) {
                intact.insert(sha256.to_owned());
            } else {
                blobs.push((sha256.to_owned(), format!("{}{path}", journal.root)));
            }
        }
        if journal.stage.is_in_progress() {
            faults.push(Fault::Interrupted(journal));
        } else if !blobs.is_empty() {
            faults.push(Fault::DamagedBlobs { journal, blobs });
        }
    }
    Ok(faults)
}

fn missing_journals(store: &Store) -> Result<Vec<Fault>> {
    let with_journal = transaction_ids(&store.journal_files()?);
    let with_checkpoint = transaction_ids(&store.manifest_files()?);
    Ok(with_checkpoint.difference(&with_journal).map(|id| Fault::MissingJournal { id: id.clone() }).collect())
}

fn transaction_ids(files: &[PathBuf]) -> BTreeSet<String> {
    let ids = files.iter().filter_map(|path| Some(transaction_of(path.file_stem()?.to_str()?)));
    ids.filter(|id| id.starts_with("TX-")).collect()
}

/// Returns a sentence that says what it did, if it did anything.
fn repair_fault(cx: &Context, store: &Store, fault: Fault) -> Result<Option<String>> {
    let set_aside = |id: &str, consequence: &str| -> Result<String> {
        let aside = saf_store::set_aside(&store.journal_path(id)).map_err(store_error)?;
        let (aside, kept) = (aside.display(), store.directory().display());
        Ok(format!("Moved the journal of {id} to {aside}. {consequence}; its copies of files stay in {kept}"))
    };
    Ok(Some(match fault {
        Fault::Interrupted(_) => return Ok(None),
        Fault::DamagedJournal { id, .. } => set_aside(&id, UNKNOWN_STAGE)?,
        Fault::MissingJournal { id } => {
            // Set an empty journal aside, because `gc` keeps the checkpoints of such journals.
            store::write(&store.journal_path(&id), b"")?;
            set_aside(&id, UNKNOWN_STAGE)?
        }
        Fault::DamagedManifest { path, journal } => {
            store::write(&path, &manifest_of(&journal))?;
            format!("Restored {}", path.display())
        }
        Fault::DamagedBlobs { journal, blobs } if restore_blobs(cx, store, &blobs) => {
            format!("Restored the copies of files of {} from the work tree", journal.id)
        }
        Fault::DamagedBlobs { journal, .. } => {
            set_aside(&journal.id, "It has lost a copy of a file, and cannot be committed or rolled back now")?
        }
    }))
}

/// Stores each blob again from its file in the work tree, if that is unchanged. Returns whether all were stored.
fn restore_blobs(cx: &Context, store: &Store, blobs: &[(String, String)]) -> bool {
    let tree = cx.repo().work_dir().and_then(|top| Tree::open(top).ok());
    let Some(tree) = tree.filter(|_| store.create().is_ok()) else { return false };
    let restore = |(sha256, path): &&(String, String)| {
        matches!(store.blobs().save(&[(sha256, path)], |path| tree.reader(path)), Ok(None))
    };
    blobs.iter().filter(restore).count() == blobs.len()
}

/// The blobs without which a transaction cannot be committed or rolled back, each with its path.
fn needed_blobs(journal: &Journal) -> Vec<(&str, &str)> {
    let entries = journal.entries.iter();
    match journal.stage {
        Stage::Proposed => entries.filter_map(|entry| Some((entry.after.sha256()?, entry.path.as_str()))).collect(),
        Stage::Confirmed | Stage::RolledBack => entries
            .filter(|entry| journal.stage == Stage::Confirmed || journal.displaced.contains(&entry.path))
            .flat_map(|entry| blobs_of(entry).map(|sha256| (sha256, entry.path.as_str())))
            .collect(),
        // For an interrupted transaction, the recovery reports missing blobs itself.
        _ => Vec::new(),
    }
}
