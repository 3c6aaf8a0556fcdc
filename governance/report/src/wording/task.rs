//! Words what is wrong with a request to claim, change or end a task, and the state of a lease that is in the way.

use saf_rules::code::Code;
use saf_rules::ids::TaskId;
use saf_rules::lease::{Lease, State};
use saf_rules::scope;
use saf_rules::time::{Timestamp, rough_duration};
use saf_rules::violation::{LoweredRisk, Mismatch, TaskViolation};

use crate::fix::task::TaskFixes;
use crate::problem::Problem;
use crate::situation::{Situation, Unblock};

pub(crate) const RESET_BUDGET: &str = "saf budget reset --reason 'Go on'";

/// The violation in one phrase, for use inside another message. It does not depend on the time or the reader.
pub fn task_reason(violation: &TaskViolation) -> String {
    plain_problem(violation).message
}

/// A worker who runs into a lease is also told how long it has left, and what to do about it.
pub(super) fn to_problem(violation: &TaskViolation, situation: &Situation) -> Problem {
    let now = &situation.now;
    let held = |lease| task_held(Code::TaskHeld, lease, None, situation);
    match violation {
        TaskViolation::Overlap { scope, by } => {
            task_held(Code::ScopeHeld, by, situation.unblock.get(&by.task_id).copied(), situation)
                .at(scope)
                .fix(format!("saf task show {}", by.task_id))
        }
        TaskViolation::WaitCycle { is_all: true, .. } => plain_problem(violation).fix("saf task close"),
        TaskViolation::WaitCycle { scopes, .. } => {
            plain_problem(violation).fix(TaskFixes(situation).drop_scopes(scopes))
        }
        TaskViolation::Held(lease) => held(lease).fix(format!("saf task show {}", lease.task_id)),
        TaskViolation::CloseNeedsForce { lease, has_joined } => {
            let problem = if *has_joined { held(lease).fix("saf task leave") } else { held(lease) };
            problem.fix(format!("saf task close {} --force --reason 'No longer needed'", lease.task_id))
        }
        TaskViolation::ReclaimNeedsForce(lease) => held(lease)
            .fix(format!("saf task join {}", lease.task_id))
            .fix(format!("saf task reclaim {} --force --reason 'Taking it over'", lease.task_id)),
        TaskViolation::NotLive(lease) => task_ended(lease, now).fix(format!("saf task reclaim {}", lease.task_id)),
        _ => plain_problem(violation),
    }
}

fn plain_problem(violation: &TaskViolation) -> Problem {
    use TaskViolation::*;

    let denied = |message: String| Problem::new(Code::LeaseDenied, message);
    let invalid = |message: String| Problem::new(Code::ContractInvalid, message);
    let not_in_ledger = |id| Problem::new(Code::NoTask, format!("{id} is not in the ledger"));
    match violation {
        NoTask => Problem::new(Code::NoTask, "this worktree has no task").fix("saf task list"),
        Unknown(id) => not_in_ledger(id).fix("saf task list --all"),
        NeverClaimed(id) => not_in_ledger(id),
        WorktreeBound(binding) => {
            let message = format!("this worktree already has {}, and a worktree holds one task", binding.lease.task);
            let fix = if binding.joined { "saf task leave" } else { "saf task close" };
            Problem::new(Code::WorktreeBound, message).fix(fix)
        }
        OnlyJoined(id) => {
            let message = format!("this worktree has only joined {id}; its holder changes the lease");
            Problem::new(Code::TaskHeld, message).fix("saf task leave")
        }
        Overlap { scope, by } => {
            let Lease { task_id, actor, expires_at, .. } = &**by;
            let message =
                format!("scope `{scope}` overlaps {task_id}, held by {actor}{} until {expires_at}", by.label());
            Problem::new(Code::ScopeHeld, message)
        }
        WaitCycle { tasks, scopes, .. } => {
            let (cycle, scopes) = (wait_cycle(tasks), scope::list(scopes));
            let message =
                format!("{cycle}, a deadlock; commit and push your work on {scopes}, give that up, and wait again");
            Problem::new(Code::ScopeHeld, message)
        }
        Held(lease) | CloseNeedsForce { lease, .. } | ReclaimNeedsForce(lease) => {
            let Lease { task_id, actor, expires_at, .. } = &**lease;
            Problem::new(Code::TaskHeld, format!("{task_id} is held by {actor}{} until {expires_at}", lease.label()))
        }
        NotHolder(lease) => {
            let Lease { task_id, fencing_token: token, actor, worktree_id, .. } = &**lease;
            let message =
                format!("{task_id} has fencing token {token} and belongs to {actor} in worktree {worktree_id}");
            Problem::new(Code::LeaseLost, message)
        }
        NotLive(lease) => how_it_ended(lease, !lease.terminal),
        NoTransition { from, to } => {
            let route = from.route_to(*to).unwrap_or_default();
            let steps = Vec::from_iter(route.iter().map(|state| format!("saf task state {state}")));
            let problem = denied(format!("no transition leads from {from} to {to}"));
            if steps.is_empty() { problem } else { problem.fix(steps.join(" && ")) }
        }
        ExpiryPassed(expires_at) => denied(format!("`expires_at` ({expires_at}) has already passed")),
        ExpiryTooLate { expires_at, max_hours } => invalid(format!(
            "a lease may last {max_hours} hours at most (`max_expiry_hours`), and this one would last until {expires_at}"
        )),
        SecretInEvent(place) => denied(format!("`{place}` holds secret-like text")),
        InvalidEvent(error) => denied(error.clone()),
        RiskLowered(lowered) => invalid(risk_lowered(lowered)),
        ClaimLowersRisk(lowered) => invalid(risk_lowered(lowered) + "; new work can take another id"),
        InvalidScope(error) => invalid(error.to_string()),
        ScopeNotInTask { scope, scopes } => {
            invalid(format!("`{scope}` is not one of the task's scopes: {}", scope::list(scopes)))
        }
        NoScopeLeft => invalid("the task would have no scope left".into()).fix("saf task close"),
        InvalidPayload(error) => Problem::new(Code::InputInvalid, format!("the payload is invalid: {error}")),
        PayloadLacks(field) => Problem::new(Code::InputInvalid, format!("the payload lacks `{field}`")),
        NoEvents => Problem::new(Code::NoTask, "the task has no events"),
        StaleRecord { lease, mismatch } => Problem::new(Code::LeaseLost, stale_record(lease, *mismatch)),
        Stopped { task_id, reason } => {
            Problem::new(Code::BudgetBreaker, format!("{task_id} is stopped: {reason}")).fix(RESET_BUDGET)
        }
    }
}

