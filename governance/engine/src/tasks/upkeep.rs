//! The ways in to the upkeep of an agent's task, for the guard, the Git hooks and the task commands.

use std::time::Duration;

use saf_report::Problem;
use saf_rules::lease::LeaseStatus;
use saf_rules::lease::upkeep::Upkeep;

use super::keeper::Keeper;
use super::occasion::{Network, Occasion, UpkeepReport};
use crate::context::Context;
use crate::error::{CommandResult, Result};
use crate::merged::MergeStatus;
use crate::worktree_status::WorktreeStatus;

/// Half of the guard's own deadline. The wait for another call's claim counts towards the time for the remote too.
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Whether [`keep_up`] would do anything. It needs no lock and no network.
pub fn needs_upkeep(status: &WorktreeStatus, occasion: &Occasion) -> Result<bool> {
    Ok(Keeper::new(status.gatherer().cx(), occasion).decide(status, &status.lease()?)? != Upkeep::Nothing)
}

pub fn keep_up(status: &WorktreeStatus, occasion: &Occasion) -> CommandResult<UpkeepReport> {
    let cx = status.gatherer().cx();
    let keeper = Keeper::new(cx, occasion);
    if !needs_upkeep(status, occasion)? {
        return Ok(UpkeepReport::default());
    }
    // What cannot be claimed now is claimed after the action, or at the commit.
    let Some(_lock) = cx.local().lock_worktree_within(LOCK_TIMEOUT)? else { return Ok(UpkeepReport::default()) };
    keeper.run()
}

/// Sends the worktree's deferred claim, if it has one. If that fails, the caller's own use of the remote says why.
pub(super) fn send_deferred(cx: &Context) {
    let binding = cx.local().worktree().ok().and_then(|state| state.binding);
    if binding.is_some_and(|binding| binding.deferred.is_some())
        && let Ok(status) = WorktreeStatus::of(cx)
    {
        let _ = keep_up(&status, &Occasion { network: Network::AsUsual, ..Occasion::default() });
    }
}

/// An agent's wait is activity, and may outlast its lease. A merged task is left for the command that waits to amend.
pub(super) fn renew_while_waiting(cx: &Context) {
    let is_live = |status: &WorktreeStatus| {
        status
            .lease()
            .is_ok_and(|it| it.status() == Some(LeaseStatus::Live) && it.merge_status() == MergeStatus::Unmerged)
    };
    if let Some(status) = cx.agent().and_then(|_| WorktreeStatus::of(cx).ok()).filter(is_live) {
        let _ = keep_up(&status, &Occasion::default());
    }
}

/// Tells the agent that the task that it still has has been merged, if it has.
pub fn merged_note(status: &WorktreeStatus) -> Result<Option<Problem>> {
    let lease = status.lease()?;
    let task = status.task().filter(|_| lease.merge_status() != MergeStatus::Unmerged);
    Ok(task.map(|task| saf_report::merged_and_kept(task, lease.is_given())))
}
