//! The operations that the command line and the MCP server call.

use std::path::{Path, PathBuf};

use saf_engine::{Result, WorktreeStatus};
use saf_guard::controls::Mode;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::secrets::redact_value;
use serde_json::{Value, json};

use crate::batch::{Batch, Content, Edit};
use crate::confirm::Confirm;
use crate::error::WorkspaceResult;
use crate::gc::{self, Collected};
use crate::journal::Stage;
use crate::journals::Journals;
use crate::propose::{self, Proposal};
use crate::recovery::{self, RecoveryClass};
use crate::root::{Options, Root};
use crate::run::{self, CommandRun};
use crate::tools::TOOLS;
use crate::view::Transaction;
use crate::{admission, checkpoint, commit, displaced, lock, read, risk, rollback};

pub struct Workspace {
    root: Root,
    journals: Journals,
}

impl Workspace {
    pub fn open(root: &Path, options: Options) -> WorkspaceResult<Self> {
        let root = Root::open(root, options)?;
        Ok(Self { journals: Journals::of(&root), root })
    }

    /// The top of the Git work tree, or else the current directory.
    pub fn default_root() -> PathBuf {
        Root::default_path()
    }

    /// Whether the policy files in the work tree differ from the committed ones, which are those that apply.
    pub fn has_uncommitted_policy(&self) -> Result<bool> {
        let Some(cx) = self.root.git() else { return Ok(false) };
        WorktreeStatus::of(cx)?.has_uncommitted_policy()
    }

    pub fn status(&self) -> WorkspaceResult<Value> {
        let mut pending = self.journals.load_all()?;
        pending.retain(|journal| self.journals.stage_of(journal) == Stage::Proposed);
        Ok(json!({
            "root": self.root.path().to_string_lossy(),
            "mode": admission::mode(&self.root)?,
            "lease": self.lock_status()?,
            "pending": Vec::from_iter(pending.into_iter().map(|journal| journal.id)),
            "unresolved": Vec::from_iter(self.journals.interrupted()?.map(|journal| journal.id)),
            "uncommitted_policy": self.has_uncommitted_policy()?,
        }))
    }

    /// `{settings, rules, tools}`.
    pub fn policy(&self) -> Value {
        let tools = Value::from_iter(TOOLS.map(|tool| (tool.name, json!(tool.effects))));
        redact_value(&json!({"settings": self.root.settings(), "rules": risk::RULES, "tools": tools}))
    }

    /// `{held, pid, since}`.
    pub fn lock_status(&self) -> Result<Value> {
        lock::status(self.journals.store())
    }

    /// `{path, content, sha256, redacted}`. The hash is that of the file, not of the redacted content.
    pub fn read(&self, target: &str) -> WorkspaceResult<Value> {
        Ok(read::read(&self.root, target)?)
    }

    pub fn transaction(&self, id: &str) -> WorkspaceResult<Transaction> {
        Ok(self.journals.view(&self.journals.find_under_any_root(id)?))
    }

    /// Oldest first.
    pub fn transactions(&self) -> Result<Vec<Transaction>> {
        Ok(self.journals.load_all()?.iter().map(|journal| self.journals.view(journal)).collect())
    }

    /// `{id, manifest_sha256, valid, entries}`. `id` is that of a checkpoint or of its transaction.
    pub fn checkpoint(&self, id: &str) -> WorkspaceResult<Value> {
        let journal = self.journals.find(&checkpoint::transaction_of(id))?;
        let missing = || Problem::new(Code::NotFound, format!("{id} has no checkpoint")).into();
        checkpoint::describe(self.journals.store(), &journal).ok_or_else(missing)
    }

    /// Stores the batch and the files' present hashes, for `commit`.
    pub fn propose(&self, batch: &Batch) -> WorkspaceResult<Proposal> {
        Ok(propose::propose(&self.root, &self.journals, batch)?)
    }

    pub fn propose_write(&self, path: &str, bytes: impl Into<Vec<u8>>) -> WorkspaceResult<Proposal> {
        self.propose(&Batch::of(path, Edit::WriteFile(Content::Bytes(bytes.into()))))
    }

    /// Like `propose`, but stores nothing.
    pub fn preview(&self, batch: &Batch) -> WorkspaceResult<Proposal> {
        Ok(propose::preview(&self.root, &self.journals, batch)?)
    }

    pub fn commit(&self, id: &str, confirm: &Confirm) -> WorkspaceResult<Transaction> {
        commit::commit(&self.root, &self.journals, id, confirm)
    }

    /// Proposes and commits. If only an approval is missing, the proposal is kept for `commit`.
    pub fn apply(&self, batch: &Batch, confirm: &Confirm) -> WorkspaceResult<Transaction> {
        commit::apply(&self.root, &self.journals, batch, confirm)
    }

    /// Runs `argv` in the root, without a shell. It is no sandbox: ignored and outside files are not restored.
    pub fn run(&self, argv: &[String], confirm: &Confirm) -> WorkspaceResult<CommandRun> {
        run::run(&self.root, &self.journals, argv, confirm)
    }

    /// Undoes all of a confirmed transaction, or changes nothing.
    pub fn rollback(&self, id: &str, confirm: &Confirm) -> WorkspaceResult<Transaction> {
        rollback::rollback(&self.root, &self.journals, id, confirm)
    }

    /// Writes a file that the rollback of `id` displaced to its own path, or `to` a new one, in a new transaction.
    pub fn restore_displaced(&self, id: &str, target: &str, to: Option<&str>) -> WorkspaceResult<Transaction> {
        self.in_root_of(id, |root, journals| displaced::restore(root, journals, id, target, to))
    }

    /// The id and class of the interrupted transaction, if there is one.
    pub fn unresolved(&self) -> Result<Option<(String, RecoveryClass)>> {
        let Some(journal) = self.journals.interrupted()? else { return Ok(None) };
        let class = recovery::classify(&self.root, self.journals.store(), &journal)?;
        Ok(Some((journal.id, class)))
    }

    pub fn recovery_class(&self, id: &str) -> WorkspaceResult<RecoveryClass> {
        let journal = recovery::find_begun(&self.journals, id)?;
        Ok(recovery::classify(&self.root, self.journals.store(), &journal)?)
    }

    /// Goes on with an interrupted transaction, if that is safe.
    pub fn resume(&self, id: &str) -> WorkspaceResult<Transaction> {
        self.in_root_of(id, |root, journals| recovery::resume(root, journals, id))
    }

    /// Rolls back an unfinished transaction, except for the paths to `keep`.
    pub fn recovery_rollback(&self, id: &str, keep: &[String]) -> WorkspaceResult<Transaction> {
        self.in_root_of(id, |root, journals| recovery::rollback(root, journals, id, keep))
    }

    pub fn gc(&self) -> WorkspaceResult<Collected> {
        Ok(gc::gc(&self.root, &self.journals)?)
    }

    /// Makes a change in the root under which the transaction `id` began, which may be another one in this work tree.
    fn in_root_of(
        &self,
        id: &str,
        change: impl FnOnce(&Root, &Journals) -> WorkspaceResult<Transaction>,
    ) -> WorkspaceResult<Transaction> {
        admission::require_mode(&self.root, Mode::Execute)?;
        let journal = recovery::find_begun(&self.journals, id)?;
        if journal.root == self.root.prefix() {
            return change(&self.root, &self.journals);
        }
        let other = recovery::recreate_root_of(&self.root, &journal)?;
        change(&other, &Journals::of(&other))
    }
}
