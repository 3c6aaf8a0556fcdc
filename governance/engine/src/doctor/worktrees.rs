//! Finds a worktree that has lost its state, and gives it its task back.

use std::rc::Rc;

use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::quote::shell;
use saf_rules::task::Task;
use saf_rules::trailer::Trailer;
use saf_store::ledger::Ledger;

use super::damaged::{REPAIR, set_aside_while_damaged};
use crate::binding::worktree_state;
use crate::context::Context;
use crate::error::{Error, Result};

/// Fails if the worktree's state is damaged, or is gone though it may have had a task.
pub(super) fn check(cx: &Context, ledger: &Ledger) -> Result<()> {
    cx.local().worktree()?;
    match &lost_tasks(cx, ledger)?[..] {
        [] => Ok(()),
        tasks => {
            let (top, tasks) = (cx.work_dir()?.display(), Vec::from_iter(tasks.iter().map(|task| task.id().as_str())));
            let message = format!("the worktree `{top}` has lost its state, and may hold {}", tasks.join(" or "));
            Err(Error::with_problems([Problem::new(Code::CannotCheck, message).fix(REPAIR)]))
        }
    }
}

pub(super) fn repair(cx: &Context, ledger: &Ledger, done: &mut Vec<String>) -> Result<()> {
    if check(cx, ledger).is_ok() {
        return Ok(());
    }
    let _lock = cx.local().lock_worktree()?;
    set_aside_while_damaged(done, || cx.local().stored_worktree())?;
    let has_backup = cx.local().stored_worktree()?.is_some();
    let (mut state, lost) = (cx.local().worktree()?, lost_tasks(cx, ledger)?);
    let own = pick_own(cx, &lost)?;
    if let Some(task) = own {
        state.id = task.lease().worktree_id.to_string();
    }
    // With its old id stored, the worktree finds its lease in the ledger again.
    cx.local().save_worktree(&state)?;
    let state = worktree_state(cx, ledger)?;
    cx.local().save_worktree(&state)?;

    let top = cx.work_dir()?.display();
    done.push(match &state.binding {
        Some(binding) => format!("Restored the state of `{top}`, with its task {}", binding.lease.task),
        None if has_backup => format!("Restored the state of `{top}`, which has no task"),
        None => {
            let reclaim = lost.iter().map(|task| format!(", or `saf task reclaim {}`", shell(task.id().as_str())));
            let reclaim = String::from_iter(reclaim);
            format!("`{top}` has no task now. If it had one, run `saf task join` with its id there{reclaim}")
        }
    });
    Ok(())
}

/// If a linked worktree's id is lost, the tasks that it may hold. The main worktree's id follows from the clone's.
fn lost_tasks(cx: &Context, ledger: &Ledger) -> Result<Vec<Rc<Task>>> {
    let local = cx.local();
    if local.is_main_worktree() || !local.has_run_a_task_command() || local.stored_worktree()?.is_some() {
        return Ok(Vec::new());
    }
    // Git writes this file once, when it makes the worktree. An older lease cannot be this worktree's.
    let made_at = cx.repo().git_dir().join("commondir").metadata().and_then(|file| file.modified()).ok();
    let made_at = made_at.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
    let mut lost = Vec::new();
    for task in ledger.open_tasks(|_| true)? {
        let grant = task.grant_of(task.lease().fencing_token);
        let is_later = grant.is_some_and(|grant| grant.occurred_at.unix() >= made_at.as_secs().cast_signed());
        if is_later && local.worktree_id_is_unused(task.lease().worktree_id.as_str())? {
            lost.push(task);
        }
    }
    Ok(lost)
}

/// The one of `lost` that is this worktree's: the one that its last commit names, or the only one if no other
/// worktree could be its holder.
fn pick_own<'t>(cx: &Context, lost: &'t [Rc<Task>]) -> Result<Option<&'t Rc<Task>>> {
    let head = cx.repo().refs().head()?.map(|id| cx.repo().objects().commit(id)).transpose()?;
    let named = head.and_then(|commit| Trailer::find(&commit.message)).map(|trailer| trailer.task);
    let only = lost.first().filter(|_| lost.len() == 1 && cx.local().worktrees_without_state() == 1);
    Ok(lost.iter().find(|task| Some(task.id()) == named.as_ref()).or(only))
}
