//! A task as commands print it.

use saf_rules::ids::{AgentName, TaskId, Text};
use saf_rules::lease::{Label, State};
use saf_rules::risk::Risk;
use saf_rules::scope::Scope;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use serde::Serialize;

use crate::labels::Labels;

#[derive(Debug, Serialize)]
pub struct TaskView {
    pub task_id: TaskId,
    pub actor: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentName>,
    /// Its path if it is in this clone, and else its name. `None` for a person in their main worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    pub state: State,
    pub scopes: Vec<Scope>,
    pub risk: Risk,
    pub fencing_token: u64,
    pub expires_at: Timestamp,
}

impl TaskView {
    pub fn new(task: &Task, labels: &Labels) -> Self {
        let (lease, Label { agent, worktree }) = (task.lease().clone(), labels.of(task.lease()));
        Self {
            task_id: lease.task_id,
            actor: lease.actor,
            agent,
            worktree,
            state: lease.next_state,
            scopes: lease.scope_prefixes,
            risk: task.contract.effective_risk,
            fencing_token: lease.fencing_token,
            expires_at: lease.expires_at,
        }
    }

    /// The holder's address, with the agent and the worktree.
    pub fn holder(&self) -> String {
        format!("{}{}", self.actor, Label { agent: self.agent.clone(), worktree: self.worktree.clone() })
    }
}
