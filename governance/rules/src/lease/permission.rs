//! What an agent may do to a task without asking a person.
//!
//! A task that a person gave is a boundary for the agent. One that the agent claimed is only its reservation.

use super::LeaseStatus;
use crate::ids::{AgentName, TaskId};
use crate::scope::Scope;
use crate::violation::Restriction;

/// A list of scopes is `None` if they are not known. A task's id is `None` for the worktree's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskRequest {
    Claim(Option<Vec<Scope>>),
    /// Adds these scopes. Dropping one, raising the risk and renewing add none.
    Amend(Option<Vec<Scope>>),
    Reclaim(Option<TaskId>),
    /// Closes the task, or moves it to a state that ends it.
    End(Option<TaskId>),
}

#[derive(Clone, Debug, Default)]
pub struct RequestFacts {
    /// `saf guard --command` has none, so no task is its own.
    pub agent: Option<AgentName>,
    /// The task of the worktree that the request is made in.
    pub bound: Option<BoundTask>,
    /// The task that this worktree had last, if the agent claimed it and nobody has taken or aborted it since.
    pub own_last: Option<TaskId>,
    /// A task that a person gave the agent, in any worktree, and has not lifted.
    pub given: Option<TaskId>,
}

#[derive(Clone, Debug)]
pub struct BoundTask {
    pub id: TaskId,
    pub claimed_by: Option<AgentName>,
    pub status: LeaseStatus,
    /// The contract's.
    pub scopes: Vec<Scope>,
    /// Whether this worktree is its holder, and a new claim of the same scopes would grant no more than it does.
    pub is_like_a_claim: bool,
}

impl BoundTask {
    fn includes(&self, scopes: Option<&Vec<Scope>>) -> bool {
        let is_inside = |scope: &Scope| self.scopes.iter().any(|own| own.includes(scope));
        scopes.is_some_and(|scopes| scopes.iter().all(is_inside))
    }
}

/// Why a person must approve `request`, if one must.
#[must_use]
pub fn check_request(facts: &RequestFacts, request: &TaskRequest) -> Option<Restriction> {
    use TaskRequest::{Amend, Claim, End, Reclaim};

    let restriction = check_for_agent(facts, request);
    if facts.agent.is_some() {
        return restriction;
    }
    match request {
        Claim(_) => None,
        Amend(Some(added)) if added.is_empty() => restriction,
        Amend(_) | Reclaim(_) | End(_) => restriction.or(Some(Restriction::NotItsTask(None))),
    }
}

fn check_for_agent(facts: &RequestFacts, request: &TaskRequest) -> Option<Restriction> {
    use TaskRequest::{Amend, Claim, End, Reclaim};

    let to_take_a_task = || facts.given.clone().map(Restriction::GivenElsewhere);
    if let Reclaim(Some(id)) | End(Some(id)) = request
        && facts.bound.as_ref().is_none_or(|bound| bound.id != *id)
    {
        return match request {
            _ if facts.own_last.as_ref() != Some(id) => Some(Restriction::NotItsTask(Some(id.clone()))),
            End(_) => None,
            _ => check_for_agent(facts, &Claim(None)),
        };
    }
    let Some(bound) = &facts.bound else {
        return match request {
            Reclaim(_) if facts.own_last.is_none() => Some(Restriction::NotItsTask(None)),
            Claim(_) | Reclaim(_) => to_take_a_task(),
            // There is no task to change.
            Amend(_) | End(_) => None,
        };
    };
    let id = bound.id.clone();
    match (&bound.claimed_by, request) {
        _ if bound.status == LeaseStatus::Lost => Some(Restriction::Lost(id)),
        (None, Reclaim(_)) => None,
        (None, Amend(added)) if bound.includes(added.as_ref()) => None,
        (None, Claim(scopes))
            if bound.status == LeaseStatus::Succeeded && bound.is_like_a_claim && bound.includes(scopes.as_ref()) =>
        {
            None
        }
        (None, _) => Some(Restriction::Given(id)),
        // A worktree that has a live task takes no other, whoever asks.
        (Some(_), Claim(_)) => to_take_a_task(),
        (Some(agent), _) if facts.agent.as_ref() == Some(agent) => None,
        (Some(agent), _) if bound.status == LeaseStatus::Live => {
            Some(Restriction::OtherAgents { task: id, agent: agent.clone() })
        }
        (Some(_), End(_)) => None,
        (Some(_), Amend(_) | Reclaim(_)) => to_take_a_task(),
    }
}

