//! An agent's own task whose worktree has been removed, as a sub-agent's is. It would hold its paths against that agent.

use std::rc::Rc;

use saf_rules::lease::{Holder, State};
use saf_rules::task::Task;
use saf_store::ledger::Ledger;

use super::given::GivenTask;
use super::lease_writer::{LeaseWriter, new_lease};
use crate::agent::last_task;
use crate::error::{CommandResult, Error, Result};
use crate::worktree_status::WorktreeStatus;

/// The acting agent's, by the cached ledger.
pub(super) fn find(status: &WorktreeStatus) -> Result<Option<Rc<Task>>> {
    let (gatherer, cx) = (status.gatherer(), status.gatherer().cx());
    let Some(agent) = cx.agent().map(|agent| agent.name()) else { return Ok(None) };
    let Some(id) = last_task(cx.local(), agent) else { return Ok(None) };
    let Some(task) = gatherer.ledger().task(&id)? else { return Ok(None) };
    let is_stranded = task.lease().is_live(gatherer.now())
        && task.lease().label().agent.as_ref() == Some(agent)
        && GivenTask::of(cx).is_none_or(|given| given.is_lifted)
        && cx.local().worktree_is_gone(cx.repo(), task.lease().worktree_id.as_str())?;
    Ok(is_stranded.then_some(task))
}

/// Moves the lease to the worktree with that id. `None` if the task has been merged, or has changed since it was found.
pub(super) fn move_to(
    writer: &LeaseWriter,
    ledger: &mut Ledger,
    found: &Task,
    worktree_id: &str,
) -> CommandResult<Option<Rc<Task>>> {
    let (id, lease) = (found.id(), found.lease());
    writer.close_finished(ledger, &Vec::from_iter(ledger.task(id)?))?;
    if ledger.task(id)?.is_none_or(|fresh| fresh.lease() != lease) || !lease.is_live(&saf_store::now()) {
        return Ok(None);
    }
    writer.release(ledger, found, State::Superseded)?;
    let holder = Holder { worktree_id: worktree_id.parse().map_err(Error::new)?, ..lease.holder() };
    writer.apply(ledger, id, new_lease(true, holder, &lease.scope_prefixes, lease.expires_at.clone())?, None).map(Some)
}
