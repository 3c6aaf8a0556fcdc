//! What saf does to a worktree's task unasked, so that an agent's work can go on.

use super::LeaseStatus;
use crate::binding::{Binding, Extension};
use crate::check::WorktreeFacts;
use crate::ids::AgentName;
use crate::path::RepoPath;
use crate::policy::Policy;
use crate::risk::Risk;
use crate::scope::Scope;
use crate::task::Task;
use crate::time::Timestamp;

/// What the agent is doing.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// The files that it changes.
    pub paths: Vec<RepoPath>,
    /// The least that its task's risk must be, whatever the paths are.
    pub risk: Risk,
    /// Whether it is a commit or a push, which needs a live lease whatever the paths are.
    pub needs_lease: bool,
}

pub struct UpkeepFacts<'a> {
    /// For a person, saf only completes a claim that was deferred.
    pub agent: Option<&'a AgentName>,
    /// With its deferred claim counted as granted.
    pub worktree: &'a WorktreeFacts,
    pub policy: &'a Policy,
    pub now: &'a Timestamp,
    /// Whether the task's work has landed, and the worktree has no more of it.
    pub is_done: bool,
    /// Whether a person has closed the task from another worktree.
    pub is_lifted: bool,
    /// Whether the agent has a live task of its own in a worktree that has been removed.
    pub has_stranded_task: bool,
    /// Whether the agent may add any free path, by `permission` or by a person's approval.
    pub may_add: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Upkeep {
    Nothing,
    /// Lets go of a task whose lease is over. Decide again afterwards.
    Unbind,
    /// Ends a task that is done, and lets go of it. Decide again afterwards.
    Close,
    /// Moves the agent's task here from a worktree that has been removed. Decide again afterwards.
    MoveHere,
    Extend(Extension),
}

#[must_use]
pub fn decide_upkeep(facts: &UpkeepFacts, work: &Work) -> Upkeep {
    let (Some(binding), Some(status)) = (&facts.worktree.binding, LeaseStatus::of(facts.worktree, facts.now)) else {
        return if facts.has_stranded_task { Upkeep::MoveHere } else { first_claim(facts, work) };
    };
    let is_others = !binding.is_given() && binding.claimed_by.as_ref() != facts.agent;
    let is_needed = work.needs_lease || !work.paths.is_empty();
    // Commits may count on deferred scopes, so the task must get them before anything else happens to it.
    let may_end = binding.deferred.as_ref().is_none_or(|deferred| deferred.scopes.is_empty());
    let has_succeeded = may_end && (facts.is_done || status == LeaseStatus::Succeeded);
    match status {
        LeaseStatus::Lost => Upkeep::Nothing,
        _ if facts.agent.is_none() && binding.deferred.is_none() => Upkeep::Nothing,
        _ if facts.agent.is_none() => extend(facts, binding, status, &Work::default()),
        LeaseStatus::Live if has_succeeded && !binding.is_given() => Upkeep::Close,
        LeaseStatus::Live => extend(facts, binding, status, work),
        _ if facts.is_lifted || (has_succeeded && !binding.is_given()) => Upkeep::Unbind,
        // The paths of landed work stay free for others, and a task stays its agent's, until there is work to do.
        _ if (has_succeeded || is_others) && !is_needed => Upkeep::Nothing,
        _ if is_others && may_end => Upkeep::Unbind,
        _ => extend(facts, binding, status, work),
    }
}

fn first_claim(facts: &UpkeepFacts, work: &Work) -> Upkeep {
    let scopes = Vec::from_iter(unshared(facts, work).filter_map(Scope::covering));
    if !claims_for_agent(facts) || (scopes.is_empty() && !work.needs_lease) {
        return Upkeep::Nothing;
    }
    let until = lease_end(facts, facts.policy.settings.automatic_lease.seconds());
    Upkeep::Extend(Extension { scopes, risk: risk_of(facts, work), until })
}

fn extend(facts: &UpkeepFacts, binding: &Binding, status: LeaseStatus, work: &Work) -> Upkeep {
    let (task, is_live) = (facts.worktree.task.as_deref(), status == LeaseStatus::Live);
    let may_grow = !binding.is_given() && claims_for_agent(facts);
    // The lease of a given task lacks those of its contract's scopes that others held when it was reclaimed.
    let boundary = task.iter().filter(|_| binding.is_given()).flat_map(|task| &task.contract.write_scopes);
    let may_have = |path: &RepoPath| may_grow || boundary.clone().any(|scope| scope.covers(path));
    let is_held = |path: &RepoPath| is_live && task.is_some_and(|task| task.lease().covers(path));
    let added = unshared(facts, work).filter(|path| !is_held(path) && may_have(path));
    let added = Vec::from_iter(added.filter_map(Scope::covering));

    let present_risk = task.map_or(Risk::R1, |task| task.contract.effective_risk);
    let risk = if may_grow { present_risk.max(risk_of(facts, work)) } else { present_risk };
    let changes = !added.is_empty() || risk > present_risk;
    let until = next_end(facts, binding, task.filter(|_| is_live), changes);
    if !changes && binding.deferred.is_none() && is_live && task.is_some_and(|task| task.lease().expires_at == until) {
        return Upkeep::Nothing;
    }
    let (mut scopes, deferred_risk) =
        binding.deferred.clone().map(|deferred| (deferred.scopes, deferred.risk)).unwrap_or_default();
    let earlier = scopes.len();
    for scope in added {
        if !scopes[..earlier].contains(&scope) {
            scopes.push(scope);
        }
    }
    Upkeep::Extend(Extension { scopes, risk: risk.max(deferred_risk), until })
}

/// When the lease is to end. A live one is renewed only after a tenth of its term, since that needs the remote.
fn next_end(facts: &UpkeepFacts, binding: &Binding, live: Option<&Task>, changes_anyway: bool) -> Timestamp {
    let automatic = facts.policy.settings.automatic_lease.seconds();
    let term = facts.worktree.task.as_ref().filter(|_| !binding.automatic).map_or(automatic, |task| task.term());
    let Some(task) = live else { return lease_end(facts, term.max(automatic)) };
    let (present, renewed) = (&task.lease().expires_at, lease_end(facts, term));
    let is_due = (present.unix() - facts.now.unix()) * 10 <= (renewed.unix() - facts.now.unix()) * 9;
    // Another agent's activity must not keep the lease of one that has gone.
    let is_holders_activity = binding.is_given() || binding.claimed_by.as_ref() == facts.agent;
    if is_holders_activity && (is_due || (changes_anyway && binding.automatic)) {
        renewed.max(present.clone())
    } else {
        present.clone()
    }
}

fn lease_end(facts: &UpkeepFacts, term: i64) -> Timestamp {
    facts.now.plus(term.min(facts.policy.automation.longest_lease_seconds()))
}

fn claims_for_agent(facts: &UpkeepFacts) -> bool {
    facts.agent.is_some() && facts.may_add && facts.policy.settings.require_task
}

fn unshared<'w>(facts: &'w UpkeepFacts, work: &'w Work) -> impl Iterator<Item = &'w RepoPath> {
    work.paths.iter().filter(|path| !facts.policy.settings.is_shared(path))
}

/// A shared path is in no lease, so its risk counts only once it is committed, through `work.risk`.
fn risk_of(facts: &UpkeepFacts, work: &Work) -> Risk {
    let risks = unshared(facts, work).map(|path| facts.policy.sensitive.classify(path).risk());
    risks.fold(work.risk.max(Risk::R1), Risk::max)
}
