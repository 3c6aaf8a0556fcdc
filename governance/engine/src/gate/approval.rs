//! Judges the work that a push would bring into a protected ref, wherever it has been before.

use std::collections::BTreeMap;
use std::rc::Rc;

use saf_repo::{Commit, Id};
use saf_rules::judge::{Refusal, check_approval, check_fence, names_reviewer, only_sets_up_review, reviewer_files};
use saf_rules::policy::{PolicyFile, differ_only_in_solo};

use crate::Result;
use crate::judge::{Finding, Judge};

impl Judge<'_> {
    /// Judges the `commits` that enter the protected ref `name`, which is at `tip` now.
    pub(super) fn judge_entry(&self, name: &str, tip: Option<Id>, commits: &[Rc<Commit>]) -> Result<Vec<Finding>> {
        let mut findings = self.needing_approval(name, tip, commits)?;
        if !findings.is_empty() {
            let base = tip.or(self.protected.as_ref().map(|protected| protected.tip));
            let cover = self.cover(base, commits)?;
            findings.retain(|finding| finding.commit.is_none_or(|commit| !cover.commits.contains(&commit)));
            let objections = cover.objections.into_iter().filter(|_| !findings.is_empty());
            findings.extend(Vec::from_iter(Finding::all(None, objections.map(Refusal::ApprovalInvalid))));
        }
        // Work that was accepted on its branch may have been aborted or taken over since.
        let mut newest = BTreeMap::new();
        for commit in commits {
            if let Some(lease) = self.lease_of(commit)?
                && let Some(task) = self.ledger.task(&lease.task)?
            {
                newest.insert(lease.task.clone(), (commit.id, lease, task));
            }
        }
        for (commit, lease, task) in newest.into_values() {
            findings.extend(Finding::all(Some(commit), check_fence(&lease, Some(&task))));
        }
        Ok(findings)
    }

    /// Those of `commits` that may enter `name` only with an approval.
    pub(crate) fn needing_approval(&self, name: &str, tip: Option<Id>, commits: &[Rc<Commit>]) -> Result<Vec<Finding>> {
        let old = self.old_history(commits, |commit| Ok(self.lease_of(commit)?.is_none()))?;
        let mut findings = Vec::new();
        for commit in commits.iter().filter(|commit| !old.contains(&commit.id)) {
            let parent = commit.parents.first().copied();
            let policy = self.cx.strictest(self.protected.as_ref(), &[tip, parent])?;
            let lease = self.lease_of(commit)?;
            let work = self.assess(commit, self.task_under(lease.as_ref())?.as_deref(), &policy)?;
            let refusal = check_approval(name, work, lease.is_some(), &policy);
            if refusal.is_some() && (self.has_reviewer(tip.or(parent))? || !self.sets_up_review(commit)?) {
                findings.extend(Finding::all(Some(commit.id), refusal));
            }
        }
        Ok(findings)
    }

    /// Whether the protected branch, or the ref that is at `tip`, names anyone who could approve.
    pub(super) fn has_reviewer(&self, tip: Option<Id>) -> Result<bool> {
        let repo = &self.cx.repo;
        for commit in tip.into_iter().chain(self.protected.as_ref().map(|protected| protected.tip)) {
            for file in reviewer_files() {
                if repo.file_at(repo.commit(commit)?.tree, file)?.is_some_and(|content| names_reviewer(&content)) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn sets_up_review(&self, commit: &Commit) -> Result<bool> {
        let repo = &self.cx.repo;
        let settings = |tree| repo.file_at(tree, &PolicyFile::Settings.path());
        let (old, new) = (settings(repo.base_tree(&commit.parents)?)?, settings(commit.tree)?);
        Ok(only_sets_up_review(&self.changes_of(commit)?, differ_only_in_solo(old.as_deref(), new.as_deref())))
    }
}
