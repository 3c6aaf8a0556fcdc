//! Gathers the facts by which `saf_rules::sweep` tells whether a task's branches have been merged.

use std::collections::HashSet;
use std::rc::Rc;

use saf_repo::{Id, parse_id};
use saf_report::Unblock;
use saf_rules::change::Change;
use saf_rules::ids::TaskId;
use saf_rules::policy::Policy;
use saf_rules::refs::is_work_branch;
use saf_rules::sweep::{self, BranchFacts, Comparison};
use saf_rules::task::Task;
use saf_rules::trailer::Trailer;
use saf_store::ledger::{Branches, Ledger, PushedBranch, RemoteRefs};

use crate::context::Context;
use crate::error::Result;
use crate::fetched::tracking_branches;
use crate::protected::{Protected, strictest};

pub(crate) const HIDDEN: &str = "sha256:";

/// The ledger's name for a branch in a fork. It is a hash, because the fork may be private.
pub(crate) fn hidden_name(name: &str) -> String {
    format!("{HIDDEN}{}", saf_canon::sha256_hex(name.as_bytes()))
}

/// The live tasks whose branches have all been merged on the ledger's remote. It fetches the branches that it lacks.
pub(crate) fn merged_tasks(cx: &Context, ledger: &Ledger) -> Result<Vec<Rc<Task>>> {
    let Some(remote_refs) = ledger.remote_refs() else { return Ok(Vec::new()) };
    let (repo, RemoteRefs { remote, listing }) = (cx.repo(), &*remote_refs);
    let here = repo.history().complete(listing.refs.values().copied())?;
    let absent = listing.refs.iter().filter(|(_, tip)| !here.contains(*tip));
    repo.remote(remote)?.fetch_branches(&Vec::from_iter(absent.map(|(name, _)| name.as_str())))?;

    let policy = strictest(cx, Protected::on_remote(cx, remote, listing)?.as_ref(), &[])?;
    let protected = listing.refs.iter().filter(|(name, _)| policy.protects(name));
    let targets = repo.objects().peel_all(protected.map(|(_, tip)| *tip))?;
    // A tracking ref may be all that is left of a branch that was deleted at its merge.
    let mut branches = fetched_branches(cx)?;
    branches.extend(listing.refs.clone().into_iter().filter(|(_, tip)| repo.objects().contains(*tip)));
    let (search, mut merged) = (MergeSearch { cx, ledger, branches, targets, policy }, Vec::new());
    for task in ledger.live_tasks(&saf_store::now(), |_| true)? {
        if search.is_merged(&task)? {
            merged.push(task);
        }
    }
    Ok(merged)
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
    let (policy, branches) = (strictest(cx, protected, &[]).ok()?, fetched_branches(cx).ok()?);
    let search = MergeSearch { cx, ledger, branches, targets: vec![protected?.tip], policy };
    search.is_merged(&task).ok()?.then_some(Unblock::Sweep)
}

fn fetched_branches(cx: &Context) -> Result<Vec<(String, Id)>> {
    Ok(tracking_branches(cx)?.into_iter().map(|(_, name, tip)| (name, tip)).collect())
}

/// What the branch at `tip` would bring to the protected branch at `target`.
pub(crate) fn describe_branch(cx: &Context, tip: Id, target: Id, policy: &Policy) -> Result<PushedBranch> {
    let base = cx.repo().objects().tree_of(cx.repo().history().merge_base(target, tip)?)?;
    let changes = cx.repo().diff_trees(base, cx.repo().objects().commit(tip)?.tree)?;
    let own = changes.iter().filter(|change| !policy.settings.is_shared(&change.path));
    Ok(PushedBranch { head: tip.to_string(), outcomes: own.map(Change::outcome).collect() })
}

/// Looks for tasks' work in the protected refs.
struct MergeSearch<'a> {
    cx: &'a Context,
    ledger: &'a Ledger<'a>,
    /// The remote's branches, by their full names.
    branches: Vec<(String, Id)>,
    /// The tips of the protected refs.
    targets: Vec<Id>,
    policy: Rc<Policy>,
}

impl MergeSearch<'_> {
    fn is_merged(&self, task: &Task) -> Result<bool> {
        let mut facts = Vec::new();
        // A comparison may run a merge or read much history, so both loops stop once more cannot change the answer.
        for branch in self.branches_of(task)?.into_values() {
            let mut compared = BranchFacts { outcomes: branch.outcomes.clone(), targets: Vec::new() };
            for target in &self.targets {
                compared.targets.push(compare(self.cx, &branch, task, *target)?);
                if compared.is_merged() {
                    break;
                }
            }
            let is_unmerged = !compared.is_merged();
            facts.push(compared);
            if is_unmerged {
                break;
            }
        }
        Ok(sweep::is_merged(&facts))
    }

    /// The branches that the task's pushes recorded, and those of the remote's whose tip has its trailer.
    fn branches_of(&self, task: &Task) -> Result<Branches> {
        let Self { cx, ledger, targets, policy, .. } = self;
        let Some(first_target) = targets.first() else { return Ok(Branches::new()) };
        let mut branches = ledger.branches(task.id())?;
        for (name, tip) in self.branches.iter().filter(|(name, _)| is_work_branch(name, policy)) {
            if Trailer::find(&cx.repo().objects().commit(*tip)?.message).is_none_or(|lease| lease.task != *task.id()) {
                continue;
            }
            let key = if branches.contains_key(name) { name.clone() } else { hidden_name(name) };
            let counts = match branches.get(&key) {
                Some(recorded) => is_newer(cx, *tip, recorded),
                // If a protected ref has the tip already, this may be anyone's new branch that starts there.
                None => !cx.repo().history().new_commits(*tip, targets)?.is_empty(),
            };
            if counts {
                branches.insert(key, describe_branch(cx, *tip, *first_target, policy)?);
            }
        }
        Ok(branches)
    }
}

/// Whether `tip` is newer than the head that a push recorded. If this clone lacks that head, the head is newer.
fn is_newer(cx: &Context, tip: Id, recorded: &PushedBranch) -> bool {
    let head = parse_id(&recorded.head).filter(|head| cx.repo().history().is_complete(*head).unwrap_or(false));
    head.is_some_and(|head| !cx.repo().history().is_ancestor(tip, head).unwrap_or(true))
}

fn compare(cx: &Context, branch: &PushedBranch, task: &Task, target: Id) -> Result<Comparison> {
    let (repo, history) = (cx.repo(), cx.repo().history());
    if let Some(head) = parse_id(&branch.head)
        && history.is_complete(head)?
    {
        if history.is_ancestor(head, target)? {
            return Ok(Comparison::HasHead);
        }
        if !branch.outcomes.is_empty() && history.base_tree(&[target, head])? == repo.objects().commit(target)?.tree {
            return Ok(Comparison::MergeChangesNothing);
        }
    }
    let (created, base) = (task.contract.created_at.unix(), parse_id(task.contract.base_sha.as_str()));
    let mut landed = HashSet::new();
    for commit in history.walk(&[target], |commit| commit.commit_time >= created && Some(commit.id) != base)? {
        let changes = repo.diff_trees(repo.objects().tree_of(commit.first_parent())?, commit.tree)?;
        landed.extend(changes.iter().map(Change::outcome));
    }
    Ok(Comparison::Landed(landed))
}
