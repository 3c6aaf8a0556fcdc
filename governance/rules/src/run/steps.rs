//! The checks between the steps of a run.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::settings::Provider;
use crate::autonomy::unrestricted_flag;
use crate::binding::Binding;
use crate::check::check_worktree;
use crate::code::Code;
use crate::contract::Contract;
use crate::risk::Risk;
use crate::spending::Counters;
use crate::task::Task;
use crate::time::Timestamp;
use crate::violation::RunViolation;

/// The budgets that are not added up over a run: two limit each item, and one limits how many run at once.
pub const NOT_SUMMED: [&str; 3] = ["attempts", "retries", "concurrent_children"];

/// A provider may not be started with its own permission checks off.
#[must_use]
pub fn check_provider(provider: &Provider) -> Option<RunViolation> {
    let program = Path::new(provider.argv.first()?).file_stem().unwrap_or_default().to_string_lossy();
    let flag = unrestricted_flag(&program, &provider.argv)?;
    Some(RunViolation::PermissionChecksOff { provider: provider.name.clone(), flag })
}

/// Gaffer does no R3 work, and R2 work only with a reviewer.
#[must_use]
pub fn check_plan_risk(contract: &Contract, has_reviewer: bool) -> Option<RunViolation> {
    let reasons = contract.risk_reasons.clone();
    match contract.effective_risk {
        Risk::R3 => Some(RunViolation::PlanIsR3 { reasons }),
        Risk::R2 if !has_reviewer => Some(RunViolation::PlanNeedsReviewer { reasons }),
        _ => None,
    }
}

/// Whether an item that has had `attempts` may have another, in a run that has made `worker_calls`.
#[must_use]
pub fn check_attempt_left(
    contract: &Contract,
    attempts: u64,
    worker_calls: u64,
    max_worker_calls: u64,
) -> Option<RunViolation> {
    for (budget, needed, limit) in [
        ("attempts", attempts + 1, contract.limit("attempts")),
        ("retries", attempts, contract.limit("retries")),
        ("max_worker_calls", worker_calls + 1, Some(max_worker_calls)),
    ] {
        if let Some(limit) = limit.filter(|limit| needed > *limit) {
            return Some(RunViolation::NoAttemptLeft { budget, limit });
        }
    }
    None
}

/// What a run has left of each budget, as the limits for an item's task.
pub fn budgets_left(contract: &Contract, counters: &Counters) -> BTreeMap<String, u64> {
    let mut left = BTreeMap::new();
    for name in contract.budgets.keys() {
        let Some(limit) = contract.limit(name) else { continue };
        let used = if NOT_SUMMED.contains(&name.as_str()) { 0 } else { counters.used(name) };
        // A contract's limits start at 1, except that of money, which may have been 0 from the start.
        left.insert(name.clone(), limit.saturating_sub(used).max(1).min(limit));
    }
    left
}

/// The task that an attempt has `claimed` must pass the fence, and be unchanged. `current` is what the ledger has.
///
/// The fence alone would let a worker widen its own task, since it accepts every token of the same worktree.
#[must_use]
pub fn check_lease(claimed: &Task, current: Option<&Task>, now: &Timestamp) -> Option<RunViolation> {
    let binding = Binding::given(claimed.trailer(), now.clone(), false);
    let is_lost = check_worktree(&binding, claimed.lease().worktree_id.as_str(), current, now).is_some();
    let was_amended = current.is_some_and(|task| task.trailer() != binding.lease);
    (is_lost || was_amended).then(|| RunViolation::LeaseChanged(claimed.id().clone()))
}

/// What a worker says can fail its attempt. Saying `complete` does not pass it: its change is still checked.
#[must_use]
pub fn check_worker_answer(answer: &Value) -> Option<RunViolation> {
    let summary = answer["summary"].as_str().unwrap_or_default().to_owned();
    match answer["status"].as_str() {
        Some("complete") => None,
        Some(status @ ("partial" | "failed")) => {
            Some(RunViolation::WorkerGaveUp { status: status.to_owned(), summary })
        }
        Some("blocked") => Some(RunViolation::WorkerBlocked { summary }),
        _ => Some(RunViolation::WorkerStatusUnknown),
    }
}

/// How an attempt fails if `saf check` finds a problem with this code in its commit.
pub fn failure_class(problem: Code) -> Option<Code> {
    match problem {
        Code::SecretFound | Code::PolicyInvalid => Some(Code::SecurityRisk),
        Code::OutOfScope | Code::ScopeHeld => Some(Code::ScopeViolation),
        Code::BudgetExceeded => Some(Code::BudgetExhausted),
        // Gaffer raises the task's risk instead, if it has a reviewer.
        Code::RiskExceedsContract => None,
        _ => Some(Code::BlockedRequirement),
    }
}

/// The most serious [`failure_class`] of these problems.
pub fn worst_failure_class(problems: &[Code]) -> Option<Code> {
    [Code::SecurityRisk, Code::ScopeViolation, Code::BudgetExhausted, Code::BlockedRequirement]
        .into_iter()
        .find(|class| problems.iter().any(|problem| failure_class(*problem) == Some(*class)))
}

pub fn has_verdict(review: &Value) -> bool {
    matches!(review["verdict"].as_str(), Some("SHIP" | "FIX_FIRST" | "RETHINK"))
}

#[must_use]
pub fn check_review(review: &Value) -> Option<RunViolation> {
    (review["verdict"] != "SHIP").then(|| RunViolation::ReviewRejected {
        verdict: review["verdict"].to_string(),
        summary: review["summary"].as_str().unwrap_or_default().to_owned(),
    })
}
