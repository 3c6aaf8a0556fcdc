//! Whether a worktree, or a commit, still speaks for its task.

use serde::{Deserialize, Serialize};

use super::{Loss, Refusal};
use crate::path::RepoPath;
use crate::review::is_same_person;
use crate::task::Task;
use crate::time::Timestamp;
use crate::trailer::Trailer;

/// A worktree's tie to a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub lease: Trailer,
    pub since: Timestamp,
    /// Whether the worktree only helps the holder.
    pub joined: bool,
}

/// The lease that a worktree is bound to must be live, and still its own.
#[must_use]
pub fn check_worktree(binding: &Binding, worktree_id: &str, task: Option<&Task>, now: &Timestamp) -> Option<Refusal> {
    let lease = task.map(Task::lease);
    if let Some(lease) = lease.filter(|lease| !binding.joined && lease.worktree_id.as_str() != worktree_id) {
        return Some(Refusal::LeaseLost(Loss::Replaced { token: binding.lease.token, by: lease.clone() }));
    }
    let ended = lease.filter(|lease| !lease.is_live(now));
    check_fence(&binding.lease, task).or_else(|| ended.cloned().map(Refusal::LeaseExpired))
}

/// Whether a commit with no trailer, which changes `paths`, lies within a lease of its `committer`.
/// With `made_at`, the lease must have had them then.
#[must_use]
pub fn is_within_lease(task: &Task, committer: &str, paths: &[&RepoPath], made_at: Option<i64>) -> bool {
    let lease = task.lease();
    is_same_person(lease.actor.as_str(), committer)
        && !paths.is_empty()
        && paths.iter().all(|path| lease.covers(path) && made_at.is_none_or(|time| task.held_at(path, time)))
}

/// The newest commit of a task must carry a token of its latest holder, and the task must not be aborted.
#[must_use]
pub fn check_fence(newest: &Trailer, task: Option<&Task>) -> Option<Refusal> {
    let loss = match task {
        None => Loss::NotInLedger(newest.task.clone()),
        Some(task) if !task.is_latest_holders(newest.token) => {
            Loss::Replaced { token: newest.token, by: task.lease().clone() }
        }
        Some(task) if task.was_aborted() => Loss::Aborted(task.lease().clone()),
        Some(_) => return None,
    };
    Some(Refusal::LeaseLost(loss))
}
