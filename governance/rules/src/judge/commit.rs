//! One commit against its task and everyone else's leases.

use super::Refusal;
use crate::budget::Usage;
use crate::change::Change;
use crate::path::RepoPath;
use crate::policy::Policy;
use crate::task::Task;

/// The task that a commit belongs to, and the token that it was made under.
#[derive(Clone, Copy, Debug)]
pub struct Owner<'a> {
    pub task: &'a Task,
    pub token: u64,
}

pub struct CommitFacts<'a> {
    pub changes: &'a [Change],
    pub is_merge: bool,
    pub policy: &'a Policy,
    pub owner: Option<Owner<'a>>,
    /// The live tasks of other workers.
    pub others: &'a [&'a Task],
    /// For a commit that a rebase replays, or that waits for review, when it was written. Later leases do not count.
    pub replayed_from: Option<i64>,
}

/// Returns every reason that the commit's paths are not its to change.
#[must_use]
pub fn check_commit(facts: &CommitFacts) -> Vec<Refusal> {
    let CommitFacts { changes, policy, owner, .. } = facts;
    let mut refusals = Vec::new();
    for change in *changes {
        let path = &change.path;
        let holder = facts.others.iter().find(|other| stands_in_the_way(other, path, facts.replayed_from));
        let refusal = match (holder, owner) {
            (Some(holder), _) => Some(Refusal::ScopeHeld { path: path.clone(), by: holder.lease().clone() }),
            (None, Some(Owner { task, token })) if !task.covers(path, *token) => {
                Some(Refusal::OutOfScope { path: path.clone(), task: task.lease().clone() })
            }
            _ => None,
        };
        refusals.extend(refusal.filter(|_| !policy.settings.is_shared(path)));

        if let Some(Owner { task, .. }) = owner {
            let (found, allowed) = (policy.sensitive.classify_change(change), task.contract.effective_risk);
            if found.risk() > allowed {
                refusals.push(Refusal::RiskExceeds { path: path.clone(), found, task: task.lease().clone(), allowed });
            }
        }
    }
    let only_merges = facts.is_merge && changes.is_empty();
    if owner.is_none() && policy.settings.require_task && !only_merges {
        refusals.push(Refusal::TaskRequired { paths: changes.iter().map(|change| change.path.clone()).collect() });
    }
    refusals
}

fn stands_in_the_way(other: &Task, path: &RepoPath, replayed_from: Option<i64>) -> bool {
    let lease = other.lease();
    // A date beyond the lease's end is no way past it.
    let was_held = |written: i64| other.held_at(path, written.min(lease.expires_at.unix()).saturating_sub(1));
    lease.covers(path) && replayed_from.is_none_or(was_held)
}

/// Checks `total`, the usage of all the task's commits, of which `last` is the newest one's.
#[must_use]
pub fn check_budget(task: &Task, total: &Usage, last: &Usage) -> Vec<Refusal> {
    let totals = total.totals().into_iter().zip(last.totals());
    totals
        .filter_map(|((dimension, used), (_, by_last))| {
            let limit = task.contract.limit(dimension).filter(|limit| used > *limit && by_last > 0)?;
            Some(Refusal::BudgetExceeded { task: task.lease().clone(), dimension, used, limit, alone: by_last > limit })
        })
        .collect()
}
