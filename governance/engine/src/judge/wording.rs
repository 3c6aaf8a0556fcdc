//! Gathers what it takes to word findings with fixes that work.

use std::collections::{BTreeSet, HashSet};

use saf_rules::judge::{Advice, Loss, Refusal, Undo};
use saf_rules::problem::Problem;

use super::{Finding, Judge};

/// With more stray paths than this, a fix names their directories.
const FEW_PATHS: usize = 8;

impl Judge<'_> {
    pub fn advice(&self, undo: Undo, findings: &[Finding]) -> Advice {
        let (mut in_the_way, mut taken, mut strays) = (BTreeSet::new(), BTreeSet::new(), 0);
        for finding in findings {
            match &finding.refusal {
                Refusal::ScopeHeld { by, .. } => drop(in_the_way.insert(&by.task_id)),
                Refusal::OutOfScope { .. } => strays += 1,
                Refusal::LeaseExpired(lease) | Refusal::LeaseLost(Loss::Aborted(lease)) => {
                    let rivals = self.ledger.live_tasks(&self.now, |other| other.overlaps(&lease.scope_prefixes));
                    let is_taken = rivals.is_ok_and(|rivals| !rivals.is_empty());
                    taken.extend(is_taken.then(|| lease.task_id.clone()));
                }
                _ => {}
            }
        }
        let unblock = |id| self.cx.way_to_unblock(&self.ledger, id, self.protected.as_ref());
        Advice {
            directory: self.cx.repo.prefix(),
            binding: self.worktree.binding.clone(),
            unblock: in_the_way.into_iter().filter_map(|id| Some((id.clone(), unblock(id)?))).collect(),
            taken,
            by_directory: strays > FEW_PATHS,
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
