//! Which task a worktree works on.

use serde::{Deserialize, Serialize};

use crate::time::Timestamp;
use crate::trailer::Trailer;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    /// The task and the fencing token that the worktree's commits name.
    pub lease: Trailer,
    pub since: Timestamp,
    /// Whether the worktree has only joined the task, whose lease another one holds.
    pub joined: bool,
}

/// The first part of a worktree's id, `CLONE/WORKTREE`.
pub fn clone_of(worktree_id: &str) -> &str {
    worktree_id.split('/').next().unwrap_or_default()
}
