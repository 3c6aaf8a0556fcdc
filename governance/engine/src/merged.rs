//! Whether a task's branches have been merged into a protected ref, by squash or rebase too.

use std::collections::HashSet;

use saf_repo::{Id, parse_id};
use saf_report::Unblock;
use saf_rules::change::Change;
use saf_rules::ids::TaskId;
use saf_rules::policy::Policy;
use saf_rules::refs::is_work_branch;
use saf_rules::task::Task;
use saf_rules::trailer::Trailer;
use saf_store::ledger::{Ledger, PushedBranch};

use crate::context::Context;
use crate::error::Result;
use crate::fetched::tracking_branches;
use crate::protected::{Protected, strictest};

pub(crate) const HIDDEN: &str = "sha256:";

/// What the ledger calls a branch in a fork, whose name its readers may not be meant to see.
pub(crate) fn hidden_name(name: &str) -> String {
    format!("{HIDDEN}{}", saf_canon::sha256_hex(name.as_bytes()))
}

/// How a lease that is in the way could be ended without force, going by what has been fetched.
pub(crate) fn way_to_unblock(
    cx: &Context,
    ledger: &Ledger,
    id: &TaskId,
    protected: Option<&Protected>,
) -> Option<Unblock> {
    let task = ledger.task(id).ok()??;
    if cx.local().worktree_is_gone(cx.repo(), task.lease().worktree_id.as_str()).ok()? {
        return Some(Unblock::Close);
    }
    let policy = strictest(cx, protected, &[]).ok()?;
    let fetched: Vec<_> = tracking_branches(cx).ok()?.into_iter().map(|(_, name, tip)| (name, tip)).collect();
    is_merged(cx, ledger, &task, &fetched, &[protected?.tip], &policy).ok()?.then_some(Unblock::Sweep)
}

/// What the branch at `tip` would bring to the protected branch at `target`.
pub(crate) fn describe_branch(cx: &Context, tip: Id, target: Id, policy: &Policy) -> Result<PushedBranch> {
    let base = cx.repo().objects().tree_of(cx.repo().history().merge_base(target, tip)?)?;
    let changes = cx.repo().diff_trees(base, cx.repo().objects().commit(tip)?.tree)?;
    let own = changes.iter().filter(|change| !policy.settings.is_shared(&change.path));
    Ok(PushedBranch { head: tip.to_string(), outcomes: own.map(Change::outcome).collect() })
}

/// Whether the task has a branch, and each has reached one of `targets`. Its branches are those
/// that its pushes recorded, and those of `remote_branches` whose tip names it; a later one wins.
/// A tip that a target has says nothing by itself: whoever starts a branch there has the same.
pub(crate) fn is_merged(
    cx: &Context,
    ledger: &Ledger,
    task: &Task,
    remote_branches: &[(String, Id)],
    targets: &[Id],
    policy: &Policy,
) -> Result<bool> {
    let Some(first_target) = targets.first() else { return Ok(false) };
    let mut branches = ledger.branches(task.id())?;
    for (name, tip) in remote_branches.iter().filter(|(name, _)| is_work_branch(name, policy)) {
        let names_task =
            Trailer::find(&cx.repo().objects().commit(*tip)?.message).is_some_and(|lease| lease.task == *task.id());
        if !names_task {
            continue;
        }
        let key = if branches.contains_key(name) { name.clone() } else { hidden_name(name) };
        let counts = match branches.get(&key) {
            Some(recorded) => supersedes(cx, *tip, recorded),
            None => !cx.repo().history().new_commits(*tip, targets)?.is_empty(),
        };
        if counts {
            branches.insert(key, describe_branch(cx, *tip, *first_target, policy)?);
        }
    }
    for branch in branches.values() {
        let mut reached = false;
        for target in targets {
            reached = reached || has_reached(cx, branch, task, *target)?;
        }
        if !reached {
            return Ok(false);
        }
    }
    Ok(!branches.is_empty())
}

/// Whether `tip` is later than what a push recorded. A head that is not here is later than all that is.
fn supersedes(cx: &Context, tip: Id, recorded: &PushedBranch) -> bool {
    let head = parse_id(&recorded.head).filter(|head| cx.repo().history().is_complete(*head).unwrap_or(false));
    head.is_some_and(|head| !cx.repo().history().is_ancestor(tip, head).unwrap_or(true))
}

fn has_reached(cx: &Context, branch: &PushedBranch, task: &Task, target: Id) -> Result<bool> {
    let repo = cx.repo();
    if let Some(head) = parse_id(&branch.head)
        && repo.history().is_complete(head)?
        && (repo.history().is_ancestor(head, target)?
            || (!branch.outcomes.is_empty()
                && repo.history().base_tree(&[target, head])? == repo.objects().commit(target)?.tree))
    {
        return Ok(true);
    }
    // The branch may be gone, or its files changed again since: look for its outcomes in what has landed.
    let (created, base) = (task.contract.created_at.unix(), parse_id(task.contract.base_sha.as_str()));
    let mut missing: HashSet<_> = branch.outcomes.iter().cloned().collect();
    for landed in repo.history().walk(&[target], |commit| commit.commit_time >= created && Some(commit.id) != base)? {
        for change in repo.diff_trees(repo.objects().tree_of(landed.parents.first().copied())?, landed.tree)? {
            missing.remove(&change.outcome());
        }
    }
    Ok(missing.is_empty() && !branch.outcomes.is_empty())
}
