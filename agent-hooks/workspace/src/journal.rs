//! The stored record of one transaction. The field names are a stored format.

use saf_rules::document::Version1;
use saf_rules::policy::Validator;
use saf_snapshot::Snapshot;
use serde::{Deserialize, Serialize};

use crate::assessment::Level;
use crate::entry::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Proposed,
    Checkpointed,
    Applied,
    Validated,
    Confirmed,
    RollingBack,
    RolledBack,
    RecoveryRequired,
    Expired,
}

impl Stage {
    /// Whether the transaction has begun to write and not finished, so that files may be half changed.
    pub(crate) fn is_in_progress(self) -> bool {
        !matches!(self, Self::Proposed | Self::Confirmed | Self::RolledBack | Self::Expired)
    }
}

/// How much of what a command does can be rolled back, from the best case to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RollbackCapability {
    Full,
    Partial,
    None,
    Unknown,
}

/// One run of a validator.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Validation {
    pub argv: Vec<String>,
    pub result: ValidationResult,
    pub exit_code: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ValidationResult {
    Passed,
    Failed,
    TimedOut,
    /// It could not start, or was killed.
    Aborted,
}

/// Every file under the root that Git does not ignore, at one moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Files {
    Snapshot(Box<Snapshot>),
    /// An older saf listed every file, and the paths that it skipped.
    Listing {
        entries: Vec<Entry>,
        ignored: Vec<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Journal {
    pub version: Version1,
    pub id: String,
    /// The root's path from the top of the work tree: empty, or ending in `/`.
    pub root: String,
    pub stage: Stage,
    pub created_at_ms: u64,
    pub updated_at_ms: u64,
    pub expires_at_ms: u64,
    pub was_confirmed: bool,
    pub capability: RollbackCapability,
    pub entries: Vec<Entry>,
    /// The checkpoint's id, and the digest of its manifest.
    pub checkpoint: Option<(String, String)>,
    /// The batch's own validators.
    pub validate: Vec<Validator>,
    pub validation: Vec<Validation>,
    /// If the transaction runs a command, that command's redacted words.
    pub command: Option<Vec<String>>,
    /// Set only while the command runs: all files as they were before. Then `entries` has those that were copied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before_command: Option<Files>,
    /// What an older saf set instead. Then `entries` lists all files, and these paths were skipped.
    pub ignored: Option<Vec<String>>,
    /// The files whose content was replaced or removed when a command's changes were rolled back.
    pub displaced: Vec<String>,
    /// The paths that a rollback did not restore.
    pub not_restored: Vec<String>,
    /// Set only while the batch's validators run: all files as they were before.
    pub watched: Option<Files>,
    /// The highest level of change that the caller's command or validators may make.
    pub ceiling: Option<Level>,
    /// Whether it only restores a displaced file. That may be unfinished work, so no validator runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_restore: bool,
}

impl Journal {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.path.as_str())
    }

    /// The entries that the caller named or a command changed. Directories that merely hold them are left out.
    pub fn changed(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.change.is_some())
    }

    /// The entries that a rollback restores.
    pub fn saved(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.is_unsaved)
    }

    pub fn changed_by_commands(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.command.is_some() || entry.is_side_effect)
    }

    /// Lists the files that a rollback will overwrite or remove, so that `restore` can bring them back. A person may
    /// have saved one of them while the command ran.
    pub fn record_displaced(&mut self) {
        let written = self.changed_by_commands().filter(|entry| entry.after.sha256().is_some() && !entry.is_unsaved);
        self.displaced = written.map(|entry| entry.path.clone()).collect();
    }

    pub fn lower_capability_if_unsaved(&mut self) {
        if self.entries.iter().any(|entry| entry.is_unsaved) {
            self.capability = self.capability.max(RollbackCapability::Partial);
        }
    }
}