/// The agent whose own the task is once `request` has been carried out; `None` if it is then a given one.
/// What an agent has only by a person's approval is given.
pub fn claimant(facts: &RequestFacts, request: &TaskRequest) -> Option<AgentName> {
    let is_under_given = facts.bound.as_ref().is_some_and(|bound| bound.claimed_by.is_none());
    match request {
        TaskRequest::Amend(_) | TaskRequest::End(_) => facts.bound.as_ref()?.claimed_by.clone(),
        _ if is_under_given || check_request(facts, request).is_some() => None,
        _ => facts.agent.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::LeaseStatus::*;
    use super::TaskRequest::*;
    use super::*;

    const ME: &str = "codex-aaaa";
    const OTHER: &str = "codex-bbbb";

    fn id(name: &str) -> TaskId {
        format!("TASK-20270115-{name}").parse().unwrap()
    }

    fn scopes(text: &str) -> Option<Vec<Scope>> {
        Some(text.split_whitespace().map(|scope| scope.parse().unwrap()).collect())
    }

    fn unbound() -> RequestFacts {
        RequestFacts { agent: ME.parse().ok(), ..RequestFacts::default() }
    }

    /// A task on `src/`. With no agent's name, a person gave it.
    fn bound(claimed_by: &str, status: LeaseStatus) -> RequestFacts {
        let (claimed_by, scopes) = (claimed_by.parse().ok(), scopes("src/").unwrap());
        RequestFacts {
            bound: Some(BoundTask { id: id("A"), claimed_by, status, scopes, is_like_a_claim: true }),
            ..unbound()
        }
    }

    #[test]
    fn the_table() {
        let requests = [
            Amend(scopes("")),
            Amend(scopes("src/a.py")),
            Amend(scopes("docs/")),
            Amend(None),
            End(None),
            End(Some(id("A"))),
            End(Some(id("B"))),
            Reclaim(None),
            Reclaim(Some(id("B"))),
            Claim(scopes("src/a/")),
            Claim(scopes("src/ docs/")),
        ];
        let given = Some(id("G"));
        // One letter for each request, in the groups above: `y` for yes, and `-` for ask.
        for (case, facts, expected) in [
            ("its own", bound(ME, Live), "yyyy yy- y- yy"),
            ("its own, run out", bound(ME, RanOut), "yyyy yy- y- yy"),
            ("its own, aborted", bound(ME, Lost), "---- --- -- --"),
            ("given", bound("", Live), "yy-- --- y- --"),
            ("given, run out", bound("", RanOut), "yy-- --- y- --"),
            ("given, landed", bound("", Succeeded), "yy-- --- y- y-"),
            ("another agent's", bound(OTHER, Live), "---- --- -- yy"),
            ("another agent's, run out", bound(OTHER, RanOut), "yyyy yy- y- yy"),
            (
                "the same, given one elsewhere",
                RequestFacts { given: given.clone(), ..bound(OTHER, RanOut) },
                "---- yy- -- --",
            ),
            ("no task", unbound(), "yyyy y-- -- yy"),
            ("it closed B", RequestFacts { own_last: Some(id("B")), ..unbound() }, "yyyy y-y yy yy"),
            ("given one elsewhere", RequestFacts { own_last: Some(id("B")), given, ..unbound() }, "yyyy y-y -- --"),
            ("no agent, given", RequestFacts { agent: None, ..bound("", Live) }, "y--- --- -- yy"),
            ("no agent, an agent's", RequestFacts { agent: None, ..bound(ME, Live) }, "---- --- -- yy"),
            ("no agent, no task", RequestFacts::default(), "y--- --- -- yy"),
        ] {
            let letter = |request| if check_request(&facts, request).is_none() { 'y' } else { '-' };
            assert_eq!(String::from_iter(requests.iter().map(letter)), expected.replace(' ', ""), "{case}");
        }
    }

    #[test]
    fn a_given_task_never_becomes_the_agents_own() {
        for (facts, request, expected) in [
            (unbound(), Claim(None), ME),
            (RequestFacts::default(), Claim(None), ""),
            (RequestFacts { given: Some(id("G")), ..unbound() }, Claim(None), ""),
            (unbound(), Reclaim(Some(id("B"))), ""),
            (bound("", RanOut), Reclaim(None), ""),
            (bound("", Live), Amend(None), ""),
            (bound("", Succeeded), Claim(scopes("src/")), ""),
            (bound(OTHER, Live), Amend(None), OTHER),
            (bound(OTHER, RanOut), Reclaim(None), ME),
            (RequestFacts { agent: None, ..bound(ME, Live) }, Amend(None), ME),
            (RequestFacts { agent: None, ..bound(ME, RanOut) }, Reclaim(None), ""),
        ] {
            assert_eq!(claimant(&facts, &request), expected.parse().ok(), "{facts:?} {request:?}");
        }
    }
}
