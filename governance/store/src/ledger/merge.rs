//! Merges two ledgers that have diverged.

use saf_repo::{Id, parse_id};
use saf_rules::lease::{Action, Request, State, decide, overlaps};
use saf_rules::policy::Policy;
use saf_rules::spending::Counters;
use saf_rules::task::Task;

use super::layout::{BRANCHES, BUDGET};
use super::reviews::is_valid_review_file;
use super::state::{Branches, Ledger};
use super::tree::{LedgerTree, parse_record, parse_task};
use crate::error::Result;
use crate::system::now;

/// Adds the valid tasks and records of the ledger commit `other` to `ours`, and writes a merge commit.
/// Where a task's events have diverged, or two live leases overlap, `ours` wins.
pub(super) fn merge(ours: &mut Ledger, other: Id, policy: &Policy) -> Result<()> {
    let theirs = LedgerTree::new(ours.tree().repo(), Some(other));
    for task in copy_tasks(ours, theirs)? {
        supersede_if_overlapping(ours, task, policy)?;
    }
    copy_review_records(ours, theirs)?;
    ours.remark("MERGE two ledgers");
    ours.write(Some(other))
}

/// Returns the tasks that are new to `ours`, or have new events.
fn copy_tasks(ours: &mut Ledger, theirs: LedgerTree) -> Result<Vec<Task>> {
    // A repair goes back to a ledger from before the damage. Then the other one has the newer budgets and branches.
    let theirs_is_later = match (ours.commit(), theirs.commit()) {
        (Some(ours), Some(other)) => theirs.repo().history().is_ancestor(ours, other)?,
        _ => false,
    };
    let mut copied = Vec::new();
    for id in theirs.task_ids()? {
        let files = theirs.task_files(&id)?;
        let Ok(task) = parse_task(id.as_str(), &files) else { continue };
        let known = ours.task(&id)?;
        let extends =
            |known: &Task| task.events().len() > known.events().len() && task.events().starts_with(known.events());
        if known.as_deref().is_none_or(extends) {
            copied.push(task.clone());
            ours.put_task_files(task, files);
        } else if theirs_is_later
            && known.as_deref() == Some(&task)
            && ours.task_files(&id)? != files
            && parse_record::<Counters>(&id, BUDGET, files.get(BUDGET)).is_ok()
            && parse_record::<Branches>(&id, BRANCHES, files.get(BRANCHES)).is_ok()
        {
            ours.put_task_files(task, files);
        }
    }
    Ok(copied)
}

fn supersede_if_overlapping(ledger: &mut Ledger, mut task: Task, policy: &Policy) -> Result<()> {
    let (lease, now) = (task.lease(), now());
    if !lease.is_live(&now) {
        return Ok(());
    }
    let others = ledger.open_tasks(|other| other.overlaps(&lease.scope_prefixes))?;
    if overlaps(lease, others.iter().map(|other| other.lease()), policy, &now).is_empty() {
        return Ok(());
    }
    let action = Action::Release { holder: lease.holder(), token: lease.fencing_token, to: State::Superseded };
    let request = Request { task_id: task.id().clone(), action, authority_run_url: None };
    if let Ok(event) = decide(&request, Some(lease), [], |_| false, &now) {
        task.push(event);
        ledger.put(task)?;
    }
    Ok(())
}

fn copy_review_records(ours: &mut Ledger, theirs: LedgerTree) -> Result<()> {
    for change in ours.tree().changes_to(theirs)?.iter().filter(|change| change.old.is_none()) {
        let path = change.path.to_string();
        if let Some(blob) = change.new.as_ref().filter(|new| new.is_file()).and_then(|new| parse_id(&new.id))
            && is_valid_review_file(theirs, &path)?
        {
            ours.add_file(path, theirs.repo().objects().blob(blob)?);
        }
    }
    Ok(())
}
