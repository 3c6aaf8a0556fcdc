//! What `saf board` shows. Its JSON is these types.

mod needs;

use saf_rules::board::{Activity, Obstacle};
use saf_rules::ids::{AgentName, TaskId};
use saf_rules::secrets::redact;
use saf_rules::time::Timestamp;
use serde::Serialize;

pub use self::needs::Place;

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
    /// It works when pasted in the directory that the board was made in.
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Worker {
    /// The top of the work tree; `None` if it has none in this clone.
    pub worktree: Option<String>,
    pub branch: Option<String>,
    pub state: State,
    /// Whom it waits for, or what blocks it, in a few words.
    pub detail: Option<String>,
    pub task_id: Option<TaskId>,
    /// What its lease holds.
    pub scopes: Vec<String>,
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

impl Worker {
    /// A row that has only its state and the detail of that.
    pub fn doing(activity: Activity) -> Self {
        let (state, detail) = match activity {
            Activity::Working => (State::Working, None),
            Activity::Idle => (State::Idle, None),
            Activity::Waiting(names) => (State::Waiting, (!names.is_empty()).then(|| names.join(", "))),
            Activity::Blocked(obstacle) => (State::Blocked, Some(describe(obstacle))),
            Activity::Landing => (State::Landing, None),
            Activity::Landed => (State::Landed, None),
        };
        Self { state, detail: detail.as_deref().map(redact), ..Self::default() }
    }
}

fn describe(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::Deleted => "directory is gone".to_owned(),
        Obstacle::NotCheckedOut => "not checked out".to_owned(),
        Obstacle::Unreadable(cause) => format!("unreadable: {cause}"),
        Obstacle::Budget => "budget tripped".to_owned(),
        Obstacle::LeaseLost => "lease lost".to_owned(),
        Obstacle::Paused => "paused".to_owned(),
        Obstacle::Request => "needs saf allow".to_owned(),
        Obstacle::Approval => "awaits approval".to_owned(),
        Obstacle::LandStopped(code) => code.to_string(),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Working,
    #[default]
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
