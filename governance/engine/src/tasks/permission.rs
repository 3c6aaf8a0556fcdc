//! Applies `saf_rules::lease::permission` to the task commands, so that a script is no way round the guard.

use saf_rules::code::Code;
use saf_rules::ids::{AgentName, TaskId};
use saf_rules::lease::LeaseStatus;
use saf_rules::lease::permission::{BoundTask, RequestFacts, TaskRequest, check_request, claimant};
use saf_rules::violation::{ActionViolation, Violation};
use saf_store::WorktreeState;
use saf_store::ledger::Ledger;

use super::given::GivenTask;
use crate::agent::ActingAgent;
use crate::binding::worktree_facts;
use crate::context::Context;
use crate::error::{CommandError, CommandResult, Result};

/// Whoever runs a task command.
pub(super) struct Requester<'c> {
    cx: &'c Context,
    agent: Option<&'c ActingAgent>,
}

impl<'c> Requester<'c> {
    pub fn of(cx: &'c Context) -> Self {
        Self { cx, agent: cx.agent() }
    }

    pub fn person(cx: &'c Context) -> Self {
        Self { cx, agent: None }
    }

    /// Whether it is a person, or a person has approved the command.
    fn is_approved(&self) -> bool {
        self.agent.is_none_or(|agent| agent.is_approved(Code::ScopeChange))
    }

    pub fn facts(&self, ledger: &Ledger, state: &WorktreeState) -> Result<RequestFacts> {
        let facts = request_facts(self.cx, ledger, state)?;
        Ok(if self.agent.is_some() { facts } else { RequestFacts { bound: facts.bound, ..RequestFacts::default() } })
    }

    pub fn permit(&self, ledger: &Ledger, state: &WorktreeState, request: &TaskRequest) -> CommandResult<()> {
        if self.is_approved() {
            return Ok(());
        }
        let Some(why) = check_request(&self.facts(ledger, state)?, request) else { return Ok(()) };
        let mut refusal = CommandError::from(Violation::from(ActionViolation::TaskChange(why)));
        for problem in &mut refusal.problems {
            problem.message += ". Run this saf command by itself, so that a person can be asked";
        }
        Err(refusal)
    }

    /// The agent whose own the task is after `request`.
    pub fn claimant(&self, ledger: &Ledger, state: &WorktreeState, request: &TaskRequest) -> Result<Option<AgentName>> {
        // A person who approves a close and a claim in one command has swapped one given task for another.
        let is_swap =
            matches!(request, TaskRequest::Claim(_)) && self.is_approved() && GivenTask::of(self.cx).is_some();
        Ok(claimant(&self.facts(ledger, state)?, request).filter(|_| !is_swap))
    }

    /// Frees the agents that were given `task`, if a person is behind the command. See [`GivenTask::lift`].
    pub fn lift(&self, task: &TaskId, worktree: Option<&str>) -> Result<()> {
        if self.is_approved() { GivenTask::lift(self.cx, task, worktree) } else { Ok(()) }
    }
}

/// The facts of a request by the agent of `cx`, in a worktree whose state is `state`.
pub(crate) fn request_facts(cx: &Context, ledger: &Ledger, state: &WorktreeState) -> Result<RequestFacts> {
    let (worktree, agent) = (worktree_facts(ledger, state)?, cx.agent().map(|agent| agent.name().clone()));
    let task = worktree.task.as_deref();
    let bound = state.binding.as_ref().zip(LeaseStatus::of(&worktree, &saf_store::now()));
    let bound = bound.map(|(binding, status)| BoundTask {
        id: binding.lease.task.clone(),
        claimed_by: binding.claimed_by.clone(),
        status,
        scopes: task.map(|task| task.contract.write_scopes.clone()).unwrap_or_default(),
        is_like_a_claim: !binding.joined && task.is_some_and(|task| task.contract.is_from_claim()),
    });
    let last = state.past.last().filter(|_| agent.is_some() && state.last_claimed_by == agent);
    let last = last.map_or(Ok(None), |lease| ledger.task(&lease.task))?;
    let own_last = last.filter(|task| task.lease().is_held_in(&state.id)).filter(|task| !task.was_aborted());
    let given = GivenTask::of(cx).filter(|given| !given.is_lifted).map(|given| given.task);
    Ok(RequestFacts { agent, bound, own_last: own_last.map(|task| task.id().clone()), given })
}
