//! The repository that a command runs in.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

use saf_repo::Repo;
use saf_rules::policy::Policy;
use saf_store::Local;
use saf_store::ledger::{LedgerRemote, remote_name};
use serde_json::{Value, json};

use crate::agent::{ActingAgent, AgentsTask, with_agents_task};
use crate::error::{CommandError, Error, Result};
use crate::policy::{Policies, PolicyCache};

pub struct Context {
    repo: Repo,
    local: Local,
    policy_cache: PolicyCache,
    agent: OnceCell<Option<ActingAgent>>,
    /// `local` with the task that the agent has brought along. `None` if only this worktree's own task counts.
    followed: Option<OnceCell<Local>>,
}

impl Context {
    /// The repository around this process. If an agent has brought a task into its worktree, that task counts.
    pub fn discover() -> Result<Self> {
        Ok(Self::of(Repo::discover()?).with_agents_task())
    }

    /// The repository around `directory`, wherever this process is. Only that worktree's own task counts.
    pub fn open(directory: &Path) -> Result<Self> {
        Ok(Self::of(Repo::open(directory)?))
    }

    fn of(repo: Repo) -> Self {
        let local = Local::of(&repo);
        Self { local, repo, policy_cache: PolicyCache::default(), agent: OnceCell::new(), followed: None }
    }

    /// The same worktree, where the agent's task from another one counts if this one has none.
    #[must_use]
    pub fn with_agents_task(self) -> Self {
        Self { followed: Some(OnceCell::new()), ..self }
    }

    /// The same worktree with only its own task, for a command that gives it one or repairs it.
    #[must_use]
    pub fn with_own_task(self) -> Self {
        Self { followed: None, ..self }
    }

    /// The same worktree, under the mode, the plan and the pause of `other`.
    #[must_use]
    pub fn with_controls_of(self, other: &Local) -> Self {
        let followed = self.followed.map(|_| OnceCell::new());
        Self { local: self.local.with_controls_of(other), followed, ..self }
    }

    /// The same repository, for the guard's work on behalf of `agent`.
    #[must_use]
    pub fn acting_for(self, agent: ActingAgent) -> Self {
        Self { agent: OnceCell::from(Some(agent)), ..self }.with_agents_task()
    }

    /// The same repository, as it is for a worker who is no agent.
    #[must_use]
    pub fn without_agent(self) -> Self {
        Self { agent: OnceCell::from(None), ..self }.with_own_task()
    }

    /// The agent that this process works for; `None` if it is a person's.
    pub fn agent(&self) -> Option<&ActingAgent> {
        self.agent.get_or_init(|| ActingAgent::of_this_process(&self.local)).as_ref()
    }

    /// The task that this process's agent works under, in this worktree or another.
    pub fn agents_task(&self) -> Option<AgentsTask> {
        AgentsTask::of(&self.local, self.agent()?.name())
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    /// saf's own files in the Git directory.
    pub fn local(&self) -> &Local {
        match self.followed.as_ref().and_then(|followed| Some((followed, self.agent()?))) {
            Some((followed, agent)) => followed.get_or_init(|| with_agents_task(self.local.clone(), agent.name())),
            None => &self.local,
        }
    }

    pub(crate) fn policies(&self) -> Policies<'_> {
        Policies::new(self.repo.objects(), &self.policy_cache)
    }

    pub fn work_dir(&self) -> Result<&Path> {
        self.repo.work_dir().ok_or_else(|| Error::new("this is a bare repository; run saf in a work tree"))
    }

    /// The clone's other work trees, as far as they can be opened.
    pub fn other_worktrees(&self) -> Result<Vec<Self>> {
        let opened = self.repo.worktrees().list()?.into_iter().filter_map(|(top, _)| Self::open(&top).ok());
        let is_other = |other: &Self| {
            let repo = other.repo();
            repo.common_dir() == self.repo.common_dir()
                && repo.git_dir() != self.repo.git_dir()
                && repo.work_dir().is_some()
        };
        Ok(opened.filter(is_other).collect())
    }

    /// Who is acting: `SAF_ACTOR`, else Git's `user.email`.
    pub fn actor(&self) -> Option<String> {
        let from_env = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        from_env("SAF_ACTOR").or_else(|| self.repo.config().get("user.email")).or_else(|| self.committer_email())
    }

    /// The address that Git would put on a commit made here.
    pub(crate) fn committer_email(&self) -> Option<String> {
        let configured = || self.repo.config().get("committer.email").or_else(|| self.repo.config().get("user.email"));
        std::env::var("GIT_COMMITTER_EMAIL").ok().or_else(configured).or_else(|| std::env::var("EMAIL").ok())
    }

    pub(crate) fn ledger_remote(&self, policy: &Rc<Policy>) -> LedgerRemote<'_> {
        LedgerRemote::new(&self.repo, &self.local, policy.clone())
    }

    /// The remote that holds the ledger and the protected branch, as far as is known offline.
    pub fn home_remote(&self) -> Option<String> {
        remote_name(&self.repo, &self.local).ok().flatten()
    }

    /// Whether a rebase is under way in this worktree.
    pub fn is_rebasing(&self) -> bool {
        let exists = |name| self.repo.git_dir().join(name).exists();
        let has_started = exists("rebase-merge") || (exists("rebase-apply") && !exists("rebase-apply/applying"));
        // A rebase runs detached. If `HEAD` is on a branch again, the user has abandoned it.
        has_started && self.repo.refs().branch().is_ok_and(|branch| branch.is_none())
    }

    /// Adds an entry to the audit log, with who did it.
    pub fn audit(&self, kind: &str, mut details: Value) -> Result<()> {
        if details.get("actor").is_none() {
            details["actor"] = json!(self.actor());
        }
        let worktree = self.local.clone_id().store().and_then(|_| self.local.worktree());
        if let Some(agent) = self.agent().map(ActingAgent::name) {
            details["agent_name"] = json!(agent);
        }
        details["worktree"] = json!(self.repo.work_dir().map(Path::to_string_lossy));
        details["worktree_id"] = json!(worktree.ok().map(|worktree| worktree.id));
        Ok(self.local.audit_log().append(kind, &details)?)
    }

    /// The task that this worktree was last bound to, for an entry of the log.
    pub fn bound_task_id(&self) -> Option<saf_rules::ids::TaskId> {
        Some(self.local().worktree().ok()?.binding?.lease.task)
    }

    /// Logs a refusal. The refusal holds even if the log cannot be written.
    pub fn audit_refusal(&self, action: &str, error: &CommandError) {
        const MAX_LOGGED: usize = 20;
        let problems = error.problems.iter().take(MAX_LOGGED);
        let problems =
            problems.map(|problem| json!({"code": problem.code, "path": problem.path, "commit": problem.commit}));
        let _ = self.audit(
            "refusal",
            json!({"action": action, "task_id": self.bound_task_id(), "problems": Vec::from_iter(problems)}),
        );
    }
}
