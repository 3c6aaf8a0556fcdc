//! What a worktree remembers: its id, its task, and a pending override.

use std::fs::File;
use std::path::Path;

use saf_repo::Repo;
use saf_rules::document::Version1;
use saf_rules::ids::TaskId;
use saf_rules::judge::Binding;
use saf_rules::time::Timestamp;
use saf_rules::trailer::Trailer;
use serde::{Deserialize, Serialize};

use crate::{Local, Result, files, random_hex};

const STATE_FILE: &str = "worktree.json";
const REMEMBERED_TASKS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorktreeState {
    version: Version1,
    /// `CLONE/WORKTREE`, unique across clones and machines.
    pub id: String,
    pub binding: Option<Binding>,
    /// The leases that it has let go of, oldest first.
    pub past: Vec<Trailer>,
    /// Set while a claim is on its way, so that one that was killed is looked for in the ledger.
    pub claiming: bool,
}

impl WorktreeState {
    /// The state of a worktree that has never had a task.
    pub fn unbound(id: String) -> Self {
        Self { version: Version1, id, binding: None, past: Vec::new(), claiming: false }
    }

    pub fn unbind(&mut self) {
        self.past.extend(self.binding.take().map(|binding| binding.lease));
        self.past.drain(..self.past.len().saturating_sub(REMEMBERED_TASKS));
    }

    pub fn clone_id(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    pub fn shares_clone_with(&self, worktree_id: &str) -> bool {
        worktree_id.split('/').next() == Some(self.clone_id())
    }

    pub fn has_worked_on(&self, task: &TaskId) -> bool {
        self.past.iter().chain(self.binding.iter().map(|binding| &binding.lease)).any(|lease| lease.task == *task)
    }
}

/// A person's leave to pass one refusal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Override {
    pub version: Version1,
    pub reason: String,
    pub expires_at: Timestamp,
    /// The diff digest of the commit that used it, which has one more hook to pass.
    pub used_on: Option<String>,
}

impl Local {
    /// This worktree's state. It is not stored until something changes.
    pub fn worktree(&self) -> Result<WorktreeState> {
        let clone = self.clone_id()?;
        let stored = files::read_json::<WorktreeState>(&self.own.join(STATE_FILE))?;
        Ok(stored.filter(|state| state.id.starts_with(&clone)).unwrap_or_else(|| {
            let name = if self.own == self.shared { "main".to_owned() } else { random_hex() };
            WorktreeState::unbound(format!("{clone}/{name}"))
        }))
    }

    pub fn save_worktree(&self, state: &WorktreeState) -> Result<()> {
        files::write_json(&self.own.join(STATE_FILE), state)
    }

    /// Keeps other task commands out of this worktree until the file is dropped.
    pub fn lock_worktree(&self) -> Result<File> {
        files::lock(&self.own.join("worktree.mutex"))
    }

    /// Whether the worktree with this id was in this clone, and is gone.
    pub fn worktree_is_gone(&self, repo: &Repo, id: &str) -> Result<bool> {
        let Some(name) = id.strip_prefix(&self.clone_id()?) else { return Ok(false) };
        let has_id = |git_dir: &Path| {
            let state = files::read_json::<WorktreeState>(&Self::at(repo.common_dir(), git_dir).own.join(STATE_FILE));
            // A worktree whose state is unreadable may be the one.
            state.map_or(true, |state| state.is_some_and(|state| state.id == id))
        };
        Ok(name != "/main" && !repo.worktree_git_dirs()?.iter().any(|git_dir| has_id(git_dir)))
    }
}
