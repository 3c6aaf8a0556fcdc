//! `saf check`: the same verdict as the hooks, with nothing changed.

use saf_repo::Id;
use saf_rules::change::{Change, diff_digest};
use saf_rules::judge::Work;
use saf_rules::problem::{Problem, without_tokens};
use saf_rules::risk::Risk;
use serde::Serialize;

use crate::judge::{CheckoutState, Judge, Site, Tip, problems};
use crate::{Context, Error, Result};

#[derive(Debug, Serialize)]
pub struct Check {
    pub ok: bool,
    pub risk: Risk,
    pub risk_reasons: Vec<String>,
    pub diff_digest: String,
    pub paths: Vec<String>,
    pub problems: Vec<Problem>,
}

impl Check {
    fn new(changes: &[Change], work: &[Work], problems: Vec<Problem>) -> Self {
        let (risk, risk_reasons) = Work::highest(work);
        let paths = changes.iter().map(|change| without_tokens(change.path.to_string())).collect();
        Self { ok: problems.is_empty(), risk, risk_reasons, diff_digest: diff_digest(changes), paths, problems }
    }
}

pub fn check_staged(cx: &Context) -> Result<Check> {
    cx.work_dir()?;
    let judge = Judge::offline(cx)?;
    let parents = cx.repo.pending_parents()?;
    let (changes, findings) = judge.judge_staged(&parents)?;
    let policy = judge.policy_after(&parents)?;
    if changes.is_empty() {
        crate::policy::require_readable(&policy)?;
    }
    let work = Work::assess(&changes, judge.bound_task()?.as_ref().map(|task| &task.contract), &policy);
    if findings.is_empty() {
        return Ok(Check::new(&changes, &[work], Vec::new()));
    }
    let advice = judge.advice_on_staged(&CheckoutState::read(cx)?, &parents, None, &findings)?;
    Ok(Check::new(&changes, &[work], problems(&findings, &advice)))
}

/// What one commit uses of a task's budgets.
pub fn usage_of(cx: &Context, commit: Id) -> Result<[(&'static str, u64); 2]> {
    Ok(Judge::offline(cx)?.usage_of(&*cx.repo.commit(commit)?)?.totals())
}

/// Judges the commits that `head` has and `base` does not. The base defaults to the review base.
pub fn check_range(cx: &Context, base: Option<&str>, head: &str) -> Result<Check> {
    let judge = Judge::offline(cx)?;
    let resolve = |revision: &str| -> Result<Id> {
        cx.repo.revision(revision)?.ok_or_else(|| Error::cannot_check(format!("`{revision}` names no commit")))
    };
    let named = format!("refs/heads/{}", crate::fetched::short_branch(head));
    let head = resolve(head)?;
    let protected_tip = judge.protected.as_ref().map(|protected| protected.tip);
    let base = cx.review_base(base, &*cx.current_policy()?, protected_tip, resolve)?;
    let base = base.ok_or_else(|| Error::usage("there is no protected branch to compare with; give --base"))?;
    let merge_base = cx.repo.merge_base(base, head)?.ok_or_else(|| {
        Error::cannot_check(
            "the base and the head have no merge base; in a shallow clone, `git fetch --unshallow` brings it",
        )
    })?;
    let changes = cx.repo.diff_trees(cx.repo.tree_of(Some(merge_base))?, cx.repo.tree_of(Some(head))?)?;

    let commits = cx.repo.new_commits(&[head], &[base])?;
    let findings = judge.judge_commits(&commits, Site::Range)?.findings;
    let mut work = Vec::new();
    for commit in &commits {
        let task = judge.task_under(judge.lease_of(commit)?.as_ref())?;
        work.push(judge.assess(commit, task.as_deref(), &*judge.policy_after(&commit.parents)?)?);
    }
    if findings.is_empty() {
        return Ok(Check::new(&changes, &work, Vec::new()));
    }
    let branch = (cx.repo.resolve(&named)? == Some(head)).then_some(named.as_str());
    let is_head = cx.repo.head()? == Some(head) && (branch.is_none() || branch == cx.repo.branch()?.as_deref());
    let advice =
        judge.advice_on_commits(&CheckoutState::read(cx)?, &Tip { commit: head, branch, is_head }, &findings)?;
    Ok(Check::new(&changes, &work, problems(&findings, &advice)))
}
