//! Reads the ledger for `saf task list` and `show`, and finds the task that a command is about.

use std::rc::Rc;

use saf_rules::ids::TaskId;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_rules::violation::TaskViolation;
use saf_store::ledger::{Ledger, SyncError};

use crate::binding::worktree_state;
use crate::context::Context;
use crate::error::{CommandError, CommandResult, Result};
use crate::protected::current_policy;

pub struct TaskReader<'c> {
    cx: &'c Context,
    ledger: Ledger<'c>,
    /// Whether it reads the clone's cached ledger, which the remote has not just confirmed.
    pub is_cached: bool,
    /// Why the remote could not be asked.
    pub offline: Option<CommandError>,
    pub confirmed_at: Option<Timestamp>,
}

/// Reads a fresh ledger, or the cached one if `cached` or if the remote does not answer.
pub fn read_tasks(cx: &Context, cached: bool) -> CommandResult<TaskReader<'_>> {
    let ledger_remote = cx.ledger_remote(&current_policy(cx)?);
    let (ledger, offline) = match (!cached).then(|| ledger_remote.fresh()) {
        Some(Err(SyncError::Failed(error))) if error.is_unreachable() => (ledger_remote.cached()?, Some(error.into())),
        Some(fresh) => (fresh?, None),
        None => (ledger_remote.cached()?, None),
    };
    let (is_cached, confirmed_at) = (cached || offline.is_some(), ledger_remote.confirmed_at());
    Ok(TaskReader { cx, ledger, is_cached, offline, confirmed_at })
}

impl<'c> TaskReader<'c> {
    pub fn ledger(&self) -> &Ledger<'c> {
        &self.ledger
    }

    /// The live tasks, or with `all` every task.
    pub fn tasks(&self, all: bool) -> Result<Vec<Rc<Task>>> {
        Ok(if all { self.ledger.all_tasks()? } else { self.ledger.live_tasks(&saf_store::now(), |_| true)? })
    }

    /// The task `id`, or this worktree's.
    pub fn task(&self, id: Option<&TaskId>) -> CommandResult<Rc<Task>> {
        let bound_to = worktree_state(self.cx, &self.ledger)?.binding.map(|binding| binding.lease.task);
        find(&self.ledger, id.or(bound_to.as_ref()).ok_or_else(no_task_here)?)
    }
}

pub(crate) fn no_task_here() -> CommandError {
    TaskViolation::NoTask.into()
}

pub(crate) fn find(ledger: &Ledger, id: &TaskId) -> CommandResult<Rc<Task>> {
    ledger.task(id)?.ok_or_else(|| TaskViolation::Unknown(id.clone()).into())
}
