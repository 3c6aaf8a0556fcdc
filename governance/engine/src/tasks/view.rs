//! A task as commands print it.

use saf_rules::ids::{TaskId, Text};
use saf_rules::lease::State;
use saf_rules::risk::Risk;
use saf_rules::scope::Scope;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct TaskView {
    pub task_id: TaskId,
    pub actor: Text,
    pub state: State,
    pub scopes: Vec<Scope>,
    pub risk: Risk,
    pub fencing_token: u64,
    pub expires_at: Timestamp,
}

impl From<&Task> for TaskView {
    fn from(task: &Task) -> Self {
        let lease = task.lease().clone();
        Self {
            task_id: lease.task_id,
            actor: lease.actor,
            state: lease.next_state,
            scopes: lease.scope_prefixes,
            risk: task.contract.effective_risk,
            fencing_token: lease.fencing_token,
            expires_at: lease.expires_at,
        }
    }
}
