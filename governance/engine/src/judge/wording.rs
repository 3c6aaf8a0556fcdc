//! Gathers what it takes to word findings with fixes that work.

use std::collections::{BTreeSet, HashSet};

use saf_rules::judge::{Advice, Loss, Refusal, Undo, scopes_for, wider_scope};
use saf_rules::problem::Problem;
use saf_rules::risk::Risk;
use saf_rules::scope::Scope;

use super::{Finding, Judge, Vantage};

/// With more stray paths than this, a fix names their directories.
const FEW_PATHS: usize = 8;

impl Judge<'_> {
    /// What cannot be read here makes the advice less exact, and does not hide the refusal.
    pub fn advice(&self, undo: Undo, findings: &[Finding]) -> Advice {
        let refusals = || findings.iter().map(|finding| &finding.refusal);
        let by_directory =
            refusals().filter(|refusal| matches!(refusal, Refusal::OutOfScope { .. })).count() > FEW_PATHS;
        let head = self.cx.repo.head().ok().flatten();
        let policy = self.policy_after(&Vec::from_iter(head)).ok();
        let (mut in_the_way, mut unclaimed, mut risks) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        // The scopes that a fix might ask for.
        let mut wanted: Vec<Scope> = Vec::new();
        for refusal in refusals() {
            match refusal {
                Refusal::ScopeHeld { by, .. } => drop(in_the_way.insert(&by.task_id)),
                Refusal::TaskRequired { paths } => unclaimed.extend(paths),
                Refusal::OutOfScope { path, task } => wanted.extend(wider_scope(task, path, by_directory)),
                Refusal::BudgetExceeded { task, .. } => {
                    risks.extend(
                        self.ledger.task(&task.task_id).ok().flatten().map(|task| task.contract.effective_risk),
                    );
                }
                _ => {}
            }
            if let Refusal::OutOfScope { task, .. }
            | Refusal::RiskExceeds { task, .. }
            | Refusal::BudgetExceeded { task, .. }
            | Refusal::LeaseExpired(task)
            | Refusal::LeaseLost(Loss::Aborted(task) | Loss::Replaced { by: task, .. }) = refusal
                && !task.is_live(&self.now)
            {
                wanted.extend(task.scope_prefixes.iter().cloned());
            }
        }
        wanted.extend(scopes_for(unclaimed.iter().copied(), |_| true).unwrap_or_default());
        wanted.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        wanted.dedup();
        let live = self.ledger.live_tasks(&self.now, |other| other.overlaps(&wanted)).unwrap_or_default();
        let mut live_leases = Vec::from_iter(live.iter().map(|task| task.lease().clone()));
        // Leases may overlap on a shared path.
        let is_shared =
            |scope: &Scope| policy.as_ref().is_some_and(|policy| policy.settings.is_shared(&scope.as_path()));
        live_leases.iter_mut().for_each(|lease| lease.scope_prefixes.retain(|scope| !is_shared(scope)));
        if let Some(policy) = &policy {
            risks.extend(unclaimed.iter().map(|path| policy.sensitive.classify(path).risk()));
        }
        let unblock = |id| self.cx.way_to_unblock(&self.ledger, id, self.protected.as_ref());
        Advice {
            directory: self.cx.repo.prefix(),
            sees_worktree: self.vantage == Vantage::Clone,
            binding: self.worktree.binding.clone(),
            requires_task: policy.is_some_and(|policy| policy.settings.require_task),
            unblock: in_the_way.into_iter().filter_map(|id| Some((id.clone(), unblock(id)?))).collect(),
            live_leases,
            risk_to_claim: risks.into_iter().max().unwrap_or(Risk::R1),
            by_directory,
            ..Advice::new(self.now.clone(), undo)
        }
    }
}

/// Words the findings, each problem once.
pub(crate) fn problems(findings: &[Finding], advice: &Advice) -> Vec<Problem> {
    // One claim must cover every commit that lacks a task, but for the paths that others hold.
    let (mut unclaimed, mut held) = (BTreeSet::new(), BTreeSet::new());
    for finding in findings {
        match &finding.refusal {
            Refusal::TaskRequired { paths } => unclaimed.extend(paths),
            Refusal::ScopeHeld { path, .. } => drop(held.insert(path)),
            _ => {}
        }
    }
    let task_required =
        Refusal::TaskRequired { paths: unclaimed.difference(&held).map(|path| (*path).clone()).collect() };
    let worded = findings.iter().map(|Finding { commit, refusal }| {
        let refusal = if matches!(refusal, Refusal::TaskRequired { .. }) { &task_required } else { refusal };
        Problem { commit: commit.map(|id| id.to_string()), ..advice.problem(refusal) }
    });
    let mut seen = HashSet::new();
    worded.filter(|problem| seen.insert((problem.code, problem.message.clone(), problem.path.clone()))).collect()
}
