//! Words a refusal, with commands that work from where the user stands.

use std::collections::{BTreeMap, BTreeSet};

use super::{Binding, Loss, Refusal};
use crate::ids::TaskId;
use crate::lease::Lease;
use crate::path::RepoPath;
use crate::problem::{Code, Problem};
use crate::scope::{self, Scope};
use crate::time::{Timestamp, rough_duration};

/// How the refused work gets back to where a path can be left out of it.
#[derive(Clone, Debug)]
pub enum Undo {
    /// It is staged, and changes the tree `source`, or else `HEAD`.
    Unstage {
        source: Option<String>,
    },
    /// It is staged for a first commit.
    Untrack,
    /// Git staged it for this commit alone, as under `commit -a`.
    Stash,
    /// It is committed. The command `rewind` stages it again, and `message` names the commit to reuse.
    Uncommit {
        rewind: String,
        message: String,
    },
    AbortRebase,
}

/// How a lease that is in the way can be ended without force.
#[derive(Clone, Copy, Debug)]
pub enum Unblock {
    Sweep,
    /// Its worktree was in this clone, and is gone.
    Close,
}

#[derive(Clone, Debug)]
pub struct Advice {
    pub now: Timestamp,
    /// The user's directory, from the repository root: empty, or ending in `/`.
    pub directory: Vec<u8>,
    pub undo: Undo,
    pub binding: Option<Binding>,
    pub unblock: BTreeMap<TaskId, Unblock>,
    /// Ended tasks that cannot be reclaimed, because their paths have been claimed since.
    pub taken: BTreeSet<TaskId>,
    /// Whether so many paths stray that a fix should name directories.
    pub by_directory: bool,
    /// Whether the protected branch names no reviewer.
    pub lacks_reviewer: bool,
    /// For a push: the command that parks the work under `wip/`.
    pub park: Option<String>,
    /// For a push: the commands that get work into a protected ref by another way.
    pub other_ways: Vec<String>,
}

impl Advice {
    /// Advice for an unbound worktree, from its top.
    pub fn new(now: Timestamp, undo: Undo) -> Self {
        Self {
            now,
            directory: Vec::new(),
            undo,
            binding: None,
            unblock: BTreeMap::new(),
            taken: BTreeSet::new(),
            by_directory: false,
            lacks_reviewer: false,
            park: None,
            other_ways: Vec::new(),
        }
    }

    pub fn problem(&self, refusal: &Refusal) -> Problem {
        match refusal {
            Refusal::OutOfScope { path, task } => {
                let mut message = format!("{} covers {}", task.task_id, scope::list(&task.scope_prefixes));
                // A directory that did not exist at the claim was taken for a file.
                let as_directories = task.scope_prefixes.iter().filter_map(|scope| format!("{scope}/").parse().ok());
                let meant = as_directories.into_iter().find(|directory: &Scope| directory.covers(path));
                message.extend(meant.as_ref().map(|_| "; a directory's scope ends in `/`"));
                let scope = meant.or_else(|| {
                    Scope::covering(path).map(|scope| scope.directory().filter(|_| self.by_directory).unwrap_or(scope))
                });
                let widen = scope.and_then(|scope| self.amend(task, &self.scope_flag(&scope)));
                widen
                    .into_iter()
                    .fold(Problem::new(Code::OutOfScope, message).at(path), Problem::fix)
                    .fix(self.leave_out(path))
            }
            Refusal::ScopeHeld { path, by } => {
                let problem = task_held(Code::ScopeHeld, by, self.unblock.get(&by.task_id).copied(), &self.now);
                let join =
                    (self.binding.is_none() && self.park.is_none()).then(|| format!("saf task join {}", by.task_id));
                self.park.iter().chain(&join).fold(problem.at(path).fix(self.leave_out(path)), Problem::fix)
            }
            Refusal::RiskExceeds { path, found, task, allowed } => {
                let message =
                    format!("it {} ({}), and the contract of {} is {allowed}", found.why(), found.risk(), task.task_id);
                let raise = self.amend(task, &format!("--risk {}", found.risk()));
                raise
                    .into_iter()
                    .fold(Problem::new(Code::RiskExceedsContract, message).at(path), Problem::fix)
                    .fix(self.leave_out(path))
            }
            Refusal::BudgetExceeded { task, dimension, used, limit, alone } => {
                let message = format!(
                    "{} would use {used} of its {limit} {dimension}; commit less, or go on in a new task",
                    task.task_id
                );
                let problem = Problem::new(Code::BudgetExceeded, message);
                let go_on = self.holds(&task.task_id) && !alone;
                let new_task = format!(
                    "saf task close && {}",
                    self.claim(&format!("More of {}", task.task_id), &task.scope_prefixes)
                );
                let problem = if go_on { problem.fix(self.commit_again_after(Some(new_task))) } else { problem };
                problem.fix(self.leave_out_words(":/"))
            }
            Refusal::LeaseExpired(lease) => {
                let can_reclaim = self.holds(&lease.task_id) && !self.taken.contains(&lease.task_id);
                let problem = task_ended(lease, &self.now);
                if can_reclaim { problem.fix("saf task reclaim") } else { problem }.fix(self.let_go())
            }
            Refusal::LeaseLost(loss) => self.lease_lost(loss),
            Refusal::TaskRequired { paths } => {
                let claim = self.binding.is_none().then(|| self.claim_for(paths));
                Problem::new(Code::TaskRequired, "the policy sets `require_task`, and this commit belongs to no task")
                    .fix(self.commit_again_after(claim))
            }
            Refusal::SecretFound { path, kind, line } => {
                let message = line.map_or_else(|| format!("it is {kind}"), |line| format!("line {line} adds {kind}"));
                Problem::new(Code::SecretFound, message).at(path).fix(self.leave_out(path))
            }
            Refusal::PolicyBroken(fault) => {
                let path = RepoPath::new(fault.file.path());
                Problem::new(Code::PolicyInvalid, fault).at(&path).fix(self.leave_out(&path))
            }
            Refusal::PolicyUnusable(fault) => {
                let path = RepoPath::new(fault.file.path());
                let message = format!("{fault}; repair it in a commit of its own, here and on the protected branch");
                Problem::new(Code::PolicyInvalid, message)
                    .at(&path)
                    .fix(format!("git log -p -1 -- {}", self.pathspec(&path)))
            }
            Refusal::ProtectedRef { name, deleted } => {
                let act = if *deleted { "delete it" } else { "drop commits that it has" };
                let problem =
                    Problem::new(Code::ProtectedRef, format!("`{name}` is protected, and this push would {act}"));
                self.other_ways.iter().fold(problem, Problem::fix)
            }
            Refusal::ApprovalInvalid(why) => Problem::new(Code::ApprovalInvalid, why).fix("saf approval list"),
            Refusal::ApprovalRequired { name, risk, path, why } => {
                let message = format!(
                    "{why}, and {risk} work needs review to enter `{name}`; push a branch, and open a pull request or have a reviewer run `saf approve` on it"
                );
                let way_out = ". With no reviewer named, `solo` (for work without a lease), `allowed_signers` or `CODEOWNERS` may be pushed alone";
                let message = if self.lacks_reviewer { message + way_out } else { message };
                let problem = path.iter().fold(Problem::new(Code::ApprovalRequired, message), Problem::at);
                self.other_ways.iter().fold(problem, Problem::fix)
            }
        }
    }

