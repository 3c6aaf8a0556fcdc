//! The state directory, and each transaction's record in it.
//!
//! ```text
//! transactions/ID.json    checkpoints/ID.json    blobs/SHA256
//! latest                  the last transaction that began to write, and so the only one that can be unresolved
//! ```

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document::{self, Version1};
use saf_rules::quote::shell;
use saf_store::Local;
use serde::{Deserialize, Serialize};

use crate::blobs::Blobs;
use crate::commands::Capability;
use crate::error::io_error;
use crate::fail_point::step;
use crate::snapshot::Snapshot;
use crate::state::Entry;
use crate::validate::Validation;
use crate::{Error, Level, Result, Validator};

pub(crate) const TRANSACTIONS: &str = "transactions";
pub(crate) const CHECKPOINTS: &str = "checkpoints";
pub(crate) const LATEST: &str = "latest";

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
    /// Whether files may be half changed.
    pub(crate) fn is_under_way(self) -> bool {
        !matches!(self, Self::Proposed | Self::Confirmed | Self::RolledBack | Self::Expired)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Journal {
    pub version: Version1,
    pub id: String,
    /// The root, from the top of the work tree.
    pub root: String,
    pub stage: Stage,
    pub created_at_ms: u64,
    pub updated_at_ms: u64,
    pub expires_at_ms: u64,
    pub was_confirmed: bool,
    pub capability: Capability,
    pub entries: Vec<Entry>,
    /// The checkpoint's id, and the digest of its manifest.
    pub checkpoint: Option<(String, String)>,
    pub validate: Vec<Validator>,
    pub validation: Vec<Validation>,
    /// For a command, its redacted words.
    pub command: Option<Vec<String>>,
    /// While a command runs, `entries` are all the files, and this is what Git ignores.
    pub ignored: Option<Vec<String>>,
    /// The paths whose bytes a command's rollback has taken away.
    pub displaced: Vec<String>,
    /// The paths that a rollback has not brought back to what they were.
    pub not_restored: Vec<String>,
    /// While a batch's validators run, all the files as they were before.
    pub watched: Option<Snapshot>,
    /// The highest level of a change that the caller's commands may make.
    pub ceiling: Option<Level>,
    /// Whether it only brings back displaced bytes, which need not be finished work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_restore: bool,
}

impl Journal {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.path.as_str())
    }

    /// A person may have saved a file while a command ran, so what its rollback takes away stays at hand.
    pub fn note_displaced(&mut self) {
        let written = self.by_commands().filter(|entry| entry.after.sha256().is_some() && !entry.is_unsaved);
        self.displaced = written.map(|entry| entry.path.clone()).collect();
    }

    pub fn note_unsaved(&mut self) {
        if self.entries.iter().any(|entry| entry.is_unsaved) {
            self.capability = self.capability.max(Capability::Partial);
        }
    }

    /// What a command or a validator has changed.
    pub fn by_commands(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.command.is_some() || entry.is_side_effect)
    }

    /// The paths that the caller has named, or that a command has changed.
    pub fn changed(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.change.is_some())
    }
}

pub(crate) struct Store {
    pub directory: PathBuf,
    pub blobs: Blobs,
    /// Whether `saf doctor` looks after it.
    is_a_worktrees: bool,
}

impl Store {
    pub fn at(directory: PathBuf) -> Self {
        Self { blobs: Blobs { directory: directory.join("blobs") }, directory, is_a_worktrees: false }
    }

    /// A worktree's.
    pub fn of(local: &Local) -> Self {
        Self { is_a_worktrees: true, ..Self::at(local.own_directory().join("workspace")) }
    }

    /// Only a change makes the state directory, so that a look leaves no trace.
    pub fn create(&self) -> Result<()> {
        let directories =
            [self.directory.join(TRANSACTIONS), self.directory.join(CHECKPOINTS), self.blobs.directory.clone()];
        Ok(directories.iter().try_for_each(|directory| saf_store::create_private_directory(directory))?)
    }

    pub fn file(&self, kind: &str, id: &str) -> PathBuf {
        self.directory.join(kind).join(format!("{id}.json"))
    }

    pub fn write(&self, path: &Path, content: &[u8]) -> Result<()> {
        step().map_err(io_error(path.display()))?;
        Ok(saf_store::replace_private_file(path, content)?)
    }

    pub fn save(&self, journal: &Journal) -> Result<()> {
        let content = serde_json::to_vec(journal).map_err(|error| Error::new(Code::IoError, error))?;
        self.write(&self.file(TRANSACTIONS, &journal.id), &content)
    }

    pub fn load(&self, id: &str) -> Result<Option<Journal>> {
        let path = self.file(TRANSACTIONS, id);
        let is_id = id.len() < 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let damaged = |error| {
            let quoted = |path: &Path| shell(path.as_os_str().as_encoded_bytes());
            let fix = match self.is_a_worktrees {
                true => "saf doctor --repair".to_owned(),
                false => format!("mv {} {}", quoted(&path), quoted(&path.with_extension("damaged-0"))),
            };
            let problem = Problem::new(Code::IoError, format!("the journal is damaged: {error}"));
            Error::from(problem.at(path.display()).fix(fix))
        };
        let content = if is_id { read(&path)? } else { None };
        content.map(|content| document::from_bytes(&content).map_err(damaged)).transpose()
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        let id_of = |path: &PathBuf| Some(path.file_name()?.to_str()?.strip_suffix(".json")?.to_owned());
        Ok(list(&self.directory.join(TRANSACTIONS))?.iter().filter_map(id_of).collect())
    }

    /// Every transaction, oldest first.
    pub fn load_all(&self) -> Result<Vec<Journal>> {
        let mut all = Vec::new();
        for id in self.ids()? {
            all.extend(self.load(&id)?);
        }
        all.sort_by(|a, b| (a.created_at_ms, &a.id).cmp(&(b.created_at_ms, &b.id)));
        Ok(all)
    }

    pub fn mark_latest(&self, id: &str) -> Result<()> {
        self.write(&self.directory.join(LATEST), id.as_bytes())
    }

    /// The transaction that has begun to write and not finished, if there is one.
    pub fn under_way(&self) -> Result<Option<Journal>> {
        let latest = read(&self.directory.join(LATEST))?.map(|id| self.load(&String::from_utf8_lossy(&id)));
        // If that file is missing or damaged, it may be any of them.
        let candidates = latest.transpose()?.flatten().map_or_else(|| self.load_all(), |journal| Ok(vec![journal]))?;
        Ok(candidates.into_iter().rfind(|journal| journal.stage.is_under_way()))
    }
}

pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(io_error(path.display())),
    }
}

pub(crate) fn list(directory: &Path) -> Result<Vec<PathBuf>> {
    match directory.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        found => found
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .map_err(io_error(directory.display())),
    }
}
