//! Adds up what a task's commits have changed.

use std::collections::HashSet;
use std::rc::Rc;

use saf_repo::{Commit, Id, parse_id};
use saf_rules::budget::Usage;
use saf_rules::ids::TaskId;
use saf_rules::judge::{Refusal, check_budget, is_wip};
use saf_rules::task::Task;
use saf_rules::trailer::Trailer;
use serde::{Deserialize, Serialize};

use super::content::measure;
use super::{Finding, Judge};
use crate::Result;

const TALLY: &str = "tally.json";

/// The totals at the last commit, which keep the cost of the next from growing with the task.
#[derive(Serialize, Deserialize)]
struct Tally {
    task: TaskId,
    branch: Option<String>,
    /// The commit and its parent, each with the usage of its history.
    tips: Vec<(String, Usage)>,
    elsewhere: Usage,
}

/// One more commit of a task.
pub(super) struct Spending<'a> {
    pub task: &'a Task,
    pub parents: &'a [Id],
    pub usage: &'a Usage,
    /// The branch that it goes to, whose present commits it may replace.
    pub branch: Option<&'a str>,
    /// Commits that are the task's though they do not say so, and are not yet noted.
    pub unnamed: &'a HashSet<Id>,
}

impl Judge<'_> {
    pub fn usage_of(&self, commit: &Commit) -> Result<Rc<Usage>> {
        if let Some(known) = self.usages.borrow().get(&commit.id) {
            return Ok(known.clone());
        }
        let usage = Rc::new(measure(&self.cx.repo, &self.changes_of(commit)?, &*self.policy_after(&commit.parents)?)?);
        self.usages.borrow_mut().insert(commit.id, usage.clone());
        Ok(usage)
    }

    /// What the task has used, behind `tips` and on this clone's other branches.
    pub fn usage_so_far(&self, task: &Task, tips: &[Id]) -> Result<Usage> {
        let mut total = self.usage_behind(task, tips, &HashSet::new())?;
        total.add_branch(&self.usage_elsewhere(task, None)?);
        Ok(total)
    }

    /// Finds the first of a task's `commits`, which come parents first, that goes over a budget.
    /// `branch` is the local branch that they are reaching, if they are.
    pub(super) fn first_over_budget(
        &self,
        task: &Task,
        commits: &[&Commit],
        branch: Option<&str>,
    ) -> Result<Vec<Finding>> {
        let unnamed =
            &commits.iter().filter(|commit| Trailer::find(&commit.message).is_none()).map(|commit| commit.id).collect();
        let mut findings = Vec::new();
        // From the newest back: totals only grow, so one that adds to both and passes clears all before it.
        for commit in commits.iter().rev() {
            let usage = &*self.usage_of(commit)?;
            let spending = Spending { task, parents: &commit.parents, usage, branch, unnamed };
            let refusals = match (branch, commits) {
                (Some(_), [_]) => self.check_spending(&spending, Some(commit.id))?,
                _ => over_budget(&spending, &self.count(&spending)?),
            };
            if !refusals.is_empty() {
                findings = Finding::all(Some(commit.id), refusals).collect();
            } else if usage.totals().iter().all(|(_, used)| *used > 0) {
                break;
            }
        }
        Ok(findings)
    }

    /// Checks one more commit, from the last tally where that lets it pass. With `made`, the tally moves on to it.
    pub(super) fn check_spending(&self, spending: &Spending, made: Option<Id>) -> Result<Vec<Refusal>> {
        let recalled = self.recall(spending).filter(|counts| over_budget(spending, counts).is_empty());
        let counts = recalled.map_or_else(|| self.count(spending), Ok)?;
        let refusals = over_budget(spending, &counts);
        if let (Some(made), true) = (made, refusals.is_empty()) {
            let (before, elsewhere) = counts;
            let mut after = before.clone();
            after.add(spending.usage);
            let parent = if let [parent] = spending.parents { Some((parent.to_string(), before)) } else { None };
            let tips = parent.into_iter().chain([(made.to_string(), after)]).collect();
            let tally =
                Tally { task: spending.task.id().clone(), branch: spending.branch.map(Into::into), tips, elsewhere };
            self.cx.local.set_note(TALLY, Some(&tally))?;
        }
        Ok(refusals)
    }

    fn recall(&self, spending: &Spending) -> Option<(Usage, Usage)> {
        let [parent] = spending.parents else { return None };
        let tally: Tally = self.cx.local.note(TALLY)?;
        let (_, before) = tally.tips.into_iter().find(|(tip, _)| parse_id(tip) == Some(*parent))?;
        (tally.task == *spending.task.id() && tally.branch.as_deref() == spending.branch)
            .then_some((before, tally.elsewhere))
    }

    /// The usage of the commit's own history, and of the other branches.
    fn count(&self, spending: &Spending) -> Result<(Usage, Usage)> {
        let Spending { task, parents, branch, unnamed, .. } = *spending;
        Ok((self.usage_behind(task, parents, unnamed)?, self.usage_elsewhere(task, branch)?))
    }

    fn usage_elsewhere(&self, task: &Task, except: Option<&str>) -> Result<Usage> {
        let mut total = Usage::default();
        let local = self.cx.repo.refs("refs/heads/")?;
        let remote = self.cx.tracking_branches()?.into_iter().filter(|(_, name, _)| !is_wip(name));
        // A local branch speaks for its remote copy, which may hold what an amend has replaced.
        let only_remote = remote.filter(|(_, name, _)| local.binary_search_by(|(known, _)| known.cmp(name)).is_err());
        let only_remote: Vec<_> = only_remote.map(|(_, name, tip)| (name, tip)).collect();
        for (_, tip) in local.iter().chain(&only_remote).filter(|(name, _)| Some(name.as_str()) != except) {
            total.add_branch(&self.usage_behind(task, &[*tip], &HashSet::new())?);
        }
        Ok(total)
    }

    fn usage_behind(&self, task: &Task, tips: &[Id], unnamed: &HashSet<Id>) -> Result<Usage> {
        let names_task = |commit: &Commit| Trailer::find(&commit.message).map(|trailer| trailer.task == *task.id());
        let base = parse_id(task.contract.base_sha.as_str());
        let created = task.contract.created_at.unix();
        let since_claim = |commit: &Commit| {
            Some(commit.id) != base
                && (commit.commit_time >= created || names_task(commit) == Some(true) || unnamed.contains(&commit.id))
        };
        let (mut total, mut outcomes) = (Usage::default(), HashSet::new());
        for commit in self.cx.repo.walk(tips, since_claim)? {
            let is_the_tasks = match names_task(&commit) {
                Some(named) => named,
                None if unnamed.contains(&commit.id) => true,
                None => self.owners.noted_owner(commit.id)?.is_some_and(|owner| owner.task == *task.id()),
            };
            if !is_the_tasks {
                continue;
            }
            // A squash of earlier commits that is merged back in brings nothing that they did not.
            let changes = self.changes_of(&commit)?;
            if changes.iter().filter(|change| outcomes.insert(change.outcome())).count() > 0 {
                total.add(&*self.usage_of(&commit)?);
            }
        }
        Ok(total)
    }
}

fn over_budget(spending: &Spending, (before, elsewhere): &(Usage, Usage)) -> Vec<Refusal> {
    let mut total = before.clone();
    total.add(spending.usage);
    total.add_branch(elsewhere);
    check_budget(spending.task, &total, spending.usage)
}
