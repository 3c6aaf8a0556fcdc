//! The state directory. All roots in one worktree share it. The workspace adds these to what `saf-snapshot` keeps there:
//!
//! ```text
//! transactions/ID.json    the journals
//! checkpoints/ID.json     the checkpoints' manifests
//! latest                  the id of the last transaction that began to write; no other can be in progress
//! ```

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use saf_engine::{Error, Result};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::quote::shell;
use saf_snapshot::Blobs;
use saf_snapshot::error::{io_error, store_error};
use saf_snapshot::fail_point::step;
use saf_store::Local;

use crate::error::coded_error;
use crate::journal::Journal;

const TRANSACTIONS: &str = "transactions";
const CHECKPOINTS: &str = "checkpoints";

pub(crate) struct Store {
    contents: saf_snapshot::Store,
    /// Whether `saf doctor --repair` would find it, which it does only for a Git worktree's.
    is_repairable: bool,
}

impl Store {
    pub fn at(directory: PathBuf) -> Self {
        Self { contents: saf_snapshot::Store::at(directory), is_repairable: false }
    }

    pub fn outside_git(local: &Local) -> Self {
        Self { contents: saf_snapshot::Store::of(local), is_repairable: false }
    }

    pub fn of_worktree(local: &Local) -> Self {
        Self { is_repairable: true, ..Self::outside_git(local) }
    }

    pub fn directory(&self) -> &Path {
        self.contents.directory()
    }

    pub fn contents(&self) -> &saf_snapshot::Store {
        &self.contents
    }

    pub fn blobs(&self) -> &Blobs {
        self.contents.blobs()
    }

    pub fn journal_path(&self, id: &str) -> PathBuf {
        self.contents.records(TRANSACTIONS).join(format!("{id}.json"))
    }

    pub fn manifest_path(&self, checkpoint: &str) -> PathBuf {
        self.contents.records(CHECKPOINTS).join(format!("{checkpoint}.json"))
    }

    pub fn latest_path(&self) -> PathBuf {
        self.directory().join("latest")
    }

    /// This includes the damaged journals that were set aside.
    pub fn journal_files(&self) -> Result<Vec<PathBuf>> {
        list(&self.contents.records(TRANSACTIONS))
    }

    pub fn manifest_files(&self) -> Result<Vec<PathBuf>> {
        list(&self.contents.records(CHECKPOINTS))
    }

    /// Makes the directories. Taking a lock does that, so an operation that only reads leaves nothing behind.
    pub fn create(&self) -> Result<()> {
        for directory in
            [&self.contents.records(TRANSACTIONS), &self.contents.records(CHECKPOINTS), self.blobs().directory()]
        {
            saf_store::create_private_directory(directory).map_err(store_error)?;
        }
        Ok(())
    }

    pub fn save(&self, journal: &Journal) -> Result<()> {
        let content = serde_json::to_vec(journal).map_err(|error| coded_error(Code::IoError, error))?;
        write(&self.journal_path(&journal.id), &content)
    }

    pub fn load(&self, id: &str) -> Result<Option<Journal>> {
        // The id comes from the caller, and becomes part of a path.
        if id.len() >= 64 || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
            return Ok(None);
        }
        let path = self.journal_path(id);
        let Some(content) = read(&path)? else { return Ok(None) };
        document::from_bytes(&content).map(Some).map_err(|error| {
            let quoted = |path: &Path| shell(path.as_os_str().as_encoded_bytes());
            let fix = if self.is_repairable {
                "saf doctor --repair".to_owned()
            } else {
                format!("mv {} {}", quoted(&path), quoted(&path.with_extension("damaged-0")))
            };
            let problem = Problem::new(Code::IoError, format!("the journal is damaged: {error}"));
            Error::with_problems([problem.at(path.display()).fix(fix)])
        })
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        let id_of = |path: &PathBuf| Some(path.file_name()?.to_str()?.strip_suffix(".json")?.to_owned());
        Ok(self.journal_files()?.iter().filter_map(id_of).collect())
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
        write(&self.latest_path(), id.as_bytes())
    }

    /// The transaction that has begun to write and not finished, if there is one.
    pub fn in_progress(&self) -> Result<Option<Journal>> {
        let latest = match read(&self.latest_path())? {
            Some(id) => self.load(&String::from_utf8_lossy(&id))?,
            None => None,
        };
        let candidates = match latest {
            Some(journal) => vec![journal],
            // `latest` is missing or damaged, so it may be any of them.
            None => self.load_all()?,
        };
        Ok(candidates.into_iter().rfind(|journal| journal.stage.is_in_progress()))
    }
}

/// Replaces a file in the state directory atomically.
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<()> {
    step().map_err(io_error(path.display()))?;
    saf_store::replace_private_file(path, content).map_err(store_error)
}

pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(io_error(path.display())),
    }
}

fn list(directory: &Path) -> Result<Vec<PathBuf>> {
    match directory.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        found => found
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .map_err(io_error(directory.display())),
    }
}