fn wait_cycle(tasks: &[TaskId]) -> String {
    format!("{} wait for each other", Vec::from_iter(tasks.iter().map(TaskId::as_str)).join(" and "))
}

/// For the tasks of a cycle that go on waiting.
pub fn wait_cycle_note(tasks: &[TaskId]) -> String {
    format!("{}, a deadlock; the last to start is being told to give way, so this goes on waiting", wait_cycle(tasks))
}

fn risk_lowered(LoweredRisk { task_id, present, asked }: &LoweredRisk) -> String {
    format!("{task_id} is {present}, and its risk cannot be lowered to {asked}")
}

fn stale_record(lease: &Lease, mismatch: Mismatch) -> String {
    match mismatch {
        Mismatch::Task => format!("the chain is for another task, {}", lease.task_id),
        Mismatch::Ended => format!("the lease is terminal, in state {}", lease.next_state),
        Mismatch::Expired => format!("the lease expired at {}", lease.expires_at),
        Mismatch::Token(token) => format!("the fencing token is {}, not {token}", lease.fencing_token),
        Mismatch::Actor => format!("the lease belongs to another actor, `{}`", lease.actor),
        Mismatch::Worktree => format!("the lease belongs to another worktree, `{}`", lease.worktree_id),
        Mismatch::Scopes => format!("the lease has other scopes: {}", scope::list(&lease.scope_prefixes)),
    }
}

/// Says who holds `lease`, and offers a way to end it without force if there is one.
pub(super) fn task_held(code: Code, lease: &Lease, unblock: Option<Unblock>, situation: &Situation) -> Problem {
    let Lease { actor, task_id, expires_at, .. } = lease;
    let left = rough_duration(expires_at.unix() - situation.now.unix());
    let label = situation.labels.get(task_id).cloned().unwrap_or_else(|| lease.label());
    let held = format!("held by {actor}{label} for {task_id} until {expires_at} ({left} left)");
    match unblock {
        None => Problem::new(code, held),
        Some(Unblock::Sweep) => Problem::new(code, held + "; its branch has been merged").fix("saf task sweep"),
        Some(Unblock::Close) => {
            Problem::new(code, held + "; its worktree is gone").fix(format!("saf task close {task_id}"))
        }
    }
}

/// Says how a lease that is not live came to its end.
pub(super) fn task_ended(lease: &Lease, now: &Timestamp) -> Problem {
    // An expiry that the ledger has recorded leaves the task in `ABORTED`.
    let has_expired = !lease.terminal || (lease.next_state == State::Aborted && *now >= lease.expires_at);
    how_it_ended(lease, has_expired)
}

fn how_it_ended(Lease { task_id, expires_at, next_state, .. }: &Lease, has_expired: bool) -> Problem {
    let message = if has_expired {
        format!("the lease on {task_id} expired at {expires_at}")
    } else {
        format!("{task_id} has ended, in state {next_state}")
    };
    Problem::new(Code::LeaseExpired, message)
}
