//! The rest of a lease's life: `renew`, `state`, `close`, `join`, `leave` and `sweep`.

use std::rc::Rc;

use saf_report::task_held;
use saf_rules::code::Code;
use saf_rules::ids::TaskId;
use saf_rules::lease::State;
use saf_rules::task::Task;
use saf_rules::violation::ViolationKind;
use saf_store::WorktreeState;
use saf_store::ledger::{Ledger, RemoteRefs};
use serde_json::json;

use super::{Expiry, TaskManager, find, no_task_here};
use crate::CommandResult;

impl<'c> TaskManager<'c> {
    pub fn renew(&self, expiry: &Expiry) -> CommandResult<Rc<Task>> {
        let (task, _) = self.update("renew", |ledger, worktree| {
            let task = self.held(ledger, worktree)?;
            self.grants().renew(ledger, &task, expiry.resolve(&saf_store::now(), Some(task.term()), &self.policy)?)
        })?;
        self.log("renew", &task, json!({"expires_at": task.lease().expires_at})).map(|()| task)
    }

    /// Moves the task to `state`. One that ends the lease unbinds the worktree too.
    pub fn set_state(&self, state: State) -> CommandResult<Rc<Task>> {
        let (task, mut worktree) = self.update("state", |ledger, worktree| {
            let task = self.just_merged(ledger, worktree)?.map_or_else(|| self.held(ledger, worktree), Ok)?;
            self.grants().transition(ledger, &task, state)
        })?;
        if task.lease().terminal {
            crate::binding::unbind(self.cx, &mut worktree)?;
        }
        self.log("state", &task, json!({})).map(|()| task)
    }

    /// The task that this worktree last had, if it was left in `MERGED`, from where it may still be closed.
    fn just_merged(&self, ledger: &Ledger, worktree: &WorktreeState) -> CommandResult<Option<Rc<Task>>> {
        let last = worktree.past.last().filter(|_| worktree.binding.is_none());
        let task = last.map(|lease| ledger.task(&lease.task)).transpose()?.flatten();
        Ok(task.filter(|task| {
            task.lease().next_state == State::Merged && task.lease().worktree_id.as_str() == worktree.id
        }))
    }

    /// Ends this worktree's task or `id`; with a reason for `force`, aborts it whoever holds it.
    /// A worktree that has lost its task only lets go of it. Returns the task if the ledger has it.
    pub fn close(&self, id: Option<&TaskId>, force: Option<&str>) -> CommandResult<(TaskId, Option<Rc<Task>>)> {
        let ((id, task), mut worktree) = self.update("close", |ledger, worktree| {
            let merged = self.just_merged(ledger, worktree)?;
            let bound_to = worktree.binding.as_ref().map(|binding| &binding.lease.task);
            let id = id.or(bound_to).or(merged.as_ref().map(|task| task.id())).ok_or_else(no_task_here)?;
            if Some(id) == bound_to && ledger.task(id)?.is_none() {
                return Ok((id.clone(), None));
            }
            Ok((id.clone(), Some(self.end(ledger, worktree, find(ledger, id)?, force)?)))
        })?;
        if worktree.binding.as_ref().is_some_and(|binding| binding.lease.task == id) {
            crate::binding::unbind(self.cx, &mut worktree)?;
        }
        task.as_ref().map(|task| self.log("close", task, json!({"reason": force}))).transpose()?;
        Ok((id, task))
    }

