//! What a worktree may do just now, for those who check an action before there is a commit.

use std::rc::Rc;

use saf_rules::judge::{Refusal, Undo};
use saf_rules::path::RepoPath;
use saf_rules::policy::{Policy, PolicyFile};
use saf_rules::problem::Problem;
use saf_rules::scope::Scope;
use saf_rules::task::Task;

use crate::judge::{Finding, Judge, problems};
use crate::policy::require_readable;
use crate::{Context, Result};

/// It goes by the cached ledger, and by the policy that the next commit will be judged by.
pub struct Standing<'c> {
    pub(crate) judge: Judge<'c>,
    pub policy: Rc<Policy>,
    /// The task that the worktree is bound to.
    pub task: Option<Rc<Task>>,
}

impl<'c> Standing<'c> {
    /// What to say if `has_uncommitted_policy`.
    pub const UNCOMMITTED_POLICY: &'static str =
        "the policy in the work tree differs from the committed one, which is what counts";

    pub fn of(cx: &'c Context) -> Result<Self> {
        let judge = Judge::offline(cx)?;
        let policy = judge.policy_after(&Vec::from_iter(cx.repo.head()?))?;
        require_readable(&policy)?;
        Ok(Self { task: judge.bound_task()?, policy, judge })
    }

    /// Why the worktree's lease no longer holds, if it does not.
    pub fn lease_problem(&self) -> Result<Option<Problem>> {
        Ok(self.judge.check_worktree()?.and_then(|finding| self.word(finding.refusal)))
    }

    /// Whether `path` is neither the task's nor free. A directory counts for the leases inside it too.
    pub fn scope_refusal(&self, path: &RepoPath) -> Result<Option<Refusal>> {
        let directory = format!("{}/", path.folded());
        let holders = self.judge.ledger.live_tasks(&self.judge.now, |task| task.reaches_into(&directory))?;
        let held = holders.iter().flat_map(|task| &task.lease().scope_prefixes);
        let inside = held.filter(|scope| scope.folded().starts_with(&directory)).map(Scope::as_path);
        for path in inside.chain([path.clone()]) {
            let mut refusals = self.judge.check_path(&path, &self.policy)?.into_iter();
            if let Some(found) =
                refusals.find(|refusal| matches!(refusal, Refusal::OutOfScope { .. } | Refusal::ScopeHeld { .. }))
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The refusal of `path`, if every other file below its directory would earn one too.
    pub fn refusal_of_any_sibling(&self, path: &RepoPath) -> Result<Option<Refusal>> {
        let Some(end) = path.folded().rfind('/') else { return Ok(None) };
        let mut own = self.task.iter().flat_map(|task| &task.lease().scope_prefixes);
        if own.any(|scope| scope.folded().starts_with(&path.folded()[..=end])) {
            Ok(None)
        } else {
            self.scope_refusal(path)
        }
    }

    pub fn word(&self, refusal: Refusal) -> Option<Problem> {
        let findings = [Finding { commit: None, refusal }];
        problems(&findings, &self.judge.advice(Undo::Nothing, &findings)).pop()
    }

    /// Whether the work tree's policy files, which count for nothing, differ from the committed ones.
    pub fn has_uncommitted_policy(&self) -> Result<bool> {
        let cx = self.judge.cx;
        let tree = cx.repo.tree_of(cx.repo.head()?)?;
        let words = |content: Vec<u8>| content.into_iter().filter(|byte| *byte != b'\r');
        for file in PolicyFile::ALL {
            let committed = cx.repo.file_at(tree, &file.path())?.unwrap_or_else(|| file.default_text().into());
            if std::fs::read(cx.work_dir()?.join(file.path())).is_ok_and(|here| !words(here).eq(words(committed))) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
