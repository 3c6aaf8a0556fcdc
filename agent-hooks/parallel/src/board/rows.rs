//! Makes the row of a worktree, of an item of Gaffer's, and of a lease that is held elsewhere.

use std::collections::BTreeSet;
use std::path::Path;

use saf_engine::agent::with_agents_task;
use saf_engine::protected::Protected;
use saf_engine::tasks::wanted;
use saf_engine::{Context, Result};
use saf_gaffer::{Doing, ItemActivity};
use saf_guard::controls::Controls;
use saf_report::board::{Agent, State, Worker};
use saf_rules::board::{self, Activity, AgentFacts, Obstacle, WorktreeFacts};
use saf_rules::ids::AgentName;
use saf_rules::path::RepoPath;
use saf_rules::refs::short_branch;
use saf_rules::secrets::without_tokens;
use saf_rules::task::Task;
use saf_rules::time::Timestamp;
use saf_snapshot::uncommitted_paths;
use saf_store::Local;

use super::agents::Agents;
use super::commits::Divergence;
use super::leases::{BoundTask, Leases};
use super::worktree::BoardWorktree;
use crate::land::Progress;

pub struct Rows<'a> {
    pub cx: &'a Context,
    pub protected: Option<&'a Protected>,
    pub leases: &'a Leases<'a>,
    pub agents: &'a Agents,
    pub now: i64,
}

