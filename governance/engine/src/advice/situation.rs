//! What the ledger and the worktree's task mean for a fix.

use std::collections::BTreeSet;

use saf_report::{Problem, Situation, Undo, scopes_for, wider_scope};
use saf_rules::risk::Risk;
use saf_rules::scope::Scope;
use saf_rules::violation::{Loss, Violation, ViolationKind};

use crate::facts::Gatherer;
use crate::labels::Labels;
use crate::merged::way_to_unblock;

/// With more paths out of scope than this, a fix names their directories.
const FEW_PATHS: usize = 8;

/// Words `violations` for a reader who has staged and committed nothing of it.
pub(crate) fn problems(gatherer: &Gatherer, violations: &[Violation]) -> Vec<Problem> {
    saf_report::problems(violations, &situation(gatherer, Undo::Nothing, violations))
}

/// What cannot be read here makes the fixes less exact, and does not hide the refusal.
pub(crate) fn situation(gatherer: &Gatherer, undo: Undo, violations: &[Violation]) -> Situation {
    let kinds = || violations.iter().map(|violation| &violation.kind);
    let by_directory = kinds().filter(|kind| matches!(kind, ViolationKind::OutOfScope { .. })).count() > FEW_PATHS;
    let head = gatherer.cx().repo().refs().head().ok().flatten();
    let policy = gatherer.reader().policy_for_child_of(&Vec::from_iter(head)).ok();
    let (mut in_the_way, mut unclaimed, mut risks) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    // The scopes that a fix might ask for.
    let mut wanted: Vec<Scope> = Vec::new();
    for kind in kinds() {
        match kind {
            ViolationKind::ScopeHeld { by, .. } => drop(in_the_way.insert(&by.task_id)),
            ViolationKind::TaskRequired { paths } => unclaimed.extend(paths),
            ViolationKind::OutOfScope { path, task } => wanted.extend(wider_scope(task, path, by_directory)),
            ViolationKind::BudgetExceeded { task, .. } => {
                risks.extend(
                    gatherer.ledger().task(&task.task_id).ok().flatten().map(|task| task.contract.effective_risk),
                );
            }
            _ => {}
        }
        if let ViolationKind::OutOfScope { task, .. }
        | ViolationKind::RiskExceeds { task, .. }
        | ViolationKind::BudgetExceeded { task, .. }
        | ViolationKind::LeaseExpired(task)
        | ViolationKind::LeaseLost(Loss::Aborted(task) | Loss::Replaced { by: task, .. }) = kind
            && !task.is_live(gatherer.now())
        {
            wanted.extend(task.scope_prefixes.iter().cloned());
        }
    }
    wanted.extend(scopes_for(unclaimed.iter().copied(), |_| true).unwrap_or_default());
    wanted.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    wanted.dedup();
    let live = gatherer.ledger().live_tasks(gatherer.now(), |other| other.overlaps(&wanted)).unwrap_or_default();
    let mut live_leases = Vec::from_iter(live.iter().map(|task| task.lease().clone()));
    // Leases may overlap on a shared path.
    let is_shared = |scope: &Scope| policy.as_ref().is_some_and(|policy| policy.settings.is_shared(&scope.as_path()));
    live_leases.iter_mut().for_each(|lease| lease.scope_prefixes.retain(|scope| !is_shared(scope)));
    if let Some(policy) = &policy {
        risks.extend(unclaimed.iter().map(|path| policy.sensitive.classify(path).risk()));
    }
    let unblock = |id| way_to_unblock(gatherer.cx(), gatherer.ledger(), id, gatherer.reader().protected());
    let labels = Labels::new(gatherer.cx());
    let label = |kind: &ViolationKind| match kind {
        ViolationKind::ScopeHeld { by, .. } => Some((by.task_id.clone(), labels.of(by))),
        _ => None,
    };
    Situation {
        automatic_lease: policy
            .as_ref()
            .filter(|policy| policy.settings.require_task && gatherer.cx().agent().is_some())
            .map(|policy| policy.settings.automatic_lease),
        labels: kinds().filter_map(label).collect(),
        directory: gatherer.cx().repo().work_tree().prefix(),
        sees_worktree: gatherer.worktree().is_some(),
        binding: gatherer.binding().cloned(),
        has_live_lease: gatherer.binding().is_some() && matches!(gatherer.lease_violation(), Ok(None)),
        requires_task: policy.is_some_and(|policy| policy.settings.require_task),
        unblock: in_the_way.into_iter().filter_map(|id| Some((id.clone(), unblock(id)?))).collect(),
        live_leases,
        risk_to_claim: risks.into_iter().max().unwrap_or(Risk::R1),
        by_directory,
        ..Situation::new(gatherer.now().clone(), undo)
    }
}
