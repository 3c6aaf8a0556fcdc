//! `saf start --scope`: the task of the new worktree.

use std::rc::Rc;

use saf_engine::tasks::{Amendment, Expiry, NewTask, TaskManager, resolve_scopes};
use saf_engine::{CommandResult, Context, Result, WorktreeStatus};
use saf_rules::ids::TaskId;
use saf_rules::task::Task;

/// The scopes that were `typed` in `cx`, in a form that means the same in another worktree.
pub fn scopes_from_top(cx: &Context, typed: &[String]) -> CommandResult<Vec<String>> {
    if typed.is_empty() || cx.repo().work_dir().is_none() {
        return Ok(typed.to_vec());
    }
    Ok(resolve_scopes(cx, typed)?.into_iter().map(|scope| format!(":/{}", String::from(scope))).collect())
}

/// Claims `scopes` for the worktree `cx`, or adds them to its live task.
pub fn claim(cx: &Context, title: &str, scopes: &[String], expiry: Expiry) -> CommandResult<Rc<Task>> {
    let manager = TaskManager::open(cx)?;
    match live_task(cx)? {
        Some(_) => manager.amend(&Amendment { add: scopes, drop: &[], risk: None }),
        None => manager.claim(&NewTask { title, scopes, id: None, risk: None, expiry }, None),
    }
}

/// The task whose lease the worktree `cx` holds, by the cached ledger.
pub fn live_task(cx: &Context) -> Result<Option<TaskId>> {
    if !cx.local().has_run_a_task_command() && cx.bound_task_id().is_none() {
        return Ok(None);
    }
    let (status, id) = (WorktreeStatus::of(cx)?, cx.local().worktree()?.id);
    let is_held = |task: &&Task| task.lease().is_live(&saf_store::now()) && task.lease().is_held_in(&id);
    Ok(status.task().filter(is_held).map(|task| task.id().clone()))
}
