//! The tasks in one ledger commit, and the edits that make the next.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use saf_repo::{Id, Listing, Repo, TreeEntry};
use saf_rules::contract::Contract;
use saf_rules::document::{self, DocumentError};
use saf_rules::ids::TaskId;
use saf_rules::lease::read_chain;
use saf_rules::spending::Counters;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::lease_index::{IndexEntry, LeaseIndex};
use crate::{Error, Result, random_hex};

const LONGEST_SUMMARY: usize = 100;
pub(super) const FORMAT: &str = "format.json";
pub(super) const LIVE: &str = "live";
pub(super) const ARCHIVE: &str = "archive";
pub(super) const CONTRACT: &str = "contract.json";
pub(super) const EVENTS: &str = "events.jsonl";
pub(super) const BRANCHES: &str = "branches.json";
pub(super) const BUDGET: &str = "budget.json";

/// The files of one task, by name.
pub(super) type Files = BTreeMap<String, Vec<u8>>;

/// What a task has pushed, by the full name of the remote branch.
pub type Branches = BTreeMap<String, PushedBranch>;

/// Enough of a branch to recognize its work on a protected ref after the branch is deleted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushedBranch {
    pub head: String,
    /// The outcome of each change that the branch makes.
    pub outcomes: Vec<String>,
}

/// The branches and tags that the ledger's remote had when it was asked for the ledger.
pub struct RemoteRefs {
    pub remote: String,
    pub listing: Listing,
}

#[derive(Clone)]
pub struct Ledger<'r> {
    pub(super) repo: &'r Repo,
    /// `None` until anything is written.
    pub(super) commit: Option<Id>,
    roster: Rc<LeaseIndex>,
    /// The tasks that have been put since the roster was read. They go before it.
    put: BTreeMap<TaskId, Rc<Task>>,
    read: RefCell<BTreeMap<TaskId, Rc<Task>>>,
    edited: BTreeMap<TaskId, Files>,
    /// New files that belong to no task, by path.
    pub(super) added: Files,
    summary: Vec<String>,
    pub(super) remote_refs: Option<Rc<RemoteRefs>>,
}

impl<'r> Ledger<'r> {
    /// Verifies the tasks that have not ended, unless this clone has before. The archive is read on demand.
    pub fn at(repo: &'r Repo, commit: Option<Id>) -> Result<Self> {
        let mut ledger = Self::unverified(repo, commit);
        if commit.is_some() {
            ledger.check_format()?;
        }
        if let Some(live) = ledger.directory_at(LIVE)? {
            ledger.roster = Rc::new(LeaseIndex::read(&ledger, live)?);
        }
        Ok(ledger)
    }

    /// A ledger with no tasks, for checks that need none.
    pub fn empty(repo: &'r Repo) -> Self {
        Self::unverified(repo, None)
    }

    pub(super) fn unverified(repo: &'r Repo, commit: Option<Id>) -> Self {
        Self {
            repo,
            commit,
            roster: Rc::default(),
            put: BTreeMap::new(),
            read: RefCell::default(),
            edited: BTreeMap::new(),
            added: Files::new(),
            summary: Vec::new(),
            remote_refs: None,
        }
    }

    /// `None` for a ledger that no remote was asked for.
    pub fn remote_refs(&self) -> Option<Rc<RemoteRefs>> {
        self.remote_refs.clone()
    }

    pub(super) fn check_format(&self) -> Result<()> {
        #[derive(Deserialize)]
        struct Format {
            version: u64,
        }
        let content =
            self.repo.objects().file_at(self.tree()?, FORMAT)?.ok_or_else(|| invalid(FORMAT, "it is missing"))?;
        match document::from_bytes(&content).map_err(|error| invalid(FORMAT, error))? {
            Format { version: 1 } => Ok(()),
            Format { version } => Err(Error::LedgerTooNew(version)),
        }
    }