    fn end(
        &self,
        ledger: &mut Ledger,
        worktree: &WorktreeState,
        task: Rc<Task>,
        force: Option<&str>,
    ) -> CommandResult<Rc<Task>> {
        let (grants, lease, now) = (self.grants(), task.lease(), saf_store::now());
        let is_own = lease.worktree_id.as_str() == worktree.id;
        let binding = worktree.binding.as_ref().filter(|binding| binding.lease.task == *task.id());
        if let Some(reason) = force {
            ledger.remark(&format!("aborted by {}: {reason}", self.cx.actor().unwrap_or_default()));
            grants.abort(ledger, task)
        } else if lease.next_state == State::Merged && is_own {
            grants.transition(ledger, &task, State::Closed)
        } else if !lease.is_live(&now) {
            Ok(grants.expire(ledger, |other| other.is(task.id()))?.pop().unwrap_or(task))
        } else if is_own || self.cx.local().worktree_is_gone(self.cx.repo(), lease.worktree_id.as_str())? {
            grants.release(ledger, &task, State::Closed)
        } else if binding.is_some_and(|binding| !binding.joined) {
            Ok(task)
        } else {
            let problem = task_held(Code::TaskHeld, lease, None, &now);
            let problem = if binding.is_some() { problem.fix("saf task leave") } else { problem };
            Err(problem.fix(format!("saf task close {} --force --reason 'No longer needed'", task.id())).into())
        }
    }

    /// Binds this worktree to a live task. The lease does not change.
    pub fn join(&self, id: &TaskId) -> CommandResult<Rc<Task>> {
        let (task, mut worktree) = self.update("join", |ledger, worktree| {
            self.require_free(ledger, worktree, Some(id))?;
            let (task, now) = (find(ledger, id)?, saf_store::now());
            match task.lease().is_live(&now) {
                true => Ok(task),
                false => Err(self.refusal(ledger, ViolationKind::LeaseExpired(task.lease().clone()))?),
            }
        })?;
        let joined = task.lease().worktree_id.as_str() != worktree.id;
        crate::binding::bind(self.cx, &mut worktree, &task, joined)?;
        self.log("join", &task, json!({})).map(|()| task)
    }

    /// Unbinds this worktree, without the network. The lease does not change.
    pub fn leave(&self) -> CommandResult<(TaskId, Option<Rc<Task>>)> {
        let ledger = self.ledger_remote.cached()?;
        let mut worktree = crate::binding::worktree_state(self.cx, &ledger)?;
        let id = worktree.binding.as_ref().ok_or_else(no_task_here)?.lease.task.clone();
        crate::binding::unbind(self.cx, &mut worktree)?;
        self.cx.audit("leave", json!({"task_id": id}))?;
        Ok((id.clone(), ledger.task(&id)?))
    }

    /// Closes the tasks whose branches have been merged, and returns them. It archives expired ones too.
    pub fn sweep(&self) -> CommandResult<Vec<Rc<Task>>> {
        let (cx, repo) = (self.cx, self.cx.repo());
        let (closed, _) = self.update("sweep", |ledger, _| {
            let mut closed = Vec::new();
            if let Some(RemoteRefs { remote, listing }) = ledger.remote_refs().as_deref() {
                let here = repo.history().complete(listing.refs.values().copied())?;
                let absent = listing.refs.iter().filter(|(_, tip)| !here.contains(*tip));
                repo.remote(remote)?.fetch_branches(&Vec::from_iter(absent.map(|(name, _)| name.as_str())))?;
                let policy = crate::protected::strictest(
                    cx,
                    crate::protected::Protected::on_remote(cx, remote, listing)?.as_ref(),
                    &[],
                )?;
                let targets = repo
                    .objects()
                    .peel_all(listing.refs.iter().filter(|(name, _)| policy.protects(name)).map(|(_, tip)| *tip))?;
                // A tracking ref may be all that is left of a branch that was deleted at its merge.
                let tracked = crate::fetched::tracking_branches(cx)?.into_iter().map(|(_, name, tip)| (name, tip));
                let listed = listing.refs.clone().into_iter().filter(|(_, tip)| repo.objects().contains(*tip));
                let branches: Vec<_> = tracked.chain(listed).collect();
                for task in ledger.live_tasks(&saf_store::now(), |_| true)? {
                    if crate::merged::is_merged(cx, ledger, &task, &branches, &targets, &policy)? {
                        closed.push(self.grants().release(ledger, &task, State::Closed)?);
                    }
                }
            }
            self.grants().expire(ledger, |_| true)?;
            Ok(closed)
        })?;
        closed.iter().try_for_each(|task| self.log("sweep", task, json!({})))?;
        Ok(closed)
    }
}
