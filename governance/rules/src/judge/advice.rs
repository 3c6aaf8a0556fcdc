//! Words a refusal, with commands that work in the reader's state and lose nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::commands::{Remedy, meant_directory, wider_scope};
use super::{Binding, Loss, Refusal, Undo};
use crate::ids::TaskId;
use crate::lease::Lease;
use crate::path::RepoPath;
use crate::problem::{Code, Problem};
use crate::risk::Risk;
use crate::scope::{self, Scope};
use crate::time::{Timestamp, rough_duration};

/// How a lease that is in the way can be ended without force.
#[derive(Clone, Copy, Debug)]
pub enum Unblock {
    Sweep,
    /// Its worktree was in this clone, and is gone.
    Close,
}

/// An approval of this work as it was before a rebase or an amend.
#[derive(Clone, Debug)]
pub struct VoidApproval {
    pub id: String,
    pub commit: String,
}

/// The facts that decide which fixes are offered.
#[derive(Clone, Debug)]
pub struct Advice {
    pub now: Timestamp,
    /// The user's directory, from the repository root: empty, or ending in `/`.
    pub directory: Vec<u8>,
    pub undo: Undo,
    /// The paths whose staged content is neither committed nor in the work tree.
    pub only_staged: BTreeSet<RepoPath>,
    /// False on a server, which does not know what task the reader has.
    pub sees_worktree: bool,
    pub binding: Option<Binding>,
    pub requires_task: bool,
    pub unblock: BTreeMap<TaskId, Unblock>,
    /// The live leases that a claim, reclaim or amend in a fix could run into.
    pub live_leases: Vec<Lease>,
    /// The risk that a new task for the work needs.
    pub risk_to_claim: Risk,
    /// Whether so many paths stray that a fix should name directories.
    pub by_directory: bool,
    /// Whether the protected branch names no reviewer.
    pub lacks_reviewer: bool,
    pub void_approval: Option<VoidApproval>,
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
            only_staged: BTreeSet::new(),
            sees_worktree: true,
            binding: None,
            requires_task: false,
            unblock: BTreeMap::new(),
            live_leases: Vec::new(),
            risk_to_claim: Risk::R1,
            by_directory: false,
            lacks_reviewer: false,
            void_approval: None,
            park: None,
            other_ways: Vec::new(),
        }
    }

    pub fn problem(&self, refusal: &Refusal) -> Problem {
        let (problem, remedies) = self.describe(refusal);
        let mut problem = remedies.into_iter().fold(problem, |problem, remedy| remedy.add_to(problem));
        if !self.sees_worktree && problem.fix.as_ref().is_some_and(|fix| fix.starts_with("git push")) {
            problem.message += ". The fix takes this server to be your `origin`";
        }
        problem
    }

    /// What is wrong, and the ways out, the best first.
    fn describe(&self, refusal: &Refusal) -> (Problem, Vec<Remedy>) {
        match refusal {
            Refusal::OutOfScope { path, task } => {
                let mut message = format!("{} covers {}", task.task_id, scope::list(&task.scope_prefixes));
                message.extend(meant_directory(task, path).map(|_| "; a directory's scope ends in `/`"));
                (Problem::new(Code::OutOfScope, message).at(path), vec![self.widen(task, path), self.leave_out(path)])
            }
            Refusal::ScopeHeld { path, by } => {
                let problem = task_held(Code::ScopeHeld, by, self.unblock.get(&by.task_id).copied(), &self.now);
                let mut remedies = vec![self.leave_out(path), Remedy::run(&self.park)];
                if self.binding.is_none() && matches!(self.undo, Undo::Nothing | Undo::Staged(_)) && self.sees_worktree
                {
                    let steps = vec![format!("saf task join {}", by.task_id)];
                    remedies.push(Remedy { steps, ..Remedy::words("a person may join that task") });
                }
                (problem.at(path), remedies)
            }
            Refusal::RiskExceeds { path, found, task, allowed } => {
                let message =
                    format!("it {} ({}), and the contract of {} is {allowed}", found.why(), found.risk(), task.task_id);
                let raise = self.amend(task, &format!("--risk {}", found.risk()));
                (Problem::new(Code::RiskExceedsContract, message).at(path), vec![raise, self.leave_out(path)])
            }
            Refusal::BudgetExceeded { task, dimension, used, limit, alone } => {
                let id = &task.task_id;
                let message =
                    format!("{id} would use {used} of its {limit} {dimension}; commit less, or go on in a new task");
                let mut remedies = Vec::new();
                if self.holds(task) && !alone && self.is_free(&task.scope_prefixes, Some(id)) {
                    let claim = self.claim(&format!("More of {id}"), &task.scope_prefixes);
                    remedies.push(self.redo_after(vec!["saf task close".to_owned(), claim]));
                }
                remedies.push(self.leave_out_everything());
                (Problem::new(Code::BudgetExceeded, message), remedies)
            }
            Refusal::LeaseExpired(lease) => {
                let id = &lease.task_id;
                let reclaim = match self.reclaim(lease, "") {
                    Some(_) if self.holds(lease) => Remedy::run(["saf task reclaim"]),
                    // A worktree that has only joined leaves that to the holder.
                    Some(_) if self.is_bound_to(id) => Remedy::default(),
                    Some(steps) => Remedy::run(steps),
                    None => Remedy::words(PATHS_TAKEN),
                };
                (task_ended(lease, &self.now), vec![reclaim, self.leave(id)])
            }
            Refusal::LeaseLost(loss) => self.lease_lost(loss),
            Refusal::TaskRequired { paths } => {
                let remedy = match self.claim_for(paths) {
                    _ if self.binding.is_some() => self.redo_after(Vec::new()),
                    Some(claim) => self.redo_after(vec![claim]),
                    None => Remedy::words("claim one for paths that are free, and commit under it"),
                };
                let message = "the policy sets `require_task`, and this commit belongs to no task";
                (Problem::new(Code::TaskRequired, message), vec![remedy])
            }
            Refusal::SecretFound { path, kind, line } => {
                let message = line.map_or_else(|| format!("it is {kind}"), |line| format!("line {line} adds {kind}"));
                (Problem::new(Code::SecretFound, message).at(path), vec![self.leave_out_secret(path)])
            }
            Refusal::PolicyBroken(fault) => {
                let path = RepoPath::new(fault.file.path());
                (Problem::new(Code::PolicyInvalid, fault).at(&path), vec![self.leave_out(&path)])
            }
            Refusal::PolicyUnusable(fault) => {
                let path = fault.file.path();
                let message = format!("{fault}; repair it in a commit of its own, here and on the protected branch");
                // This form works from any directory, and before the first commit.
                let show = Remedy::run([format!("git log -p -1 --all -- :/{path}")]);
                (Problem::new(Code::PolicyInvalid, message).at(path), vec![show])
            }
            Refusal::ProtectedRef { name, deleted } => {
                let act = match (deleted, name.starts_with("refs/heads/")) {
                    (true, _) => "delete it",
                    (false, true) => "drop commits that it has",
                    (false, false) => "move it; use a new name",
                };
                let message = format!("`{name}` is protected, and this push would {act}");
                (Problem::new(Code::ProtectedRef, message), self.other_ways())
            }
            Refusal::ApprovalInvalid(why) => {
                (Problem::new(Code::ApprovalInvalid, why), vec![Remedy::run(["saf approval list"])])
            }
            Refusal::ApprovalRequired { name, risk, path, why } => {
                let problem = Problem::new(Code::ApprovalRequired, self.approval_message(name, *risk, why));
                (path.iter().fold(problem, Problem::at), self.other_ways())
            }
        }
    }

    fn other_ways(&self) -> Vec<Remedy> {
        self.other_ways.iter().map(|command| Remedy::run([command])).collect()
    }

    fn widen(&self, task: &Lease, path: &RepoPath) -> Remedy {
        let is_free = |scope: &Scope| self.is_free(std::slice::from_ref(scope), Some(&task.task_id));
        let scope = wider_scope(task, path, self.by_directory).into_iter().chain(Scope::covering(path)).find(is_free);
        scope.map(|scope| self.amend(task, &self.scope_flag(&scope))).unwrap_or_default()
    }

    fn approval_message(&self, name: &str, risk: Risk, why: &str) -> String {
        let mut message = format!("{why}, and {risk} work needs review to enter `{name}`; ");
        message.extend(self.void_approval.as_ref().map(|approval| format!("{approval}; ")));
        message += "push a branch, and open a pull request or have a reviewer run `saf approve` on it";
        if self.lacks_reviewer {
            message += ". With no reviewer named, a person may push `solo` (for work without a lease), \
                        `allowed_signers` or `CODEOWNERS` alone";
        }
        message
    }

    fn lease_lost(&self, loss: &Loss) -> (Problem, Vec<Remedy>) {
        let park = Remedy::run(&self.park);
        let (message, remedies) = match loss {
            Loss::Replaced { token, by } => {
                let id = &by.task_id;
                let adoption = format!("Adopt the work of {id}");
                let remedies = if !by.is_live(&self.now) {
                    let reclaim = self.reclaim(by, "").map(|steps| self.adopt_after(steps, &adoption));
                    vec![reclaim.unwrap_or_default(), park, self.leave(id)]
                } else if self.has_token_of(by) {
                    vec![self.adopt_after(Vec::new(), &adoption)]
                } else {
                    let take_back = self.reclaim(by, " --force --reason 'Taking it back'");
                    let take_back =
                        take_back.map(|steps| Remedy { steps, ..Remedy::words("a person may take it back") });
                    vec![park, self.leave(id), take_back.unwrap_or_default()]
                };
                let Lease { actor, fencing_token, .. } = by;
                (format!("{id} belongs to {actor} with token {fencing_token}; this work has token {token}"), remedies)
            }
            Loss::Aborted(lease) => {
                let id = &lease.task_id;
                let reclaim = match self.is_free(&lease.scope_prefixes, Some(id)) {
                    true => Remedy::run(self.reclaim(lease, "").unwrap_or_default()),
                    false => Remedy::words(PATHS_TAKEN),
                };
                let message = format!("{id} was {}", lease.next_state.to_string().to_lowercase());
                (message, vec![reclaim, park, self.leave(id)])
            }
            Loss::NotInLedger(id) => {
                let remedy = if self.is_bound_to(id) { self.leave(id) } else { self.redo_after(Vec::new()) };
                (format!("{id} is not in the ledger"), vec![remedy])
            }
        };
        (Problem::new(Code::LeaseLost, message), remedies)
    }
}

const PATHS_TAKEN: &str = "another task holds its paths now";

impl std::fmt::Display for VoidApproval {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { id, commit } = self;
        write!(f, "a rebase or amend has voided approval {id}, which was for commit {commit:.12}")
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