    /// The `wanted` tasks that have not ended, expired ones among them.
    pub fn open_tasks(&self, wanted: impl Fn(IndexEntry) -> bool) -> Result<Vec<Rc<Task>>> {
        let kept = self.roster.holdings().filter(|holding| wanted(*holding));
        let kept = kept.map(|holding| holding.id().parse().map_err(|error| invalid(holding.id(), error)));
        let mut ids: BTreeSet<TaskId> = kept.collect::<Result<_>>()?;
        ids.retain(|id| !self.put.contains_key(id));
        ids.extend(
            self.put
                .values()
                .filter(|task| wanted(IndexEntry(&IndexEntry::line(task, ""))))
                .map(|task| task.id().clone()),
        );
        let tasks: Vec<_> = ids.iter().map(|id| self.task(id)).collect::<Result<_>>()?;
        Ok(tasks.into_iter().flatten().filter(|task| !task.lease().terminal).collect())
    }

    pub fn live_tasks(&self, now: &Timestamp, wanted: impl Fn(IndexEntry) -> bool) -> Result<Vec<Rc<Task>>> {
        Ok(self.open_tasks(wanted)?.into_iter().filter(|task| task.lease().is_live(now)).collect())
    }

    pub fn all_tasks(&self) -> Result<Vec<Rc<Task>>> {
        self.task_ids()?.iter().filter_map(|id| self.task(id).transpose()).collect()
    }

    pub fn task(&self, id: &TaskId) -> Result<Option<Rc<Task>>> {
        if let Some(task) = self.put.get(id).cloned().or_else(|| self.read.borrow().get(id).cloned()) {
            return Ok(Some(task));
        }
        let files = self.files_of(id)?;
        let task = (!files.is_empty()).then(|| parse_task(&directory(id, true), &files).map(Rc::new)).transpose()?;
        self.read.borrow_mut().extend(task.clone().map(|task| (id.clone(), task)));
        Ok(task)
    }

    pub fn branches(&self, id: &TaskId) -> Result<Branches> {
        self.record(id, BRANCHES)
    }

    pub fn counters(&self, id: &TaskId) -> Result<Counters> {
        self.record(id, BUDGET)
    }

    /// One of the records that a task need not have.
    fn record<T: DeserializeOwned + Default>(&self, id: &TaskId, name: &str) -> Result<T> {
        let content = match self.listed(id) {
            Some(tree) => self.repo.objects().file_at(tree, name)?,
            None => self.files_of(id)?.remove(name),
        };
        let parsed = content.map(|content| document::from_bytes(&content)).transpose();
        Ok(parsed.map_err(|error| invalid(format!("{id}/{name}"), error))?.unwrap_or_default())
    }

    /// Stores a task whose chain has grown.
    pub fn put(&mut self, task: Task) -> Result<()> {
        let unwritable = |error: DocumentError| invalid(task.id(), error);
        let events: std::result::Result<String, _> = task.events().iter().map(document::stored_form).collect();
        let mut files = self.files_of(task.id())?;
        files.insert(EVENTS.to_owned(), events.map_err(unwritable)?.into_bytes());
        files.insert(CONTRACT.to_owned(), document::stored_form(&task.contract).map_err(unwritable)?.into_bytes());
        self.summary.extend(task.events().last().map(|event| format!("{} {}", event.event_type, event.task_id)));
        self.put_files(task, files);
        Ok(())
    }

    pub fn put_branches(&mut self, task: &Task, branches: &Branches) -> Result<()> {
        self.put_record(task, BRANCHES, branches)
    }

    pub fn put_counters(&mut self, task: &Task, counters: &Counters) -> Result<()> {
        self.put_record(task, BUDGET, counters)
    }

    fn put_record(&mut self, task: &Task, name: &str, record: &impl Serialize) -> Result<()> {
        let mut files = self.files_of(task.id())?;
        let content = document::stored_form(record).map_err(|error| invalid(name, error))?.into_bytes();
        if files.insert(name.to_owned(), content.clone()) != Some(content) {
            self.summary.push(format!("{name} of {}", task.id()));
            self.put_files(task.clone(), files);
        }
        Ok(())
    }

    /// Adds a line to the message of the next ledger commit.
    pub fn remark(&mut self, line: &str) {
        self.summary.push(saf_rules::secrets::redact(&saf_rules::quote::terminal(line)));
    }

    pub(super) fn put_files(&mut self, task: Task, files: Files) {
        self.edited.insert(task.id().clone(), files);
        self.put.insert(task.id().clone(), Rc::new(task));
    }

    pub(super) fn is_edited(&self) -> bool {
        !self.edited.is_empty() || !self.added.is_empty()
    }

