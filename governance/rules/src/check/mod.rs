//! The one check on commits and pushes. Every hook, the gates and the guard build [`Facts`] and call [`check`].
//!
//! To add a rule: give it a [`ViolationKind`], write it as a function in the file for its subject, call that from
//! `check_commit` or `check` below, and add rows to `tests.rs`. `docs/architecture.md` has the remaining steps.

mod content;
mod facts;
mod refs;
mod scopes;
mod task;
#[cfg(test)]
mod tests;

pub use self::facts::{
    BudgetFacts, CommitFacts, EntryFacts, Facts, FileSecrets, Operation, Origin, RefUpdateFacts, RuleGroups, TaskRef,
    WorktreeFacts,
};
use self::scopes::ScopeRules;
pub use self::task::{check_fence, check_worktree};
use crate::violation::{Violation, ViolationKind};

/// Returns every reason to refuse what `facts` describe.
#[must_use]
pub fn check(facts: &Facts) -> Vec<Violation> {
    // If the ref may not move at all, what is in the commits makes no difference.
    if let Operation::Push(update) = &facts.operation
        && let Some(kind) = refs::check_ref_update(update)
    {
        return vec![kind.into()];
    }
    let mut violations = Vec::from_iter(task::check_live_lease(facts).map(Violation::from));
    let scopes = ScopeRules::new(facts);
    for commit in &facts.commits {
        let kinds = check_commit(commit, facts.rule_groups(commit), &scopes);
        violations.extend(kinds.into_iter().map(|kind| commit.violation(kind)));
    }
    violations.extend(task::check_fences(facts));
    violations.extend(task::check_budgets(facts));
    violations.extend(refs::check_approvals(facts));
    violations
}

/// The rules that look at one commit.
fn check_commit(commit: &CommitFacts, groups: RuleGroups, scopes: &ScopeRules) -> Vec<ViolationKind> {
    let mut kinds = Vec::new();
    if groups.policy {
        kinds.extend(content::check_policy_files(commit));
    }
    if groups.secrets {
        kinds.extend(content::check_secrets(commit));
    }
    // The remaining rules would have to guess what a broken policy says.
    if !commit.policy.faults.is_empty() {
        return kinds;
    }
    if groups.scopes {
        kinds.extend(scopes.check(commit));
    }
    if groups.task {
        kinds.extend(task::check_risk(commit));
        kinds.extend(task::check_has_task(commit));
    }
    kinds
}
