//! Names the agent and the worktree behind a lease.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::path::PathBuf;

use saf_rules::ids::{AgentName, TaskId};
use saf_rules::lease::{Holder, Label, Lease};
use saf_store::Local;

use crate::agent::AgentsTask;
use crate::context::Context;

/// The label for a lease that this process takes for `holder`, after `earlier`. It goes into the public ledger.
pub(crate) fn label_for(cx: &Context, holder: &Holder, earlier: Option<&Lease>) -> Label {
    let own = cx.local().task_worktree();
    if !own.worktree().is_ok_and(|state| state.id == holder.worktree_id.as_str()) {
        return Label::default();
    }
    // An agent's task stays in its name when a person amends it.
    let kept = earlier.filter(|lease| lease.worktree_id == holder.worktree_id).and_then(|lease| lease.label().agent);
    let agent = cx.agent().map(|agent| agent.name().clone()).or(kept);
    let top = worktrees(cx).into_iter().find(|(_, local)| local.is_same_worktree(&own)).map(|(top, _)| top);
    let name = top.and_then(|top| Some(top.file_name()?.to_string_lossy().into_owned()));
    Label { worktree: name.filter(|_| agent.is_some() || !own.is_main_worktree()), agent }
}

/// Adds to the ledger's labels what only this clone knows: the paths of its worktrees, and who works on a given task.
pub struct Labels<'c> {
    cx: &'c Context,
    /// Each worktree's id and top, and whether it is the main one.
    worktrees: OnceCell<Vec<(String, PathBuf, bool)>>,
    /// The most recently active first.
    agents: OnceCell<Vec<(TaskId, AgentName)>>,
}

impl<'c> Labels<'c> {
    pub fn new(cx: &'c Context) -> Self {
        Self { cx, worktrees: OnceCell::new(), agents: OnceCell::new() }
    }

    pub fn of(&self, lease: &Lease) -> Label {
        let public = lease.label();
        let Some((_, top, is_main)) = self.worktrees().iter().find(|(id, ..)| lease.is_held_in(id)) else {
            return public;
        };
        let working = || self.agents().iter().find(|(task, _)| *task == lease.task_id).map(|(_, agent)| agent.clone());
        let agent = public.agent.or_else(working);
        Label { worktree: (agent.is_some() || !is_main).then(|| top.display().to_string()), agent }
    }

    fn worktrees(&self) -> &[(String, PathBuf, bool)] {
        self.worktrees.get_or_init(|| {
            let with_id = |(top, local): (_, Local)| Some((local.worktree().ok()?.id, top, local.is_main_worktree()));
            worktrees(self.cx).into_iter().filter_map(with_id).collect()
        })
    }

    fn agents(&self) -> &[(TaskId, AgentName)] {
        self.agents.get_or_init(|| {
            let (local, mut agents) = (self.cx.local(), self.cx.local().agents().all());
            agents.sort_by_key(|record| Reverse(record.last_active));
            let names = agents.into_iter().map(|record| record.name);
            names.filter_map(|name| Some((AgentsTask::of(local, &name)?.binding.lease.task, name))).collect()
        })
    }
}

fn worktrees(cx: &Context) -> Vec<(PathBuf, Local)> {
    let repo = cx.repo();
    // The list lacks a main worktree whose Git directory is elsewhere.
    let own = repo.work_dir().map(|top| (top.to_owned(), repo.git_dir().to_owned()));
    let all = own.into_iter().chain(repo.worktrees().list().unwrap_or_default());
    all.map(|(top, git_dir)| (top, Local::at(repo.common_dir(), &git_dir))).collect()
}
