//! What a worktree remembers: its id, its task, and a pending override.

use std::fs::File;
use std::path::Path;

use saf_repo::Repo;
use saf_rules::binding::{Binding, clone_of};
use saf_rules::document::Version1;
use saf_rules::ids::TaskId;
use saf_rules::time::Timestamp;
use saf_rules::trailer::Trailer;
use serde::{Deserialize, Serialize};

use crate::permissions::Access;
use crate::{Local, Result, files, random_hex};

const STATE_FILE: &str = "worktree.json";
const MUTEX: &str = "worktree.mutex";
const MAIN: &str = "main";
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
        clone_of(&self.id)
    }

    pub fn shares_clone_with(&self, worktree_id: &str) -> bool {
        clone_of(worktree_id) == self.clone_id()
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
        Ok(self.stored_worktree()?.filter(|state| state.id.starts_with(&clone)).unwrap_or_else(|| {
            let name = if self.is_main_worktree() { MAIN.to_owned() } else { random_hex() };
            WorktreeState::unbound(format!("{clone}/{name}"))
        }))
    }

    /// What has been stored of it. In a copy of a clone, that may be the original's.
    pub fn stored_worktree(&self) -> Result<Option<WorktreeState>> {
        files::read_with_backup(&self.own.join(STATE_FILE))
    }

    pub fn save_worktree(&self, state: &WorktreeState) -> Result<()> {
        files::write_with_backup(&self.own.join(STATE_FILE), state, Access::Ordinary)
    }

    /// Keeps other task commands out of this worktree until the file is dropped.
    pub fn lock_worktree(&self) -> Result<File> {
        self.store_clone_id()?;
        files::lock(&self.own.join(MUTEX))
    }

    /// Whether a task command has ever run in this worktree.
    pub fn has_run_a_task_command(&self) -> bool {
        self.own.join(MUTEX).exists()
    }

    pub fn is_main_worktree(&self) -> bool {
        self.own == self.shared
    }

    /// Whether the worktree with this id was in this clone, and is gone.
    pub fn worktree_is_gone(&self, repo: &Repo, id: &str) -> Result<bool> {
        let clone = self.clone_id()?;
        let Some(name) = id.strip_prefix(&format!("{clone}/")) else { return Ok(false) };
        let has_id = |git_dir: &Path| {
            let state = Self::at(repo.common_dir(), git_dir).stored_worktree();
            // A worktree whose state is unreadable may be the one.
            state.map_or(true, |state| state.is_some_and(|state| state.id == id))
        };
        Ok(name != MAIN && !repo.worktrees().git_dirs()?.iter().any(|git_dir| has_id(git_dir)))
    }

    /// Whether a linked worktree of this clone had this id, and none is known to have it now.
    pub fn worktree_id_is_unused(&self, id: &str) -> Result<bool> {
        let has_id = |local: &Self| matches!(local.stored_worktree(), Ok(Some(state)) if state.id == id);
        let is_linked = id.strip_prefix(&format!("{}/", self.clone_id()?)).is_some_and(|name| name != MAIN);
        Ok(is_linked && !self.all_worktrees().iter().any(has_id))
    }

    /// How many linked worktrees have run a task command, and have no state that can be read.
    pub fn worktrees_without_state(&self) -> usize {
        let used = self.all_worktrees().into_iter().filter(|it| !it.is_main_worktree() && it.has_run_a_task_command());
        used.filter(|local| !matches!(local.stored_worktree(), Ok(Some(_)))).count()
    }

    /// Gives the main worktree of a copied clone a state of its own.
    pub(crate) fn start_main_worktree(&self, clone: &str) -> Result<()> {
        self.main_worktree().save_worktree(&WorktreeState::unbound(format!("{clone}/{MAIN}")))
    }

    /// The id in the state that was written last. Older states may have come along when the clone was copied.
    pub(crate) fn newest_worktree_id(&self) -> Option<String> {
        let stored = self.all_worktrees().into_iter().filter_map(|local| {
            let path = local.own.join(STATE_FILE);
            let state = local.stored_worktree().ok()??;
            Some((path.metadata().and_then(|file| file.modified()).ok(), state.id))
        });
        stored.max().map(|(_, id)| id)
    }
}
