//! What is wrong with a request to claim, change or end a task.

use crate::binding::Binding;
use crate::ids::TaskId;
use crate::lease::{Lease, State};
use crate::risk::Risk;
use crate::scope::{Scope, ScopeError};
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskViolation {
    /// The command is about this worktree's task, and it has none.
    NoTask,
    /// The user has named a task that the ledger lacks.
    Unknown(TaskId),
    /// An event other than a `CLAIM` would be the task's first.
    NeverClaimed(TaskId),
    /// The worktree has another task already.
    WorktreeBound(Box<Binding>),
    /// The worktree has joined the task, which gives no right to change the lease.
    OnlyJoined(TaskId),
    /// A claim asks for `scope`, and the live lease `by` covers part of it.
    Overlap {
        scope: Scope,
        by: Box<Lease>,
    },
    /// Each of `tasks` waits for the next, and the last for `scopes` of the first, which is the reader's.
    WaitCycle {
        tasks: Vec<TaskId>,
        scopes: Vec<Scope>,
        /// Whether the reader's task has no other scope.
        is_all: bool,
    },
    /// The lease is still live, so it can be neither claimed nor expired.
    Held(Box<Lease>),
    /// Closing another worktree's live lease needs force.
    CloseNeedsForce {
        lease: Box<Lease>,
        has_joined: bool,
    },
    /// Taking over another worktree's live lease needs force.
    ReclaimNeedsForce(Box<Lease>),
    /// The request has another holder or fencing token than the lease.
    NotHolder(Box<Lease>),
    /// The lease has ended or expired.
    NotLive(Box<Lease>),
    NoTransition {
        from: State,
        to: State,
    },
    ExpiryPassed(Timestamp),
    ExpiryTooLate {
        expires_at: Timestamp,
        max_hours: u32,
    },
    /// This field of the new event looks like a secret.
    SecretInEvent(String),
    /// The new event cannot be stored, for the reason in this parse error.
    InvalidEvent(String),
    RiskLowered(LoweredRisk),
    /// The same, by a claim that uses an earlier task's id again.
    ClaimLowersRisk(LoweredRisk),
    InvalidScope(ScopeError),
    /// The scope to drop is not among the task's `scopes`.
    ScopeNotInTask {
        scope: Scope,
        scopes: Vec<Scope>,
    },
    NoScopeLeft,
    /// The parse error of a workflow's request.
    InvalidPayload(String),
    /// A workflow's request lacks this field.
    PayloadLacks(&'static str),
    /// The file of events to compare with is empty.
    NoEvents,
    /// A worker's own record of its lease no longer matches `lease`.
    StaleRecord {
        lease: Box<Lease>,
        mismatch: Mismatch,
    },
    /// The task went over a budget, or a person has stopped it.
    Stopped {
        task_id: TaskId,
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoweredRisk {
    pub task_id: TaskId,
    pub present: Risk,
    pub asked: Risk,
}

/// How a lease differs from what a worker believes that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    Task,
    Ended,
    Expired,
    /// The worker has this fencing token, and the lease another.
    Token(u64),
    Actor,
    Worktree,
    Scopes,
}
