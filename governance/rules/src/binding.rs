//! Which task a worktree works on.

use serde::{Deserialize, Serialize};

use crate::ids::AgentName;
use crate::risk::Risk;
use crate::scope::Scope;
use crate::time::Timestamp;
use crate::trailer::Trailer;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    /// The task and the fencing token that the worktree's commits name.
    pub lease: Trailer,
    pub since: Timestamp,
    /// Whether the worktree has only joined the task, whose lease another one holds.
    pub joined: bool,
    /// The agent that claimed the task. With none, a person or Gaffer gave it, and its scopes bind every agent here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claimed_by: Option<AgentName>,
    /// Whether the guard claimed it for that agent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub automatic: bool,
    /// What the ledger's remote has still to be told. Until then, checks without the network count it as granted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deferred: Option<Extension>,
}

/// What a worktree's lease is to have. It makes the task if there is none, and reclaims a lease that is over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extension {
    /// Besides those that the lease has.
    pub scopes: Vec<Scope>,
    pub risk: Risk,
    pub until: Timestamp,
}

impl Binding {
    /// The binding to a task that a person has given.
    pub fn given(lease: Trailer, since: Timestamp, joined: bool) -> Self {
        Self { lease, since, joined, claimed_by: None, automatic: false, deferred: None }
    }

    pub fn is_given(&self) -> bool {
        self.claimed_by.is_none()
    }
}

/// The first part of a worktree's id, `CLONE/WORKTREE`.
pub fn clone_of(worktree_id: &str) -> &str {
    worktree_id.split('/').next().unwrap_or_default()
}