    fn lease_lost(&self, loss: &Loss) -> Problem {
        let lost = |message: String| Problem::new(Code::LeaseLost, message);
        match loss {
            Loss::Replaced { token, by } => {
                let id = &by.task_id;
                let problem = lost(format!(
                    "{id} belongs to {} with token {}; this work has token {token}",
                    by.actor, by.fencing_token
                ));
                let adopt = format!("git commit --allow-empty -m 'Adopt the work of {id}'");
                if self
                    .binding
                    .as_ref()
                    .is_some_and(|binding| binding.lease.task == *id && binding.lease.token == by.fencing_token)
                {
                    problem.fix(adopt)
                } else if by.is_live(&self.now) {
                    let let_go = self.park.clone().unwrap_or_else(|| self.let_go().to_owned());
                    problem.fix(let_go).fix(format!("saf task reclaim {id} --force --reason 'Taking it back'"))
                } else {
                    let adopt = self.park.as_ref().map(|_| format!(" && {adopt}")).unwrap_or_default();
                    problem.fix(self.reclaim(id) + &adopt)
                }
            }
            Loss::Aborted(lease) => {
                let is_taken = self.taken.contains(&lease.task_id);
                let since = if is_taken { ", and another task holds its paths" } else { "" };
                let problem =
                    lost(format!("{} was {}{since}", lease.task_id, lease.next_state.to_string().to_lowercase()));
                let problem = if is_taken { problem } else { problem.fix(self.reclaim(&lease.task_id)) };
                problem.fix(self.park.clone().unwrap_or_else(|| self.let_go().to_owned()))
            }
            Loss::NotInLedger(id) => {
                let let_go = self.is_bound_to(id).then(|| self.let_go().to_owned());
                lost(format!("{id} is not in the ledger")).fix(self.commit_again_after(let_go))
            }
        }
    }
}

/// Says who holds `lease`, and offers the gentle way to end it if there is one.
pub fn task_held(code: Code, lease: &Lease, unblock: Option<Unblock>, now: &Timestamp) -> Problem {
    let Lease { actor, task_id, expires_at, .. } = lease;
    let left = rough_duration(expires_at.unix() - now.unix());
    let held = format!("held by {actor} for {task_id} until {expires_at} ({left} left)");
    match unblock {
        None => Problem::new(code, held),
        Some(Unblock::Sweep) => Problem::new(code, held + "; its branch has been merged").fix("saf task sweep"),
        Some(Unblock::Close) => {
            Problem::new(code, held + "; its worktree is gone").fix(format!("saf task close {task_id}"))
        }
    }
}

/// Says how a lease that is not live came to its end.
pub fn task_ended(lease: &Lease, now: &Timestamp) -> Problem {
    let Lease { task_id, expires_at, next_state, .. } = lease;
    let message = match lease.terminal && (*next_state != crate::lease::State::Aborted || now < expires_at) {
        true => format!("{task_id} has ended, in state {next_state}"),
        false => format!("the lease on {task_id} expired at {expires_at}"),
    };
    Problem::new(Code::LeaseExpired, message)
}
