//! Judges the commit that is about to be made.

use std::collections::HashSet;

use saf_repo::Id;
use saf_rules::change::Change;
use saf_rules::judge::Refusal;
use saf_rules::policy::DIRECTORY;

use super::commits::Subject;
use super::content::{find_secrets, measure};
use super::usage::Spending;
use super::{Finding, Judge};
use crate::Result;

impl Judge<'_> {
    /// What a commit of the index with these parents would do, and what is wrong with that.
    pub fn judge_staged(&self, parents: &[Id]) -> Result<(Vec<Change>, Vec<Finding>)> {
        let changes = self.cx.repo.diff_staged(self.cx.repo.base_tree(parents)?)?;
        let changes = self.less_yielded(parents, changes, |tree| self.cx.repo.diff_staged(tree))?;
        let findings = if self.cx.is_rebasing() {
            // Whose commit this is shows only in its message, so the rest waits for the end of the rebase.
            Finding::all(None, find_secrets(&self.cx.repo, &changes, &*self.policy_after(parents)?)?).collect()
        } else if self.adopts(parents, &changes)? {
            Finding::all(None, self.check_adoption(&changes)?).collect()
        } else {
            self.check_worktree()?
                .into_iter()
                .chain(Finding::all(None, self.check_staged(parents, &changes)?))
                .collect()
        };
        Ok((changes, findings))
    }

    fn check_staged(&self, parents: &[Id], changes: &[Change]) -> Result<Vec<Refusal>> {
        let policy = self.policy_after(parents)?;
        let (mut refusals, judge_paths) = self.check_content(changes, &policy)?;
        let lease = self.worktree.binding.as_ref().map(|binding| &binding.lease);
        if judge_paths {
            let subject = Subject { changes, is_merge: parents.len() > 1, policy: &policy, replayed_from: None };
            refusals.extend(self.check_paths(&subject, lease, &HashSet::new())?);
            if let Some(task) = &self.bound_task()? {
                let (usage, branch) = (&measure(&self.cx.repo, changes, &policy)?, self.cx.repo.branch()?);
                let spending = Spending { task, parents, usage, branch: branch.as_deref(), unnamed: &HashSet::new() };
                refusals.extend(self.check_spending(&spending, None)?);
            }
        }
        Ok(refusals)
    }

    fn adopts(&self, parents: &[Id], changes: &[Change]) -> Result<bool> {
        let in_policy = |change: &Change| change.path.as_bytes().starts_with(format!("{DIRECTORY}/").as_bytes());
        if !changes.iter().any(in_policy) {
            return Ok(false);
        }
        for parent in parents {
            if self.cx.has_policy(*parent)? {
                return Ok(false);
            }
        }
        Ok(!self.is_adopted()?)
    }
}
