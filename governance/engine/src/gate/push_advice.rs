//! The commands that mend a refused push.

use std::collections::HashSet;

use saf_repo::{Id, short};
use saf_rules::judge::{Advice, Refusal, Undo};
use saf_rules::quote::shell;

use super::RefUpdate;
use super::remote_view::RemoteView;
use crate::fetched::short_branch;
use crate::judge::{Finding, Judge, problems};
use crate::{Error, Result};

/// `is_alone` says that the push has no other ref, whose fix might switch branches.
pub(super) fn explain(
    judge: &Judge,
    view: &RemoteView,
    update: &RefUpdate,
    findings: &[Finding],
    is_alone: bool,
) -> Result<Error> {
    let repo = &judge.cx.repo;
    let tip = update.new.map(|new| repo.peel(new)).transpose()?.flatten();
    let Some(tip) = tip else {
        let other_ways = vec!["saf explain PROTECTED_REF".to_owned()];
        return Ok(Error::refused(problems(findings, &Advice { other_ways, ..judge.advice(Undo::Untrack, findings) })));
    };
    let remote = shell(saf_rules::secrets::redact(&view.name));
    let is_head = is_alone
        && repo.head()? == Some(tip)
        && (!update.source.starts_with("refs/heads/") || repo.branch()?.as_ref() == Some(&update.source));
    let source = if is_head { "HEAD".to_owned() } else { short(tip) };
    let push_to = |branch: &str| format!("git push {remote} {}", shell(format!("{source}:refs/heads/{branch}")));

    let is_approval =
        |finding: &&Finding| matches!(finding.refusal, Refusal::ApprovalRequired { .. } | Refusal::ApprovalInvalid(_));
    let mut other_ways = vec![push_to(&review_branch(judge, update, tip)?)];
    if findings.iter().any(|finding| is_approval(&finding)) {
        let base = before(judge, tip, findings.iter().filter(is_approval))?;
        other_ways
            .extend(solo_way(judge, update, &remote, base)?.filter(|_| is_head && judge.worktree.binding.is_none()));
    } else if let Some(old) = update.old
        && is_head
        && !repo.reflog("HEAD")?.contains(&old)
    {
        // The remote has moved on; the user has rewritten nothing.
        other_ways.insert(0, format!("git pull --rebase {remote} {}", shell(short_branch(&update.name))));
    }

    let elsewhere = repo
        .worktree_of(&update.source)?
        .filter(|_| repo.branch().is_ok_and(|branch| branch.as_ref() != Some(&update.source)));
    let switch = match (update.source.strip_prefix("refs/heads/"), &elsewhere) {
        _ if is_head => String::new(),
        (Some(_), Some(worktree)) => format!("cd {} && ", shell(worktree)),
        (Some(branch), None) => format!("git switch {} && ", shell(branch)),
        (None, _) => format!("git switch --detach {source} && "),
    };
    let undo = uncommit(judge, tip, &switch, findings.iter().filter(|finding| !is_approval(finding)))?;
    let park = Some(push_to(&format!("wip/{}", short_branch(&update.name).trim_start_matches("wip/"))));
    let mut advice = Advice { park, other_ways, ..judge.advice(undo, findings) };
    advice.lacks_reviewer = !judge.has_reviewer(update.old.map(|old| repo.peel(old)).transpose()?.flatten())?;
    if elsewhere.is_some() {
        advice.directory.clear();
    }
    let is_tagged = update.source.starts_with("refs/tags/") && findings.iter().any(|finding| finding.commit.is_some());
    let note = is_tagged.then(|| "A tag does not follow a mended commit: move it with `git tag --force`.".to_owned());
    Ok(Error { note, ..Error::refused(problems(findings, &advice)) })
}

/// Takes the branch back to before every commit in `findings`, with their work staged.
pub(super) fn uncommit<'f>(
    judge: &Judge,
    tip: Id,
    switch: &str,
    findings: impl Iterator<Item = &'f Finding>,
) -> Result<Undo> {
    let rewind = match before(judge, tip, findings)? {
        Some(base) => format!("{switch}git reset --soft {}", short(base)),
        None => format!("{switch}git update-ref -d HEAD"),
    };
    Ok(Undo::Uncommit { rewind, message: short(tip) })
}

/// The newest first-parent ancestor of `tip` that holds none of the commits in `findings`.
fn before<'f>(judge: &Judge, tip: Id, findings: impl Iterator<Item = &'f Finding>) -> Result<Option<Id>> {
    let repo = &judge.cx.repo;
    let mut offending: HashSet<Id> = findings.filter_map(|finding| finding.commit).collect();
    let mut base = Some(tip);
    while let Some(id) = base.filter(|_| !offending.is_empty()) {
        let commit = repo.commit(id)?;
        base = commit.parents.first().copied();
        offending.remove(&id);
        if commit.parents.len() > 1 {
            for merged in repo.new_commits(&[id], &commit.parents[..1])? {
                offending.remove(&merged.id);
            }
        }
    }
    Ok(base)
}

/// The user's own branch, unless that is protected too.
fn review_branch(judge: &Judge, update: &RefUpdate, tip: Id) -> Result<String> {
    let current = judge.cx.repo.branch()?.filter(|_| update.source == "HEAD");
    let source = current.as_deref().unwrap_or(&update.source);
    let policy = judge.policy_after(&[tip])?;
    Ok(match crate::merged::is_work_branch(source, &policy) {
        true => short_branch(source).to_owned(),
        false => format!("review/{}", short(tip)),
    })
}

/// The way out for one person: `solo` goes to the protected ref first, and the work is rebased onto it.
fn solo_way(judge: &Judge, update: &RefUpdate, remote: &str, base: Option<Id>) -> Result<Option<String>> {
    let cx = judge.cx;
    let branch = shell(short_branch(&update.name));
    let governed_tip = update.old.filter(|old| cx.has_policy(*old).unwrap_or(false));
    let Some(start) = governed_tip.or(base) else { return Ok(None) };
    if cx.policy_at(Some(start))?.is_some_and(|policy| policy.settings.solo) {
        let predates_solo = !cx.strictest(None, &[base])?.settings.solo;
        return Ok(predates_solo.then(|| format!("git rebase {}", short(start))));
    }
    let steps = [
        &format!("git switch --detach {}", short(start)),
        "saf init --solo",
        "git add :/.safrs/saf.json",
        "git commit -m 'Work solo'",
        &format!("git push {remote} {}", shell(format!("HEAD:{}", update.name))),
        "git switch -",
        &format!("git pull --rebase {remote} {branch}"),
    ];
    Ok((!judge.has_reviewer(update.old)?).then(|| steps.join(" && ")))
}
