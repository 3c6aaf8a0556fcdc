//! Binds this worktree to a task, and unbinds it.

use saf_rules::judge::Binding;
use saf_rules::task::Task;
use saf_rules::trailer::Trailer;
use saf_store::ledger::Ledger;
use saf_store::{Noted, WorktreeState};

use crate::judge::Owners;
use crate::{Context, Result};

pub(crate) fn current_trailer(task: &Task) -> Trailer {
    Trailer { task: task.id().clone(), token: task.lease().fencing_token }
}

impl Context {
    /// This worktree's state, with what a killed claim or the holder's amend has left unrecorded.
    pub(crate) fn worktree_under(&self, ledger: &Ledger) -> Result<WorktreeState> {
        let mut state = self.local.worktree()?;
        let bound_to = state.binding.as_ref().map(|binding| binding.lease.task.clone());
        let open =
            ledger.open_tasks(|task| task.is_held_in(&state.id) || bound_to.as_ref().is_some_and(|id| task.is(id)))?;
        let unrecorded = open
            .iter()
            .find(|task| Some(task.id()) != bound_to.as_ref() && !state.past.contains(&current_trailer(task)));
        if let Some(task) = unrecorded {
            let since = task
                .grant_of(task.lease().fencing_token)
                .map_or_else(saf_store::now, |grant| grant.occurred_at.clone());
            state.unbind();
            state.binding = Some(Binding { lease: current_trailer(task), since, joined: false });
        } else if let Some(binding) = &mut state.binding
            && let Some(task) = open.iter().find(|task| *task.id() == binding.lease.task)
            && (task.is_latest_holders(binding.lease.token) || task.lease().worktree_id.as_str() == state.id)
        {
            binding.lease = current_trailer(task);
        }
        Ok(state)
    }

    pub(crate) fn bind(&self, state: &mut WorktreeState, task: &Task, joined: bool) -> Result<()> {
        let same_task = state.binding.as_ref().filter(|binding| binding.lease.task == *task.id());
        let since = match same_task {
            Some(binding) => binding.since.clone(),
            None => {
                self.note_work_so_far(state)?;
                state.unbind();
                let now = saf_store::now();
                // Dates have whole seconds, so by date alone a commit made just now would be the task's.
                self.note_commits_since(state, now.unix())?;
                now
            }
        };
        state.binding = Some(Binding { lease: current_trailer(task), since, joined });
        state.claiming = false;
        Ok(self.local.save_worktree(state)?)
    }

    pub(crate) fn unbind(&self, state: &mut WorktreeState) -> Result<()> {
        self.note_work_so_far(state)?;
        state.unbind();
        state.claiming = false;
        Ok(self.local.save_worktree(state)?)
    }

    /// A commit with no trailer stays the task's after the worktree lets go of the task.
    fn note_work_so_far(&self, state: &WorktreeState) -> Result<()> {
        state.binding.as_ref().map_or(Ok(()), |binding| self.note_commits_since(state, binding.since.unix()))
    }

    /// Notes whose the commits without a trailer are that this worktree has had since `time`.
    fn note_commits_since(&self, state: &WorktreeState, time: i64) -> Result<()> {
        let mut tips = self.repo.reflog("HEAD")?;
        tips.extend(self.repo.head()?);
        let owners = Owners::new(self, state);
        let mut notes = Vec::new();
        for commit in self.repo.walk(&tips, |commit| commit.commit_time.max(commit.author_time) >= time)? {
            if commit.author_time >= time && Trailer::find(&commit.message).is_none() && !owners.is_noted(commit.id)? {
                notes.push(Noted {
                    id: commit.id,
                    author_time: commit.author_time,
                    owner: owners.without_trailer(&commit)?,
                });
            }
        }
        Ok(self.local.note_owners(&notes)?)
    }
}
