//! Remembers the task that a person gave an agent. It binds the agent in every worktree, and outlasts its own.

use saf_rules::binding::Binding;
use saf_rules::document::Version1;
use saf_rules::ids::{AgentName, TaskId};
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::Result;

const PART: &str = "given-task";

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct GivenTask {
    version: Version1,
    pub task: TaskId,
    /// The id of the worktree that it was given in.
    worktree: String,
    pub is_lifted: bool,
}

impl GivenTask {
    /// The last one that this process's agent was given.
    pub fn of(cx: &Context) -> Option<Self> {
        cx.local().agents().part(cx.agent()?.name(), PART)
    }

    /// Notes that the agent works under the given task `binding`, of the worktree with the id `worktree`.
    pub fn remember(cx: &Context, binding: &Binding, worktree: &str, is_live: bool) -> Result<()> {
        let Some(agent) = cx.agent() else { return Ok(()) };
        // A task that is live again has been given again.
        let is_known = |known: Self| known.task == binding.lease.task && !(known.is_lifted && is_live);
        if Self::of(cx).is_some_and(is_known) || has_claimed_elsewhere(cx, agent.name())? {
            return Ok(());
        }
        let given =
            Self { version: Version1, task: binding.lease.task.clone(), worktree: worktree.into(), is_lifted: false };
        let _lock = cx.local().lock_guard()?;
        Ok(cx.local().agents().save_part(agent.name(), PART, &given)?)
    }

    /// Frees the agents that were given `task`: all of them, or only those of the worktree with that id.
    pub fn lift(cx: &Context, task: &TaskId, worktree: Option<&str>) -> Result<()> {
        let agents = cx.local().agents();
        for record in agents.all() {
            let Some(given) = agents.part::<Self>(&record.name, PART) else { continue };
            if given.task == *task && !given.is_lifted && worktree.is_none_or(|id| given.worktree == id) {
                let _lock = cx.local().lock_guard()?;
                agents.save_part(&record.name, PART, &Self { is_lifted: true, ..given })?;
            }
        }
        Ok(())
    }
}

/// An agent with a task of its own only visits a worktree that has a given one.
fn has_claimed_elsewhere(cx: &Context, agent: &AgentName) -> Result<bool> {
    let claimed_by = |other: &Context| other.local().stored_worktree().ok()??.binding?.claimed_by;
    Ok(cx.other_worktrees()?.iter().any(|other| claimed_by(other).as_ref() == Some(agent)))
}
