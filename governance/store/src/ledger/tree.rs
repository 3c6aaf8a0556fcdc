//! Reads the files of one ledger commit. Nothing is verified in advance, so this works on a damaged ledger too.

use std::collections::BTreeMap;

use saf_repo::{Id, Repo, TreeEntry};
use saf_rules::change::Change;
use saf_rules::contract::Contract;
use saf_rules::document::{self, DocumentError};
use saf_rules::ids::TaskId;
use saf_rules::lease::read_chain;
use saf_rules::task::Task;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::layout::{ARCHIVE, CONTRACT, EVENTS, FORMAT, LIVE, sharded, task_directory};
use crate::error::{Error, Result};

/// The files of one directory, by name.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy)]
pub(super) struct LedgerTree<'r> {
    repo: &'r Repo,
    /// `None` for a ledger to which nothing has been written yet.
    commit: Option<Id>,
}

impl<'r> LedgerTree<'r> {
    pub fn new(repo: &'r Repo, commit: Option<Id>) -> Self {
        Self { repo, commit }
    }

    pub fn repo(self) -> &'r Repo {
        self.repo
    }

    pub fn commit(self) -> Option<Id> {
        self.commit
    }

    /// The id of the Git tree.
    pub fn id(self) -> Result<Id> {
        Ok(self.repo.objects().tree_of(self.commit)?)
    }

    pub fn changes_to(self, other: Self) -> Result<Vec<Change>> {
        Ok(self.repo.diff_trees(self.id()?, other.id()?)?)
    }

    pub fn check_format(self) -> Result<()> {
        #[derive(Deserialize)]
        struct Format {
            version: u64,
        }
        match self.json(FORMAT)? {
            None => Err(invalid(FORMAT, "it is missing")),
            Some(Format { version: 1 }) => Ok(()),
            Some(Format { version }) => Err(Error::LedgerTooNew(version)),
        }
    }

    pub fn file(self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.repo.objects().file_at(self.id()?, path)?)
    }

    pub fn json<T: DeserializeOwned>(self, path: &str) -> Result<Option<T>> {
        let Some(content) = self.file(path)? else { return Ok(None) };
        document::from_bytes(&content).map(Some).map_err(|error| invalid(path, error))
    }

    pub fn entry(self, path: &str) -> Result<Option<TreeEntry>> {
        Ok(self.repo.objects().entry_at(self.id()?, path)?)
    }

    pub fn directory(self, path: &str) -> Result<Option<Id>> {
        match self.entry(path)? {
            Some(entry) if !entry.is_tree() => Err(invalid(path, "it is not a directory")),
            entry => Ok(entry.map(|entry| entry.id)),
        }
    }

    pub fn task_ids(self) -> Result<Vec<TaskId>> {
        let entries = self.entries(LIVE)?.into_iter().chain(self.sharded_entries(ARCHIVE)?);
        let mut ids: Vec<TaskId> = entries.filter_map(|entry| entry.name.to_string().parse().ok()).collect();
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    /// The files of a task, archived or not; none if the ledger does not have it.
    pub fn task_files(self, id: &TaskId) -> Result<Files> {
        for has_ended in [false, true] {
            if let Some(entry) = self.entry(&task_directory(id, has_ended))? {
                return self.files_in(&entry);
            }
        }
        Ok(Files::new())
    }

    /// The approvals or the evidence, as `top` says, of one commit or with `None` of each.
    pub fn review_files(self, top: &str, commit: Option<&str>) -> Result<Vec<Files>> {
        let directories = match commit {
            Some(commit) => Vec::from_iter(self.entry(&sharded(top, commit))?),
            None => self.sharded_entries(top)?,
        };
        directories.iter().map(|directory| self.files_in(directory)).collect()
    }

    pub fn files_in(self, directory: &TreeEntry) -> Result<Files> {
        if directory.is_tree() { self.files_in_tree(directory.id) } else { Ok(Files::new()) }
    }

    pub fn files_in_tree(self, tree: Id) -> Result<Files> {
        let entries = self.repo.objects().tree_entries(tree)?;
        let files = entries.iter().filter(|entry| entry.is_blob());
        files.map(|entry| Ok((entry.name.to_string(), self.repo.objects().blob(entry.id)?))).collect()
    }

    fn entries(self, directory: &str) -> Result<Vec<TreeEntry>> {
        let Some(tree) = self.directory(directory)? else { return Ok(Vec::new()) };
        Ok(self.repo.objects().tree_entries(tree)?)
    }

    /// Everything at `top/XX/*`.
    fn sharded_entries(self, top: &str) -> Result<Vec<TreeEntry>> {
        let mut entries = Vec::new();
        for shard in self.entries(top)?.iter().filter(|shard| shard.is_tree()) {
            entries.extend(self.repo.objects().tree_entries(shard.id)?);
        }
        Ok(entries)
    }
}

/// Parses one of the files that a task need not have: its branches or its counters.
pub(super) fn parse_record<T: DeserializeOwned + Default>(
    id: &TaskId,
    name: &str,
    content: Option<&Vec<u8>>,
) -> Result<T> {
    let Some(content) = content else { return Ok(T::default()) };
    document::from_bytes(content).map_err(|error| invalid(format!("{id}/{name}"), error))
}

/// Verifies a task's contract and events. `directory` ends in its id.
pub(super) fn parse_task(directory: &str, files: &Files) -> Result<Task> {
    let fault = |name: &str, cause: String| invalid(format!("{directory}/{name}"), cause);
    let file = |name: &str| files.get(name).ok_or_else(|| fault(name, "it is missing".to_owned()));
    let events = read_chain(file(EVENTS)?).map_err(|errors| fault(EVENTS, errors.join("; ")))?;
    let contract =
        saf_canon::parse(file(CONTRACT)?).map_err(DocumentError::from).and_then(|value| Contract::from_value(&value));
    Task::new(contract.map_err(|error| fault(CONTRACT, error.0))?, events)
        .filter(|task| directory.rsplit('/').next() == Some(task.id().as_str()))
        .ok_or_else(|| fault(EVENTS, "it is empty, or another task's".to_owned()))
}

pub(super) fn invalid(path: impl ToString, cause: impl ToString) -> Error {
    Error::LedgerInvalid { path: path.to_string(), cause: cause.to_string() }
}
