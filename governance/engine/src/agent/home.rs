//! An agent takes its task along into the clone's worktrees that have none.
//!
//! Nothing is written in such a worktree. The agent remembers which worktree has its task, and its processes read and
//! write that one's binding in place of their own.

use saf_rules::binding::Binding;
use saf_rules::document::Version1;
use saf_rules::ids::{AgentName, TaskId};
use saf_store::Local;
use serde::{Deserialize, Serialize};

use crate::error::Result;

const PART: &str = "home";

/// Worktrees go by Git's names for them.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Home {
    version: Version1,
    started_in: String,
    /// The worktree that has the agent's task.
    worktree: Option<String>,
    task: Option<TaskId>,
}

/// The task that an agent works under, wherever in the clone it is.
pub struct AgentsTask {
    /// The state of the worktree that has it.
    pub worktree: Local,
    pub binding: Binding,
}

impl AgentsTask {
    pub fn of(local: &Local, agent: &AgentName) -> Option<Self> {
        let home: Home = local.agents().part(agent, PART)?;
        let worktree = local.named_worktree(&home.worktree?);
        let binding =
            worktree.stored_worktree().ok()??.binding.filter(|it| Some(&it.lease.task) == home.task.as_ref())?;
        is_for(&binding, agent).then_some(Self { worktree, binding })
    }
}

/// The state that applies to `agent` in the worktree of `local`.
pub fn with_agents_task(local: Local, agent: &AgentName) -> Local {
    let name = local.agents().part::<Home>(agent, PART).and_then(|home| home.worktree);
    let Some(home) = name.map(|name| local.named_worktree(&name)).filter(|home| !home.is_same_worktree(&local)) else {
        return local;
    };
    let is_free = local.stored_worktree().is_ok_and(|state| state.is_none_or(|state| state.binding.is_none()));
    // State that cannot be read is followed, so that it is reported and frees nobody.
    let has_task = || AgentsTask::of(&local, agent).is_some() || home.stored_worktree().is_err();
    if is_free && has_task() { local.with_task_of(&home) } else { local }
}

/// Notes that `agent` acts in `here`, and that its client says it was started in `project`.
///
/// The task of the worktree that it was started in becomes its own. One that it only passes through does not.
pub fn note_presence(here: &Local, project: Option<&Local>, agent: &AgentName) -> Result<()> {
    let known: Option<Home> = here.agents().part(agent, PART);
    let mut home = known.clone().unwrap_or_else(|| Home::new(project.unwrap_or(here)));
    if let Some(project) = project.or((here.worktree_name() == home.started_in).then_some(here)) {
        match project.stored_worktree().map(|state| state.and_then(|state| state.binding)) {
            Ok(Some(binding)) if is_for(&binding, agent) => home.set(project, Some(binding.lease.task)),
            Err(_) if home.worktree.is_none() => home.set(project, None),
            _ => {}
        }
    }
    if known.as_ref() != Some(&home) {
        here.agents().save_part(agent, PART, &home)?;
    }
    Ok(())
}

/// Notes that `agent` has taken `task` in the worktree of `local`.
pub(crate) fn note_claim(local: &Local, agent: &AgentName, task: &TaskId) -> Result<()> {
    let mut home = local.agents().part(agent, PART).unwrap_or_else(|| Home::new(local));
    home.set(&local.task_worktree(), Some(task.clone()));
    Ok(local.agents().save_part(agent, PART, &home)?)
}

/// The task that `agent` last had, whatever has become of it and of its worktree.
pub(crate) fn last_task(local: &Local, agent: &AgentName) -> Option<TaskId> {
    local.agents().part::<Home>(agent, PART)?.task
}

/// Gives `next` the task that `ended` has claimed, if there is one.
pub fn pass_task_on(local: &Local, ended: &AgentName, next: &AgentName) -> Result<()> {
    let Some(AgentsTask { worktree, binding }) = AgentsTask::of(local, ended) else { return Ok(()) };
    let _lock = worktree.lock_worktree()?;
    let mut state = worktree.worktree()?;
    let Some(own) = state.binding.as_mut().filter(|it| it.claimed_by.as_ref() == Some(ended)) else { return Ok(()) };
    own.claimed_by = Some(next.clone());
    worktree.save_worktree(&state)?;
    note_claim(&worktree, next, &binding.lease.task)
}

/// A task that another agent has claimed stays behind: a worktree of one's own is how two agents get apart.
fn is_for(binding: &Binding, agent: &AgentName) -> bool {
    binding.claimed_by.as_ref().is_none_or(|claimer| claimer == agent)
}

impl Home {
    fn new(started_in: &Local) -> Self {
        Self { version: Version1, started_in: started_in.worktree_name(), worktree: None, task: None }
    }

    fn set(&mut self, worktree: &Local, task: Option<TaskId>) {
        (self.worktree, self.task) = (Some(worktree.worktree_name()), task);
    }
}
