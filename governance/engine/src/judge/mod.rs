//! Gathers what the rules need to judge a change, wherever it is met: staged, reaching a branch, or pushed.

mod checkout;
mod commits;
mod content;
mod history;
mod owners;
mod staged;
mod undo;
mod usage;
mod wording;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use saf_repo::{Commit, Id};
use saf_rules::budget::Usage;
use saf_rules::change::Change;
use saf_rules::judge::{Refusal, Work, check_worktree};
use saf_rules::policy::Policy;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_rules::trailer::Trailer;
use saf_store::WorktreeState;
use saf_store::ledger::Ledger;

pub(crate) use self::checkout::{CheckoutState, will_return_to};
pub(crate) use self::commits::{Site, Verdict};
pub(crate) use self::content::patch_of;
pub(crate) use self::owners::Owners;
pub(crate) use self::undo::Tip;
pub(crate) use self::wording::problems;
use crate::policy::Protected;
use crate::{Context, Result};

/// Where the judge stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vantage {
    /// In the worker's clone, which remembers whose commits are.
    Clone,
    Server,
    /// Before a change that waits for review.
    Review,
}

pub(crate) struct Judge<'c> {
    pub cx: &'c Context,
    pub ledger: Ledger<'c>,
    pub protected: Option<Protected>,
    pub worktree: WorktreeState,
    pub vantage: Vantage,
    pub now: Timestamp,
    pub owners: Owners<'c>,
    usages: RefCell<HashMap<Id, Rc<Usage>>>,
}

/// A refusal, and the commit that earned it if there is one yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Finding {
    pub commit: Option<Id>,
    pub refusal: Refusal,
}

impl Finding {
    pub fn all(commit: Option<Id>, refusals: impl IntoIterator<Item = Refusal>) -> impl Iterator<Item = Self> {
        refusals.into_iter().map(move |refusal| Self { commit, refusal })
    }
}

impl<'c> Judge<'c> {
    pub fn new(cx: &'c Context, ledger: Ledger<'c>, protected: Option<Protected>) -> Result<Self> {
        let worktree = cx.worktree_under(&ledger)?;
        Ok(Self { owners: Owners::new(cx, &worktree), worktree, ..Self::at(Vantage::Clone, cx, ledger, protected) })
    }

    /// A judge that speaks for no worktree.
    pub fn at(vantage: Vantage, cx: &'c Context, ledger: Ledger<'c>, protected: Option<Protected>) -> Self {
        let worktree = WorktreeState::unbound(String::new());
        let owners = Owners::new(cx, &worktree);
        Self { cx, ledger, protected, worktree, vantage, now: saf_store::now(), owners, usages: RefCell::default() }
    }

    /// A judge that goes by what this clone has fetched.
    pub fn offline(cx: &'c Context) -> Result<Self> {
        let protected = cx.protected()?;
        let policy = cx.strictest(protected.as_ref(), &[cx.repo.head()?])?;
        Self::new(cx, cx.authority(&policy).cached()?, protected)
    }

    /// The policy for a commit with these parents.
    pub fn policy_after(&self, parents: &[Id]) -> Result<Rc<Policy>> {
        self.cx.strictest(self.protected.as_ref(), &[parents.first().copied()])
    }

    pub fn changes_of(&self, commit: &Commit) -> Result<Rc<[Change]>> {
        let changes = self.owners.changes_of(commit)?;
        if commit.parents.len() < 2 {
            return Ok(changes);
        }
        let differences = |tree| self.cx.repo.diff_trees(tree, commit.tree);
        Ok(self.less_yielded(&commit.parents, changes.to_vec(), differences)?.into())
    }

    /// A merge's `changes`, less the paths that both sides changed and it takes as the protected branch has them.
    fn less_yielded(
        &self,
        parents: &[Id],
        mut changes: Vec<Change>,
        differences_from: impl Fn(Id) -> saf_repo::Result<Vec<Change>>,
    ) -> Result<Vec<Change>> {
        let repo = &self.cx.repo;
        if let ([ours, theirs], Some(protected), false) = (parents, &self.protected, changes.is_empty())
            && repo.reaches(protected.tip, *theirs)?
            // What is given up must be the branch's own. Giving up work that has landed would undo it there.
            && repo.new_commits(&[*ours], &[*theirs])?.len() == repo.new_commits(&[*ours], &[protected.tip])?.len()
        {
            let paths = |changes: Vec<Change>| HashSet::<_>::from_iter(changes.into_iter().map(|change| change.path));
            let merged_in = paths(repo.diff_trees(repo.commit(*ours)?.tree, repo.base_tree(parents)?)?);
            let not_theirs = paths(differences_from(repo.commit(*theirs)?.tree)?);
            changes.retain(|change| not_theirs.contains(&change.path) || !merged_in.contains(&change.path));
        }
        Ok(changes)
    }

    /// How risky `commit` is, as work under `task`.
    pub fn assess(&self, commit: &Commit, task: Option<&Task>, policy: &Policy) -> Result<Work> {
        Ok(Work::assess(&self.changes_of(commit)?, task.map(|task| &task.contract), policy))
    }

    /// The task that `lease` is on, if the ledger has it.
    pub fn task_under(&self, lease: Option<&Trailer>) -> Result<Option<Rc<Task>>> {
        Ok(lease.map(|lease| self.ledger.task(&lease.task)).transpose()?.flatten())
    }

    pub fn bound_task(&self) -> Result<Option<Rc<Task>>> {
        self.task_under(self.worktree.binding.as_ref().map(|binding| &binding.lease))
    }

    pub fn check_worktree(&self) -> Result<Option<Finding>> {
        let Some(binding) = &self.worktree.binding else { return Ok(None) };
        let refusal = check_worktree(binding, &self.worktree.id, self.bound_task()?.as_deref(), &self.now);
        Ok(Finding::all(None, refusal).next())
    }
}
