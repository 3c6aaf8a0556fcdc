//! Gathers the facts by which `saf-rules` tells whether the ledger was rewritten.

use std::collections::BTreeSet;

use saf_repo::{Id, Repo};
use saf_rules::continuity::{Chain, LedgerChange, Merge, TaskChange, was_rewritten};
use saf_rules::ids::TaskId;
use saf_rules::lease::read_chain;

use super::layout::{EVENTS, is_mark, task_directory, task_of};
use super::reviews::is_valid_review_file;
use super::tree::{LedgerTree, parse_task};
use crate::error::Result;

/// Whether the ledger commit `newer` follows from `older`, and has all its tasks, events, revocations and used keys.
pub(super) fn contains(repo: &Repo, newer: Id, older: Id) -> Result<bool> {
    Ok(newer == older || !was_rewritten(&compare(repo, older, newer)?))
}

fn compare(repo: &Repo, older: Id, newer: Id) -> Result<LedgerChange> {
    let descends = repo.history().is_ancestor(older, newer)? || repo.history().is_cut_short(newer)?;
    let mut facts = LedgerChange { descends, ..LedgerChange::default() };
    // Unrelated ledgers may differ in every file, and none of that would change the answer.
    if !descends {
        return Ok(facts);
    }
    let (before, after) = (LedgerTree::new(repo, Some(older)), LedgerTree::new(repo, Some(newer)));
    let mut tasks = BTreeSet::new();
    for change in before.changes_to(after)? {
        let path = change.path.to_string();
        if change.old.is_some() && is_mark(&path) {
            facts.has_lost_a_mark |= is_valid_review_file(before, &path)? && !is_valid_review_file(after, &path)?;
        }
        tasks.extend(task_of(&path).filter(|_| path.ends_with(EVENTS)));
    }
    for id in tasks {
        let mut task = TaskChange { older: chain(before, &id)?, newer: chain(after, &id)?, merges: Vec::new() };
        if !task.newer.keeps(&task.older) {
            task.merges = merges(repo, older, newer, &id)?;
        }
        facts.tasks.push(task);
    }
    Ok(facts)
}

/// The task `id` in each of saf's merges up to `newer` whose second parent has `older`.
fn merges(repo: &Repo, older: Id, newer: Id, id: &TaskId) -> Result<Vec<Merge>> {
    let chain_at = |commit| chain(LedgerTree::new(repo, commit), id);
    let mut merges = Vec::new();
    for commit in repo.history().new_commits(newer, &[older])?.iter().filter(|commit| commit.is_by_saf()) {
        if let [first, second] = commit.parents[..]
            && repo.history().is_ancestor(older, second)?
        {
            let common = chain_at(repo.history().merge_base(first, older)?)?;
            merges.push(Merge { chosen: chain_at(Some(first))?, common });
        }
    }
    Ok(merges)
}

fn chain(tree: LedgerTree, id: &TaskId) -> Result<Chain> {
    let mut files = tree.task_files(id)?;
    let task = parse_task(id.as_str(), &files).ok();
    let events = files.remove(EVENTS).unwrap_or_default();
    Ok(Chain {
        is_valid: task.is_some(),
        is_damaged: task.is_none() && !events.is_empty() && read_chain(&events).is_err(),
        is_live: tree.entry(&task_directory(id, false))?.is_some(),
        has_ended: task.is_some_and(|task| task.lease().terminal),
        events,
    })
}
