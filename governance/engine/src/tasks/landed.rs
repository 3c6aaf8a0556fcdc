//! Ends a worktree's task once `saf land` has landed its work.

use std::path::PathBuf;
use std::rc::Rc;

use saf_repo::{Commit, Id};
use saf_rules::ids::TaskId;
use saf_rules::land::{TaskEnding, task_ending};
use saf_rules::lease::State;
use saf_rules::lease::permission::TaskRequest;
use saf_rules::task::Task;
use saf_rules::trailer::Trailer;
use serde_json::json;

use super::lease_writer::LeaseWriter;
use super::log::log_task;
use super::manager::TaskManager;
use super::permission::Requester;
use super::wait::held_scopes;
use crate::binding::worktree_state;
use crate::{CommandError, CommandResult, Context, Result, budget, current_policy};

/// The file that `saf land` holds for as long as it runs in the worktree.
pub fn landing_mutex(cx: &Context) -> PathBuf {
    cx.local().own_directory().join("land.mutex")
}

pub fn is_landing(cx: &Context) -> bool {
    saf_store::is_held(&landing_mutex(cx))
}

/// Ends the tasks that `refusal` is for if their work has landed, as when their `saf land` was killed after its push.
/// Returns whether nothing is in the way now.
pub(crate) fn end_landed_holders(cx: &Context, refusal: &CommandError) -> bool {
    let (Some(scopes), Ok(policy)) = (held_scopes(refusal), current_policy(cx)) else { return false };
    let (writer, own) = (LeaseWriter::new(cx, &policy, None), cx.bound_task_id());
    let ended = cx.ledger_remote(&policy).update(|ledger| {
        writer.close_finished(ledger, &writer.in_the_way(ledger, own.as_ref(), &scopes)?)?;
        Ok::<_, CommandError>(writer.in_the_way(ledger, own.as_ref(), &scopes)?.is_empty())
    });
    ended.is_ok_and(|(is_free, _)| is_free)
}

/// `tip` has all of the worktree's commits, and `is_news` says that it has just got some. Returns the task that ended.
pub fn end_landed_task(cx: &Context, tip: Id, is_news: bool) -> CommandResult<Option<TaskId>> {
    let policy = current_policy(cx)?;
    let ledger_remote = cx.ledger_remote(&policy);
    let cached = ledger_remote.cached()?;
    let state = worktree_state(cx, &cached)?;
    let Some(binding) = &state.binding else { return Ok(None) };
    let (id, task) = (&binding.lease.task, cached.task(&binding.lease.task)?);
    let may_close = Requester::of(cx).permit(&cached, &state, &TaskRequest::End(None)).is_ok();
    let has_landed_work = is_news || task.as_ref().map_or(Ok(false), |task| has_commit_of(cx, tip, task))?;
    let is_needed = binding.joined || task.as_ref().map_or(Ok(false), |task| has_work_at_home(cx, task))?;
    match task_ending(may_close, has_landed_work, is_needed) {
        TaskEnding::Keep => Ok(None),
        TaskEnding::Close => Ok(Some(TaskManager::open(cx)?.close(None, None)?.0)),
        TaskEnding::Release => {
            let (released, _) = ledger_remote.update(|ledger| {
                let is_held = |it: &Rc<Task>| it.lease().is_live(&saf_store::now()) && it.lease().is_held_in(&state.id);
                let Some(task) = ledger.task(id)?.filter(is_held) else { return Ok::<_, CommandError>(None) };
                budget::publish(cx, ledger, id)?;
                LeaseWriter::new(cx, &policy, None).release(ledger, &task, State::Closed).map(Some)
            })?;
            released.iter().try_for_each(|task| log_task(cx, "close", task, json!({"automatic": true})))?;
            Ok(released.map(|_| id.clone()))
        }
    }
}

fn has_commit_of(cx: &Context, tip: Id, task: &Task) -> Result<bool> {
    let recent = cx.repo().history().walk(&[tip], |commit| commit.commit_time >= task.contract.created_at.unix())?;
    let is_tasks = |commit: &Rc<Commit>| Trailer::find(&commit.message).is_some_and(|lease| lease.task == *task.id());
    Ok(recent.iter().any(is_tasks))
}

/// Whether an agent has brought the task here from a worktree that has uncommitted work in its scopes.
fn has_work_at_home(cx: &Context, task: &Task) -> Result<bool> {
    let home = cx.local().task_worktree();
    if home.is_same_worktree(cx.local()) {
        return Ok(false);
    }
    let Some(home) = cx.other_worktrees()?.into_iter().find(|other| other.local().is_same_worktree(&home)) else {
        return Ok(false);
    };
    Ok(home.repo().work_tree().uncommitted_paths()?.iter().any(|path| task.lease().covers(path)))
}