impl Rows<'_> {
    /// With `was_refused`, a push of its commits was refused, and they still lack the approval.
    pub fn of_worktree(&self, worktree: &BoardWorktree, was_refused: bool) -> Worker {
        let BoardWorktree { top, local, branch, commits, files } = worktree;
        let mut agents = self.agents.at(top);
        let present = agents.iter().find(|(_, agent)| agent.is_present(self.now));
        let with_task = present.map_or(local.clone(), |(name, _)| with_agents_task(local.clone(), name));
        let (task, obstacle) = match self.task_and_obstacle(&with_task) {
            Ok(found) => found,
            Err(error) => (None, Some(Obstacle::Unreadable(error.to_string()))),
        };
        let holders_of = |scopes: Vec<_>| self.leases.holders_of(&scopes, task.as_ref().map(|task| &task.id));
        for (name, agent) in &mut agents {
            agent.held_up_by = holders_of(wanted::by_agent(local, name));
        }
        let landing = files.as_ref().ok().and_then(|files| files.landing.as_ref());
        let uncommitted = files.iter().flat_map(|it| it.uncommitted.iter().filter(|path| !it.incoming.contains(path)));
        let facts = WorktreeFacts {
            obstacle: files.as_ref().err().cloned().or(obstacle),
            is_landing: landing == Some(&Progress::Landing),
            landing_obstacle: match landing {
                Some(Progress::Stopped(code)) => Some(Obstacle::LandStopped(*code)),
                Some(Progress::AwaitsApproval { .. }) => Some(Obstacle::Approval),
                _ => was_refused.then_some(Obstacle::Approval),
            },
            commits_have_landed: commits.have_landed,
            has_uncommitted_changes: uncommitted.clone().next().is_some(),
            waits_for: wanted::in_worktree(local).map(holders_of),
            agents: agents.iter().map(|(_, agent)| agent.clone()).collect(),
        };
        let last_action = agents.first().map(|(_, agent)| agent.last_active);
        Worker {
            worktree: Some(shown_directory(top)),
            branch: branch.as_deref().map(shown_branch),
            scopes: shown(task.iter().flat_map(|task| &task.scopes)),
            task_id: task.map(|task| task.id),
            paths: shown(BTreeSet::<&RepoPath>::from_iter(commits.paths.iter().chain(uncommitted))),
            ahead: commits.ahead,
            behind: commits.behind,
            last_active: last_action.max(commits.last_made).map(Timestamp::from_unix),
            agents: self.shown_agents(agents),
            ..Worker::doing(board::of_worktree(&facts, self.now))
        }
    }

    fn task_and_obstacle(&self, local: &Local) -> Result<(Option<BoundTask>, Option<Obstacle>)> {
        let task = self.leases.bound_in(local)?;
        let is_paused = match local.peek_guard().controls::<Controls>() {
            // They are private to the user who has set them.
            Err(error) if error.is_denied() => false,
            controls => controls?.paused,
        };
        let obstacle = match &task {
            Some(BoundTask { is_lost: true, .. }) => Some(Obstacle::LeaseLost),
            Some(BoundTask { stop_reason: Some(_), .. }) => Some(Obstacle::Budget),
            _ => is_paused.then_some(Obstacle::Paused),
        };
        Ok((task, obstacle))
    }

    pub fn of_item(&self, ItemActivity { branch, item, task_id, doing, worktree, since }: &ItemActivity) -> Worker {
        let state = match doing {
            Doing::Working => Worker::doing(Activity::Working),
            Doing::Waiting(names) => Worker::doing(Activity::Waiting(names.clone())),
            Doing::Blocked => Worker { state: State::Blocked, ..Worker::default() },
            // Its commit is on the run's branch, and that has not landed.
            Doing::Done => Worker { detail: Some("done".to_owned()), ..Worker::doing(Activity::Idle) },
        };
        // The attempt may end, and its checkout go, at any moment.
        let paths = worktree.as_ref().and_then(|top| uncommitted_paths(Context::open(top).ok()?.repo()).ok());
        let agents = worktree.as_ref().map(|top| self.agents.at(top)).unwrap_or_default();
        let last_active = agents.first().map_or(*since, |(_, agent)| agent.last_active.max(*since));
        Worker {
            worktree: worktree.as_deref().map(shown_directory),
            branch: Some(shown_branch(branch)),
            task_id: Some(task_id.clone()),
            scopes: shown(self.leases.scopes_of(task_id)),
            item: Some(without_tokens(item.clone())),
            paths: shown(paths.unwrap_or_default()),
            last_active: Some(Timestamp::from_unix(last_active)),
            agents: self.shown_agents(agents),
            ..state
        }
    }

    pub fn of_lease(&self, task: &Task) -> Worker {
        let (lease, branch) = (task.lease(), self.leases.branch_of(task));
        let last_event = task.events().last().map_or(0, |event| event.occurred_at.unix());
        let is_stopped = self.leases.stop_reason(task.id()).is_ok_and(|reason| reason.is_some());
        let commits = branch.as_deref().and_then(|branch| self.as_fetched(branch)).unwrap_or_default();
        let last_active = Timestamp::from_unix(last_event);
        Worker {
            branch: branch.as_deref().map(shown_branch),
            task_id: Some(task.id().clone()),
            scopes: shown(&lease.scope_prefixes),
            holder: Some(lease.actor.to_string()),
            paths: shown(commits.paths),
            ahead: commits.ahead,
            behind: commits.behind,
            agents: Vec::from_iter(lease.label().agent.map(|name| Agent { name, last_active: last_active.clone() })),
            last_active: Some(last_active),
            ..Worker::doing(board::of_lease(last_event, is_stopped, self.now))
        }
    }

    fn as_fetched(&self, branch: &str) -> Option<Divergence> {
        let name = format!("refs/remotes/{}/{}", self.cx.home_remote()?, short_branch(branch));
        let tip = self.cx.repo().refs().resolve(&name).ok()?;
        Divergence::of(self.cx, tip, self.protected.map(|protected| protected.tip), None).ok()
    }

    /// Those that are still there, or else the last one that was.
    fn shown_agents(&self, agents: Vec<(AgentName, AgentFacts)>) -> Vec<Agent> {
        let (mut present, gone): (Vec<_>, Vec<_>) = agents.into_iter().partition(|(_, it)| it.is_present(self.now));
        if present.is_empty() {
            present.extend(gone.into_iter().next());
        }
        present
            .into_iter()
            .map(|(name, it)| Agent { name, last_active: Timestamp::from_unix(it.last_active) })
            .collect()
    }
}

fn shown(names: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    names.into_iter().map(|name| without_tokens(name.to_string())).collect()
}

fn shown_branch(name: &str) -> String {
    without_tokens(short_branch(name).to_owned())
}

fn shown_directory(top: &Path) -> String {
    without_tokens(top.display().to_string())
}
