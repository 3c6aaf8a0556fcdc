//! What `saf board` shows. Its JSON is these types.

use saf_rules::ids::{AgentName, TaskId};
use saf_rules::time::Timestamp;
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Board {
    pub needs_you: Vec<Need>,
    pub workers: Vec<Worker>,
    pub conflicts: Vec<Conflict>,
}

/// Something that waits for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Need {
    pub kind: NeedKind,
    pub message: String,
    /// It works when pasted in any worktree of the clone.
    pub fix: String,
    /// The id that `saf allow` takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NeedKind {
    Allow,
    Approval,
    Budget,
    Guard,
}

/// A worktree, a lease that is held elsewhere, or an item of Gaffer's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Worker {
    /// The top of the work tree; `None` if it has none in this clone.
    pub worktree: Option<String>,
    pub branch: Option<String>,
    pub state: State,
    /// Whom it waits for, or what blocks it, in a few words.
    pub detail: Option<String>,
    pub task_id: Option<TaskId>,
    /// Who has a lease that is held elsewhere.
    pub holder: Option<String>,
    /// The id of Gaffer's item.
    pub item: Option<String>,
    /// What it has changed and not landed, committed or not.
    pub paths: Vec<String>,
    pub ahead: usize,
    pub behind: usize,
    pub last_active: Option<Timestamp>,
    /// The most recently active first.
    pub agents: Vec<Agent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Working,
    Idle,
    Waiting,
    Blocked,
    Landing,
    Landed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Agent {
    pub name: AgentName,
    pub last_active: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Conflict {
    pub path: String,
    pub between: [String; 2],
    pub lines: Vec<(u32, u32)>,
}