    /// Writes the edits as a commit on top of this one and `merged`. It moves no ref.
    pub(super) fn write(&mut self, merged: Option<Id>) -> Result<Id> {
        let mut edits = vec![(FORMAT.to_owned(), Some(b"{\"version\":1}\n".to_vec()))];
        for (id, files) in std::mem::take(&mut self.edited) {
            let ended = self.put.get(&id).is_some_and(|task| task.lease().terminal);
            edits.push((directory(&id, !ended), None));
            edits.extend(
                files.into_iter().map(|(name, content)| (format!("{}/{name}", directory(&id, ended)), Some(content))),
            );
        }
        edits.extend(std::mem::take(&mut self.added).into_iter().map(|(path, content)| (path, Some(content))));
        // Every hook reads the newest message, and the changes themselves are in the tree.
        let unnamed = self.summary.len().saturating_sub(LONGEST_SUMMARY);
        self.summary.truncate(LONGEST_SUMMARY);
        self.summary.extend((unnamed > 0).then(|| format!("and {unnamed} more")));
        // Without the nonce, two equal updates would be one commit, and both writers would win.
        let message = format!("{}\n\nNonce: {}\n", std::mem::take(&mut self.summary).join("; "), random_hex());
        let parents: Vec<_> = self.commit.into_iter().chain(merged).collect();
        let tree = self.repo.objects().edit_tree(self.tree()?, &edits)?;
        Ok(*self.commit.insert(self.repo.objects().write_commit(tree, &parents, &message, crate::now().unix())?))
    }

    pub(super) fn task_ids(&self) -> Result<Vec<TaskId>> {
        let mut entries = self.entries(LIVE)?;
        for shard in self.entries(ARCHIVE)?.iter().filter(|shard| shard.is_tree()) {
            entries.extend(self.repo.objects().tree_entries(shard.id)?);
        }
        let mut ids: Vec<TaskId> = entries.iter().filter_map(|entry| entry.name.to_string().parse().ok()).collect();
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    /// The files of a task, wherever it is; none if the ledger does not have it.
    pub(super) fn files_of(&self, id: &TaskId) -> Result<Files> {
        if let Some(files) = self.edited.get(id) {
            return Ok(files.clone());
        }
        if let Some(tree) = self.listed(id) {
            return self.files_in_tree(tree);
        }
        for ended in [false, true] {
            if let Some(entry) = self.repo.objects().entry_at(self.tree()?, &directory(id, ended))? {
                return self.files_in(&entry);
            }
        }
        Ok(Files::new())
    }

    /// The task's tree, if the roster has it as it is now.
    fn listed(&self, id: &TaskId) -> Option<Id> {
        self.roster.tree_of(id).filter(|_| !self.put.contains_key(id))
    }

    pub(super) fn files_in(&self, directory: &TreeEntry) -> Result<Files> {
        if directory.is_tree() { self.files_in_tree(directory.id) } else { Ok(Files::new()) }
    }

    fn files_in_tree(&self, tree: Id) -> Result<Files> {
        let entries = self.repo.objects().tree_entries(tree)?;
        let files = entries.iter().filter(|entry| entry.is_blob());
        files.map(|entry| Ok((entry.name.to_string(), self.repo.objects().blob(entry.id)?))).collect()
    }

    pub(super) fn entries(&self, directory: &str) -> Result<Vec<TreeEntry>> {
        self.directory_at(directory)?.map_or(Ok(Vec::new()), |tree| Ok(self.repo.objects().tree_entries(tree)?))
    }

    fn directory_at(&self, path: &str) -> Result<Option<Id>> {
        match self.repo.objects().entry_at(self.tree()?, path)? {
            Some(entry) if !entry.is_tree() => Err(invalid(path, "it is not a directory")),
            entry => Ok(entry.map(|entry| entry.id)),
        }
    }

    pub(super) fn tree(&self) -> Result<Id> {
        Ok(self.repo.objects().tree_of(self.commit)?)
    }
}

pub(super) fn directory(id: &TaskId, ended: bool) -> String {
    match ended {
        false => format!("{LIVE}/{id}"),
        true => format!("{ARCHIVE}/{:.2}/{id}", saf_canon::sha256_hex(id.as_str().as_bytes())),
    }
}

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
