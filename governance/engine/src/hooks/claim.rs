//! Lets a commit or a push mend its task, where the guard would have done so had it seen the paths in time.

use saf_rules::check::Facts;
use saf_rules::code::Code;
use saf_rules::lease::upkeep::Work;
use saf_rules::risk::Risk;
use saf_rules::violation::{Loss, Violation, ViolationKind};

use crate::context::Context;
use crate::error::Result;
use crate::facts::{Decision, Gatherer, gather_and_check};
use crate::tasks::{Network, Occasion, keep_up};
use crate::worktree_status::WorktreeStatus;

/// For a commit that Git makes without `pre-commit`, such as a merge or a cherry-pick. It comes before the trailer is
/// written, and refuses nothing.
pub fn claim_for_next_commit(cx: &Context) {
    let check = || -> Result<Decision> {
        let (gatherer, parents) = (Gatherer::offline(cx)?, cx.repo().refs().pending_parents()?);
        gather_and_check(|precision| gatherer.staged_facts(&parents, precision))
    };
    if cx.agent().is_some()
        && !cx.is_rebasing()
        && let Ok(Decision { facts, violations }) = check()
    {
        claim_staged(cx, &facts, &violations);
    }
}

/// Returns whether the staged change is worth checking again. It may get a new task, which then needs all its paths.
pub(super) fn claim_staged(cx: &Context, facts: &Facts, violations: &[Violation]) -> bool {
    let is_about_the_task = |violation: &Violation| {
        use ViolationKind::{LeaseExpired, OutOfScope, RiskExceeds, ScopeHeld, TaskRequired};
        matches!(
            violation.kind,
            OutOfScope { .. } | ScopeHeld { .. } | RiskExceeds { .. } | TaskRequired { .. } | LeaseExpired(_)
        ) || is_unclaimed(violation)
    };
    let Some(staged) = facts.commits.first().filter(|_| violations.iter().any(is_about_the_task)) else { return false };
    let risks = staged.changes.iter().map(|change| staged.policy.sensitive.classify_change(change).risk());
    let paths = staged.changes.iter().map(|change| change.path.clone()).collect();
    mend(cx, Work { paths, risk: risks.max().unwrap_or_default(), needs_lease: true }, Network::Briefly)
}

/// The same for commits that have been made, and so have their task already.
pub(super) fn claim_committed(cx: &Context, violations: &[Violation], network: Network) -> bool {
    let (bound_to, mut work) = (cx.bound_task_id(), Work { paths: Vec::new(), risk: Risk::R0, needs_lease: false });
    for violation in violations {
        match &violation.kind {
            ViolationKind::OutOfScope { path, task } if Some(&task.task_id) == bound_to.as_ref() => {
                work.paths.push(path.clone());
            }
            ViolationKind::RiskExceeds { found, task, .. } if Some(&task.task_id) == bound_to.as_ref() => {
                work.risk = work.risk.max(found.risk());
            }
            ViolationKind::LeaseExpired(_) => {}
            _ if is_unclaimed(violation) => {}
            _ => continue,
        }
        work.needs_lease = true;
    }
    work.needs_lease && mend(cx, work, network)
}

/// The task may be one whose claim was deferred.
fn is_unclaimed(violation: &Violation) -> bool {
    matches!(violation.kind, ViolationKind::LeaseLost(Loss::NotInLedger(_)))
}

/// If this fails, the refusal stands, and has its own fix.
fn mend(cx: &Context, work: Work, network: Network) -> bool {
    let has_deferred =
        || cx.local().worktree().is_ok_and(|state| state.binding.is_some_and(|it| it.deferred.is_some()));
    if cx.agent().is_none() && !has_deferred() {
        return false;
    }
    let is_approved = cx.agent().is_some_and(|agent| agent.is_approved(Code::ScopeChange));
    let occasion = Occasion { work, is_approved, network, ..Occasion::default() };
    WorktreeStatus::of(cx).is_ok_and(|status| keep_up(&status, &occasion).is_ok_and(|report| report.has_acted))
}
