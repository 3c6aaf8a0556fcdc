//! The workspace's part of `saf doctor`. It covers the transactions of every root in a worktree.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use saf_engine::Context;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::policy::Policy;
use saf_rules::quote::shell;

use crate::checkpoint::{blobs_of, manifest_of, transaction_of};
use crate::journal::{CHECKPOINTS, Journal, Store, TRANSACTIONS, list, read};
use crate::settings::Settings;
use crate::{Error, Result, Stage};

const REPAIR: &str = "saf doctor --repair";
const UNKNOWN_STAGE: &str = "It cannot be committed or rolled back now, and may be half done, so check `git status`";

enum Fault {
    DamagedJournal {
        id: String,
        error: Error,
    },
    /// Its checkpoint is there, and `gc` would remove that.
    MissingJournal {
        id: String,
    },
    /// The journal has all that the manifest had.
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
    let store = Store::of(cx.local());
    // What a running transaction has not stored yet would look lost.
    let faults = if store.lease_is_held() { Ok(Vec::new()) } else { store.faults() };
    faults.map_or_else(|error| error.problems, |faults| faults.into_iter().flat_map(|it| problems(cx, it)).collect())
}

/// What is wrong with the workspace's part of the settings.
pub fn examine_settings(policy: &Policy) -> Vec<Problem> {
    Settings::of(policy).err().map(|error| error.problems).unwrap_or_default()
}

fn problems(cx: &Context, fault: Fault) -> Vec<Problem> {
    let damaged = |message| vec![Problem::new(Code::SnapshotIntegrityFailed, message).fix(REPAIR)];
    match fault {
        Fault::DamagedJournal { error, .. } => error.problems,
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

/// Restores what can be, and sets the other damaged transactions aside. An interrupted one is left to a person.
pub fn repair(cx: &Context, done: &mut Vec<String>) -> saf_engine::CommandResult<()> {
    let store = Store::of(cx.local());
    let mut mend_all = || -> Result<()> {
        let is_free = store.directory.exists().then(|| store.try_lease(Duration::ZERO)).transpose()?.flatten();
        let Some(_lease) = is_free else { return Ok(()) };
        for fault in store.faults()? {
            done.extend(store.mend(cx, fault)?);
        }
        Ok(())
    };
    mend_all().map_err(|error| saf_engine::CommandError::unable(error.problems))
}

impl Store {
    fn faults(&self) -> Result<Vec<Fault>> {
        let (mut faults, mut intact) = (self.missing_journals()?, HashSet::new());
        for id in self.ids()? {
            let journal = match self.load(&id) {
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
                let (path, manifest) = (self.file(CHECKPOINTS, checkpoint), manifest_of(&journal));
                if crate::sha256(&manifest) == *digest && read(&path)? != Some(manifest) {
                    faults.push(Fault::DamagedManifest { path, journal: journal.clone() });
                }
            }
            let mut blobs = Vec::new();
            for (sha256, path) in needed_blobs(&journal) {
                if intact.contains(sha256) || self.blobs.is_intact(sha256) {
                    intact.insert(sha256.to_owned());
                } else {
                    blobs.push((sha256.to_owned(), format!("{}{path}", journal.root)));
                }
            }
            if journal.stage.is_under_way() {
                faults.push(Fault::Interrupted(journal));
            } else if !blobs.is_empty() {
                faults.push(Fault::DamagedBlobs { journal, blobs });
            }
        }
        Ok(faults)
    }

    fn missing_journals(&self) -> Result<Vec<Fault>> {
        let known = self.transactions_in(TRANSACTIONS)?;
        Ok(self
            .transactions_in(CHECKPOINTS)?
            .difference(&known)
            .map(|id| Fault::MissingJournal { id: id.clone() })
            .collect())
    }

    /// The ids of the transactions that have a file in a directory, be it one that was set aside.
    fn transactions_in(&self, kind: &str) -> Result<BTreeSet<String>> {
        let id_of =
            |path: &PathBuf| Some(transaction_of(path.file_stem()?.to_str()?)).filter(|id| id.starts_with("TX-"));
        Ok(list(&self.directory.join(kind))?.iter().filter_map(id_of).collect())
    }

    /// Returns what it did.
    fn mend(&self, cx: &Context, fault: Fault) -> Result<Option<String>> {
        let set_aside = |id: &str, consequence: &str| -> Result<String> {
            let aside = saf_store::set_aside(&self.file(TRANSACTIONS, id))?;
            let (aside, kept) = (aside.display(), self.directory.display());
            Ok(format!("Moved the journal of {id} to {aside}. {consequence}; its copies of files stay in {kept}"))
        };
        Ok(Some(match fault {
            Fault::Interrupted(_) => return Ok(None),
            Fault::DamagedJournal { id, .. } => set_aside(&id, UNKNOWN_STAGE)?,
            Fault::MissingJournal { id } => {
                // An empty one that is set aside keeps the checkpoint from `gc`.
                self.write(&self.file(TRANSACTIONS, &id), b"")?;
                set_aside(&id, UNKNOWN_STAGE)?
            }
            Fault::DamagedManifest { path, journal } => {
                self.write(&path, &manifest_of(&journal))?;
                format!("Restored {}", path.display())
            }
            Fault::DamagedBlobs { journal, blobs } if self.restore_blobs(cx, &blobs) => {
                format!("Restored the copies of files of {} from the work tree", journal.id)
            }
            Fault::DamagedBlobs { journal, .. } => {
                set_aside(&journal.id, "It has lost a copy of a file, and cannot be committed or rolled back now")?
            }
        }))
    }

    /// Stores each blob again whose file still has that content. Returns whether all had.
    fn restore_blobs(&self, cx: &Context, blobs: &[(String, String)]) -> bool {
        let tree = cx.repo().work_dir().and_then(|top| crate::tree::Tree::open(top).ok());
        let Some(tree) = tree.filter(|_| self.create().is_ok()) else { return false };
        let restore = |(sha256, path): &&(String, String)| {
            matches!(self.blobs.save(&[(sha256, path)], |path| tree.reader(path)), Ok(None))
        };
        blobs.iter().filter(restore).count() == blobs.len()
    }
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
        // A recovery says what it lacks.
        _ => Vec::new(),
    }
}
