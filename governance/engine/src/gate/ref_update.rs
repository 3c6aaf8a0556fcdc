//! Judges the move of one ref in a push, on the pusher's machine and on the server alike.

use std::collections::HashSet;
use std::rc::Rc;

use saf_repo::{Commit, Id};
use saf_rules::judge::{Refusal, is_wip};
use saf_rules::policy::{Policy, PolicyFile};
use saf_rules::problem::{Code, Problem};

use crate::judge::{Finding, Judge, patch_of};
use crate::{Context, Result};

/// One line of what Git gives `pre-push` or `pre-receive`.
#[derive(Clone, Debug)]
pub struct RefUpdate {
    /// What the user pushes: a full ref name, or a revision such as `HEAD`.
    pub source: String,
    /// `None` for a deletion.
    pub new: Option<Id>,
    /// The full name of the remote's ref.
    pub name: String,
    /// `None` if the remote has no such ref.
    pub old: Option<Id>,
}

impl RefUpdate {
    fn is_checked_for_secrets_alone(&self) -> bool {
        is_wip(&self.name) || self.name.starts_with("refs/notes/")
    }

    /// Parked work and deletions must get through whatever has become of the ledger.
    pub(super) fn needs_ledger(&self, policy: &Policy) -> bool {
        self.new.is_some() && (!self.is_checked_for_secrets_alone() || policy.protects(&self.name))
    }

    /// For the ledger's own ref, the refusal of anything but a fast-forward.
    pub(super) fn ledger_rewind(&self, cx: &Context) -> Option<Problem> {
        let message = format!("this push would delete or rewind the ledger, `{}`", self.name);
        (!is_fast_forward(cx, self)).then(|| Problem::new(Code::LedgerRewritten, message).fix("git fetch"))
    }
}

/// The repository that is pushed to, as the pusher sees it or as it sees itself.
pub(super) trait Destination {
    fn branch_tips(&self) -> Result<Vec<Id>>;

    /// The tips of the branches that are not parked work.
    fn accepted_tips(&self) -> Result<Vec<Id>>;

    /// The tips of the branches that `policy` protects.
    fn reviewed_tips(&self, policy: &Policy) -> Result<Vec<Id>>;

    /// Judges the `commits` behind `tip` that no accepted branch has.
    fn judge_new(&self, judge: &Judge, tip: Id, commits: &[Rc<Commit>]) -> Result<Vec<Finding>>;
}

fn is_fast_forward(cx: &Context, update: &RefUpdate) -> bool {
    match (update.old, update.new) {
        (None, _) => true,
        (Some(_), None) => false,
        (Some(old), Some(new)) => cx.repo.has_object(old) && cx.repo.is_ancestor(old, new).unwrap_or(false),
    }
}

pub(super) fn judge_update(
    judge: &Judge,
    view: &dyn Destination,
    update: &RefUpdate,
    unaccepted: &HashSet<Id>,
) -> Result<Vec<Finding>> {
    let (cx, name) = (judge.cx, update.name.as_str());
    let peel = |id: Option<Id>| id.map_or(Ok(None), |id| cx.repo.peel(id));
    let (old, tip) = (peel(update.old)?, peel(update.new)?);
    let policy = cx.strictest(judge.protected.as_ref(), &[old, tip, cx.repo.head()?])?;
    let is_protected = policy.protects(name);
    let is_branch = name.starts_with("refs/heads/");
    if is_protected && update.old.is_some() && !(is_branch && is_fast_forward(cx, update)) {
        let refusal = Refusal::ProtectedRef { name: name.to_owned(), deleted: update.new.is_none() };
        return Ok(Finding::all(None, [refusal]).collect());
    }
    // Until the settings are repaired, any branch may be a protected one.
    let governing = judge.protected.as_ref().and_then(|protected| protected.policy.as_ref());
    if let Some(fault) = governing.and_then(|policy| policy.fault_in(PolicyFile::Settings))
        && !update.is_checked_for_secrets_alone()
        && (is_branch || update.old.is_some())
        && !brings_repair(judge, tip)?
    {
        return Ok(Finding::all(None, [Refusal::PolicyUnusable(fault.clone())]).collect());
    }
    let Some(tip) = tip else { return Ok(Vec::new()) };

    if update.is_checked_for_secrets_alone() && !is_protected {
        let known = [view.branch_tips()?, Vec::from_iter(old)].concat();
        return judge.judge_secrets(&cx.repo.new_commits(&[tip], &known)?);
    }
    let commits = cx.repo.walk(&[tip], |commit| unaccepted.contains(&commit.id))?;
    let mut findings = Vec::new();
    if is_branch || !commits.is_empty() {
        findings.extend(judge.check_worktree()?);
    }
    findings.extend(view.judge_new(judge, tip, &commits)?);
    if findings.iter().any(|finding| matches!(finding.refusal, Refusal::ScopeHeld { .. })) {
        let sources = if is_protected { view.accepted_tips()? } else { Vec::from_iter(old.filter(|_| is_branch)) };
        forgive_resent_work(judge, &sources, tip, &mut findings)?;
    }
    if is_protected {
        // Here more protected refs would mean less review, so only the protected branch names them.
        let guarded = governing.unwrap_or(&policy);
        let entering = cx.repo.new_commits(&[tip], &[view.reviewed_tips(guarded)?, Vec::from_iter(old)].concat())?;
        findings.extend(judge.judge_entry(name, old, &entering)?);
    }
    Ok(findings)
}

/// Whether `tip` builds on the protected branch, and has settings that can be read.
fn brings_repair(judge: &Judge, tip: Option<Id>) -> Result<bool> {
    let (Some(tip), Some(protected)) = (tip, &judge.protected) else { return Ok(false) };
    let is_readable =
        judge.cx.policy_at(Some(tip))?.is_none_or(|policy| policy.fault_in(PolicyFile::Settings).is_none());
    Ok(is_readable && judge.cx.repo.reaches(tip, protected.tip)?)
}

/// A rebase or a squash sends again what the branches at `sources` have had accepted. No lease stands in its way.
fn forgive_resent_work(judge: &Judge, sources: &[Id], tip: Id, findings: &mut Vec<Finding>) -> Result<()> {
    let repo = &judge.cx.repo;
    let mut sent = HashSet::new();
    for replaced in repo.new_commits(sources, &[tip])? {
        for change in judge.changes_of(&replaced)?.iter() {
            sent.extend([patch_of(repo, change)?, change.outcome()]);
        }
    }
    for finding in std::mem::take(findings) {
        if let (Refusal::ScopeHeld { path, .. }, Some(commit)) = (&finding.refusal, finding.commit) {
            let changes = judge.changes_of(&*repo.commit(commit)?)?;
            if let Some(change) = changes.iter().find(|change| change.path == *path)
                && (sent.contains(&change.outcome()) || sent.contains(&patch_of(repo, change)?))
            {
                continue;
            }
        }
        findings.push(finding);
    }
    Ok(())
}
