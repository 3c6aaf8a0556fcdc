//! The audit log's entry for a change to a task.

use saf_rules::task::Task;
use serde_json::{Value, json};

use crate::context::Context;
use crate::error::Result;

pub(super) fn log_task(cx: &Context, action: &str, task: &Task, mut details: Value) -> Result<()> {
    let lease = task.lease();
    details["task_id"] = json!(lease.task_id);
    details["holder"] = json!(lease.actor);
    details["state"] = json!(lease.next_state);
    details["scopes"] = json!(lease.scope_prefixes);
    details["fencing_token"] = json!(lease.fencing_token);
    cx.audit(action, details)
}
