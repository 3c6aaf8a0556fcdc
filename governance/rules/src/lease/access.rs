//! Which worktree may claim, change, end or take over a task.

use std::rc::Rc;

use super::{Lease, State};
use crate::check::{WorktreeFacts, check_worktree};
use crate::ids::TaskId;
use crate::task::Task;
use crate::time::Timestamp;
use crate::violation::{TaskViolation, ViolationKind};

/// The lease that a worktree wants to end or take over.
pub struct Target<'a> {
    pub lease: &'a Lease,
    /// Whether the worktree that holds it was in this clone, and has been removed.
    pub holder_is_gone: bool,
    /// Whether the user has given `--force`.
    pub is_forced: bool,
}

/// What `saf task close` does to the task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Close {
    Abort,
    /// Moves it from `MERGED` to `CLOSED`.
    AfterMerge,
    /// Records that its lease has run out, unless it has ended already.
    Expire,
    Release,
    /// Nothing: another worktree has taken the task over, so this one only lets go of it.
    OnlyUnbind,
}

/// A worktree has one live task at a time. It may go on to `wanted` if that is the one, or if it has none.
pub fn check_free(worktree: &WorktreeFacts, wanted: Option<&TaskId>, now: &Timestamp) -> Result<(), TaskViolation> {
    let Some(binding) = &worktree.binding else { return Ok(()) };
    let has_lost_it = check_worktree(binding, &worktree.id, worktree.task.as_deref(), now).is_some();
    if has_lost_it || wanted == Some(&binding.lease.task) {
        return Ok(());
    }
    Err(TaskViolation::WorktreeBound(binding.clone().into()))
}

/// The task whose lease `worktree` may change: the live one that it holds, and has not only joined.
pub fn held_task(worktree: &WorktreeFacts, now: &Timestamp) -> Result<Rc<Task>, Box<ViolationKind>> {
    let Some(binding) = &worktree.binding else { return Err(Box::new(TaskViolation::NoTask.into())) };
    if let Some(lost) = check_worktree(binding, &worktree.id, worktree.task.as_deref(), now) {
        return Err(Box::new(lost));
    }
    match &worktree.task {
        Some(task) if !binding.joined => Ok(task.clone()),
        _ => Err(Box::new(TaskViolation::OnlyJoined(binding.lease.task.clone()).into())),
    }
}

pub fn decide_close(worktree: &WorktreeFacts, target: &Target, now: &Timestamp) -> Result<Close, TaskViolation> {
    let lease = target.lease;
    let binding = worktree.binding.as_ref().filter(|binding| binding.lease.task == lease.task_id);
    if target.is_forced {
        Ok(Close::Abort)
    } else if lease.next_state == State::Merged && lease.is_held_in(&worktree.id) {
        Ok(Close::AfterMerge)
    } else if !lease.is_live(now) {
        Ok(Close::Expire)
    } else if may_end_without_force(worktree, target) {
        Ok(Close::Release)
    } else if binding.is_some_and(|binding| !binding.joined) {
        Ok(Close::OnlyUnbind)
    } else {
        Err(TaskViolation::CloseNeedsForce { lease: lease.clone().into(), has_joined: binding.is_some() })
    }
}

/// Anyone may take a task whose lease is over. To take a live one is to end its lease first.
pub fn check_reclaim(worktree: &WorktreeFacts, target: &Target, now: &Timestamp) -> Result<(), TaskViolation> {
    if !target.lease.is_live(now) || target.is_forced || may_end_without_force(worktree, target) {
        return Ok(());
    }
    Err(TaskViolation::ReclaimNeedsForce(target.lease.clone().into()))
}

fn may_end_without_force(worktree: &WorktreeFacts, target: &Target) -> bool {
    target.lease.is_held_in(&worktree.id) || target.holder_is_gone
}
