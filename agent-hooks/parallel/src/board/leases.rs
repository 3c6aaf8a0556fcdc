//! The tasks of the clone's worktrees, and the leases that are held elsewhere.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use saf_engine::{Context, Result};
use saf_rules::check::WorktreeFacts;
use saf_rules::ids::TaskId;
use saf_rules::lease::LeaseStatus;
use saf_rules::refs::is_branch;
use saf_rules::scope::{Scope, any_overlap};
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_store::Local;
use saf_store::ledger::Ledger;

use super::worktree::BoardWorktree;

pub struct Leases<'a> {
    local: &'a Local,
    ledger: &'a Ledger<'a>,
    live: Vec<Rc<Task>>,
    /// The name of each worktree of this clone, by its id.
    names: HashMap<String, String>,
    now: Timestamp,
}

/// The task that a worktree works on.
pub struct BoundTask {
    pub id: TaskId,
    /// What its lease holds now.
    pub scopes: Vec<Scope>,
    pub is_lost: bool,
    pub stop_reason: Option<String>,
}

impl<'a> Leases<'a> {
    pub fn new(cx: &'a Context, ledger: &'a Ledger<'a>, worktrees: &[BoardWorktree], now: &Timestamp) -> Result<Self> {
        let names = worktrees.iter().filter_map(|it| Some((it.local.worktree().ok()?.id, it.name()))).collect();
        Ok(Self { local: cx.local(), ledger, live: ledger.live_tasks(now, |_| true)?, names, now: now.clone() })
    }

    /// `None` if the worktree has no task, or one that has succeeded.
    pub fn bound_in(&self, local: &Local) -> Result<Option<BoundTask>> {
        let state = local.worktree()?;
        // A claim that was killed has a lease and no binding.
        let held = self.live.iter().find(|task| task.lease().is_held_in(&state.id));
        let id = held.map(|task| task.id()).or(state.binding.as_ref().map(|binding| &binding.lease.task));
        let Some(id) = id.cloned() else { return Ok(None) };
        let task = self.ledger.task(&id)?;
        let facts = WorktreeFacts { id: state.id, binding: state.binding, task };
        let status = if held.is_some() { Some(LeaseStatus::Live) } else { LeaseStatus::of(&facts, &self.now) };
        if status == Some(LeaseStatus::Succeeded) {
            return Ok(None);
        }
        let scopes = if status == Some(LeaseStatus::Live) { self.scopes_of(&id) } else { Vec::new() };
        let (is_lost, stop_reason) = (status == Some(LeaseStatus::Lost), self.stop_reason(&id)?);
        Ok(Some(BoundTask { id, scopes, is_lost, stop_reason }))
    }

    /// None unless its lease is live.
    pub fn scopes_of(&self, id: &TaskId) -> Vec<Scope> {
        self.live.iter().filter(|task| task.id() == id).flat_map(|task| task.lease().scope_prefixes.clone()).collect()
    }

    pub fn stop_reason(&self, id: &TaskId) -> Result<Option<String>> {
        let read = || self.local.peek_guard().meter(id);
        // The guard overwrites the file in place, so one reading may catch it halfway.
        let mut counters = read().or_else(|_| read())?.counters;
        counters.join(&self.ledger.counters(id)?);
        Ok(counters.stopped)
    }

    /// The live tasks that no worktree of this clone holds.
    pub fn elsewhere(&self) -> impl Iterator<Item = &Task> {
        self.live.iter().map(Rc::as_ref).filter(|task| !self.names.contains_key(task.lease().worktree_id.as_str()))
    }

    /// Who holds any of `scopes` under another task than `own`: a worktree of this clone, or else a worker.
    pub fn holders_of(&self, scopes: &[Scope], own: Option<&TaskId>) -> Vec<String> {
        let others = self.live.iter().map(|task| task.lease()).filter(|lease| Some(&lease.task_id) != own);
        let holders = others.filter(|lease| any_overlap(&lease.scope_prefixes, scopes));
        let names = holders.map(|it| self.names.get(it.worktree_id.as_str()).cloned().unwrap_or(it.actor.to_string()));
        BTreeSet::from_iter(names).into_iter().collect()
    }

    /// The full name of a branch that the task has pushed, or else of the one that it was claimed on.
    pub fn branch_of(&self, task: &Task) -> Option<String> {
        let pushed = self.ledger.branches(task.id()).unwrap_or_default().into_keys();
        pushed.chain([task.contract.base_ref.to_string()]).find(|name| is_branch(name))
    }
}
