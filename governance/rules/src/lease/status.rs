//! What has become of the lease that a worktree is bound to.

use super::State;
use crate::check::{WorktreeFacts, check_worktree};
use crate::time::Timestamp;
use crate::violation::{Loss, ViolationKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaseStatus {
    Live,
    /// Its time is over, and nobody has ended the task or taken it over.
    RanOut,
    /// The task was closed while the worktree was still bound to it, which is what follows a merge.
    Succeeded,
    /// Someone has taken the task over, or has aborted it.
    Lost,
}

impl LeaseStatus {
    /// `None` if the worktree has no task.
    pub fn of(worktree: &WorktreeFacts, now: &Timestamp) -> Option<Self> {
        let binding = worktree.binding.as_ref()?;
        Some(match check_worktree(binding, &worktree.id, worktree.task.as_deref(), now) {
            None => Self::Live,
            Some(ViolationKind::LeaseExpired(lease)) => match lease.next_state {
                State::Merged | State::Closed => Self::Succeeded,
                State::Failed => Self::Lost,
                _ => Self::RanOut,
            },
            // It was claimed offline, and has run out before the remote heard of it.
            Some(ViolationKind::LeaseLost(Loss::NotInLedger(_))) if binding.deferred.is_some() => Self::RanOut,
            Some(_) => Self::Lost,
        })
    }
}
