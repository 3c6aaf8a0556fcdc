//! `saf lease reconcile`: whether a worker's own record of its lease still matches the task's events.

use serde::Deserialize;

use super::Lease;
use super::decide::check_holder;
use crate::scope::{self, Scope};
use crate::time::Timestamp;
use crate::violation::{Mismatch, TaskViolation};

/// What a worker believes that it holds.
#[derive(Debug, Deserialize)]
pub struct LocalClaim {
    task_id: String,
    actor: String,
    worktree_id: String,
    scope_prefixes: Vec<Scope>,
    fencing_token: u64,
}

/// Returns why the worker must stop, if it must.
pub fn reconcile(lease: Option<&Lease>, local: &LocalClaim, now: &Timestamp) -> Result<(), TaskViolation> {
    let lease = lease.ok_or(TaskViolation::NoEvents)?;
    let mismatch = if lease.task_id.as_str() != local.task_id {
        Mismatch::Task
    } else if lease.terminal {
        Mismatch::Ended
    } else if !lease.is_live(now) {
        Mismatch::Expired
    } else if let Some(mismatch) = check_holder(lease, local.fencing_token, &local.actor, &local.worktree_id) {
        mismatch
    } else if lease.scope_digest != scope::digest(&local.scope_prefixes) {
        Mismatch::Scopes
    } else {
        return Ok(());
    };
    Err(TaskViolation::StaleRecord { lease: lease.clone().into(), mismatch })
}
