//! Finds out how refused work can be taken back in the reader's work tree.

use std::collections::HashSet;
use std::mem::discriminant;
use std::rc::Rc;

use bstr::ByteSlice;
use saf_repo::{Commit, Id, short};
use saf_rules::change::Change;
use saf_rules::judge::{Advice, Committed, Obstacle, Refusal, RewindTo, Staged, StagedBase, Undo, keep_command};
use saf_rules::path::RepoPath;
use saf_rules::quote::shell;

use super::checkout::{CheckoutState, other_worktree_of};
use super::{Finding, Judge};
use crate::Result;
use crate::fetched::short_branch;

/// The commit that refused work ends in, and how the reader gets there.
pub(crate) struct Tip<'a> {
    pub commit: Id,
    /// The full name of the local branch to switch to; without one `HEAD` is detached.
    pub branch: Option<&'a str>,
    /// Whether it is `HEAD`, and will still be when the fix is pasted.
    pub is_head: bool,
}

impl Judge<'_> {
    /// Advice on a change that is staged on `parents`. `temporary` is that change, if Git staged it for one commit.
    pub fn advice_on_staged(
        &self,
        state: &CheckoutState,
        parents: &[Id],
        temporary: Option<&[Change]>,
        findings: &[Finding],
    ) -> Result<Advice> {
        let repo = &self.cx.repo;
        let tree = repo.base_tree(parents)?;
        let base = match repo.head()? {
            None => StagedBase::Unborn,
            Some(head) if parents == [head] => StagedBase::Head,
            Some(_) => StagedBase::Tree(short(tree)),
        };
        let refused: HashSet<_> = findings.iter().filter_map(|finding| finding.refusal.path()).collect();
        let mut staged = Staged { base, ..Staged::default() };
        // Going back to the automatic merge would commit its conflict markers.
        for path in refused.iter().filter(|_| parents.len() > 1) {
            let merged = repo.file_at(tree, &path.to_string())?.unwrap_or_default();
            staged.conflicts.extend(merged.lines().any(|line| line.starts_with(b"<<<<<<<")).then(|| path.clone()));
        }
        let is_to_stage = |path: &&RepoPath| {
            !refused.contains(*path) && state.unstaged.contains(*path) && !state.only_staged.contains(*path)
        };
        staged.temporary =
            temporary.map(|changes| changes.iter().map(|change| &change.path).filter(is_to_stage).cloned().collect());
        Ok(Advice { only_staged: state.only_staged.clone(), ..self.advice(Undo::Staged(staged), findings) })
    }

    /// Advice on commits behind `tip`.
    pub fn advice_on_commits(&self, state: &CheckoutState, tip: &Tip, findings: &[Finding]) -> Result<Advice> {
        let to_mend = Vec::from_iter(findings.iter().filter(|finding| !finding.refusal.is_about_approval()));
        let undo = match self.way_to(state, tip)? {
            Err(obstacle) => Undo::Blocked(obstacle),
            Ok(checkout) => {
                let (base, redone) = self.before(tip.commit, to_mend.iter().copied())?;
                let can_recommit = state.staged.is_empty() && self.would_pass_again(&redone, &to_mend)?;
                let base = match base {
                    _ if redone.iter().any(|commit| commit.parents.len() > 1) => Err(Obstacle::Merge),
                    Some(base) => Ok(RewindTo::Commit(short(base))),
                    // The empty commit that would take its place has no task, and must pass the hooks too.
                    None if self.policy_after(&[])?.settings.require_task || self.check_worktree()?.is_some() => {
                        Err(Obstacle::FirstCommit)
                    }
                    None => Ok(RewindTo::EmptyTree(self.cx.repo.empty_tree().to_string())),
                };
                Undo::Committed(Committed { tip: short(tip.commit), checkout, base, can_recommit })
            }
        };
        Ok(Advice { only_staged: state.only_staged.clone(), ..self.advice(undo, findings) })
    }

    /// The commands that check out `tip` here, or what stands in their way.
    fn way_to(&self, state: &CheckoutState, tip: &Tip) -> Result<std::result::Result<Vec<String>, Obstacle>> {
        let (cx, current) = (self.cx, self.cx.repo.branch()?);
        if cx.repo.work_dir().is_none() {
            return Ok(Err(Obstacle::Unseen));
        }
        if let Some(command) = state.unfinished {
            return Ok(Err(Obstacle::Unfinished(command)));
        }
        if tip.is_head {
            return Ok(Ok(Vec::new()));
        }
        if let Some(branch) = tip.branch.filter(|branch| Some(*branch) != current.as_deref())
            && let Some(path) = other_worktree_of(cx, branch)?
        {
            return Ok(Err(Obstacle::OtherWorktree(path)));
        }
        if !state.can_check_out(cx, tip.commit)? {
            return Ok(Err(Obstacle::UncommittedChanges));
        }
        // Commits on a detached `HEAD` may be on no branch.
        let left_behind = cx.repo.head()?.filter(|head| current.is_none() && *head != tip.commit);
        let switch = match tip.branch {
            Some(branch) => format!("git switch {}", shell(short_branch(branch))),
            None => format!("git switch --detach {}", short(tip.commit)),
        };
        Ok(Ok(left_behind.map(|head| keep_command(&short(head))).into_iter().chain([switch]).collect()))
    }

    /// The newest first-parent ancestor of `tip` that has none of the commits in `findings`, and the commits after it.
    pub fn before<'f>(
        &self,
        tip: Id,
        findings: impl Iterator<Item = &'f Finding>,
    ) -> Result<(Option<Id>, Vec<Rc<Commit>>)> {
        let repo = &self.cx.repo;
        let mut offending: HashSet<Id> = findings.filter_map(|finding| finding.commit).collect();
        let (mut base, mut after) = (Some(tip), Vec::new());
        while let Some(id) = base.filter(|_| !offending.is_empty()) {
            let commit = repo.commit(id)?;
            base = commit.parents.first().copied();
            offending.remove(&id);
            if commit.parents.len() > 1 {
                for merged in repo.new_commits(&[id], &commit.parents[..1])? {
                    offending.remove(&merged.id);
                }
            }
            after.push(commit);
        }
        Ok((base, after))
    }

    /// Whether the commits `redone` would pass as one, if all that is wrong with them is their task.
    fn would_pass_again(&self, redone: &[Rc<Commit>], findings: &[&Finding]) -> Result<bool> {
        let Some(first) = findings.first().map(|finding| &finding.refusal) else { return Ok(false) };
        let named: HashSet<_> = findings.iter().filter_map(|finding| finding.commit).collect();
        if findings.iter().any(|finding| discriminant(&finding.refusal) != discriminant(first))
            || redone.iter().any(|commit| !named.contains(&commit.id))
        {
            return Ok(false);
        }
        // For these the fix claims a task that fits.
        let is_unbound = self.worktree.binding.is_none();
        if matches!(first, Refusal::BudgetExceeded { .. })
            || (is_unbound && matches!(first, Refusal::TaskRequired { .. }))
        {
            return Ok(true);
        }
        for commit in redone {
            let policy = self.policy_after(&commit.parents)?;
            for change in self.changes_of(commit)?.iter() {
                if !self.check_path(&change.path, &policy)?.is_empty() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
