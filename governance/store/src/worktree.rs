//! What a worktree remembers: its id, its task, and a pending override.

use std::time::SystemTime;

use saf_rules::binding::{Binding, clone_of};
use saf_rules::document::Version1;
use saf_rules::ids::{AgentName, TaskId};
use saf_rules::time::Timestamp;
use saf_rules::trailer::Trailer;
use serde::{Deserialize, Serialize};

use crate::directories::Directories;
use crate::error::Result;
use crate::files;
use crate::permissions::Access;
use crate::system::random_hex;

const FILE: &str = "worktree.json";
/// The second part of the main worktree's id. A linked worktree's is random.
const MAIN: &str = "main";
const MAX_PAST_LEASES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorktreeState {
    version: Version1,
    /// `CLONE/WORKTREE`, unique across clones and machines.
    pub id: String,
    pub binding: Option<Binding>,
    /// The leases that it was bound to before, oldest first.
    pub past: Vec<Trailer>,
    /// Set while a claim runs. If it is found set, the claim was killed, and may have reached the ledger.
    pub claiming: bool,
    /// The agent whose own task that claim makes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claiming_for: Option<AgentName>,
    /// The agent that had claimed the last of the `past` leases.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_claimed_by: Option<AgentName>,
}

impl WorktreeState {
    /// The first state of a worktree of the clone with the id `clone`.
    pub(crate) fn first(clone: &str, directories: &Directories) -> Self {
        let name = if directories.is_main_worktree() { MAIN.to_owned() } else { random_hex() };
        Self {
            version: Version1,
            id: format!("{clone}/{name}"),
            binding: None,
            past: Vec::new(),
            claiming: false,
            claiming_for: None,
            last_claimed_by: None,
        }
    }

    pub(crate) fn read(directories: &Directories) -> Result<Option<Self>> {
        files::read_with_backup(&directories.own().join(FILE))
    }

    pub(crate) fn write(&self, directories: &Directories) -> Result<()> {
        files::write_with_backup(&directories.own().join(FILE), self, Access::Ordinary)
    }

    pub(crate) fn written_at(directories: &Directories) -> Option<SystemTime> {
        directories.own().join(FILE).metadata().and_then(|file| file.modified()).ok()
    }

    pub fn unbind(&mut self) {
        let Some(binding) = self.binding.take() else { return };
        self.past.push(binding.lease);
        self.last_claimed_by = binding.claimed_by;
        self.past.drain(..self.past.len().saturating_sub(MAX_PAST_LEASES));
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

pub(crate) fn is_linked_worktree_of(clone: &str, worktree_id: &str) -> bool {
    worktree_id.strip_prefix(&format!("{clone}/")).is_some_and(|name| name != MAIN)
}

/// What `saf override` stores: a person's permission for one refused commit or push to go through.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Override {
    pub version: Version1,
    pub reason: String,
    pub expires_at: Timestamp,
    /// The diff digest of the commit that used it, so that the same commit passes its next hook too.
    pub used_on: Option<String>,
}
