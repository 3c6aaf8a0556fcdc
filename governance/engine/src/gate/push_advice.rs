//! The commands that mend a refused push.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use saf_repo::{Commit, Id, short};
use saf_rules::judge::{Advice, KEPT_REFS, Refusal, Undo};
use saf_rules::path::RepoPath;
use saf_rules::policy::PolicyFile;
use saf_rules::quote::shell;

use super::RefUpdate;
use super::ref_update::{Destination, judge_update};
use super::remote_view::RemoteView;
use crate::fetched::short_branch;
use crate::judge::{CheckoutState, Finding, Judge, Tip, problems};
use crate::{Error, Result};

/// A refused push of a commit, on the pusher's machine or on the server.
pub(super) struct RefusedPush<'a> {
    pub judge: &'a Judge<'a>,
    pub destination: &'a dyn Destination,
    /// The destination's branches.
    pub branches: &'a BTreeMap<String, Id>,
    pub update: &'a RefUpdate,
    pub tip: Id,
    /// The remote and the commit, as words of a command.
    pub remote: String,
    pub source: String,
}

/// `is_alone` says that the push has no other ref, whose fix might switch branches.
pub(super) fn explain(
    judge: &Judge,
    view: &RemoteView,
    update: &RefUpdate,
    findings: &[Finding],
    is_alone: bool,
) -> Result<Error> {
    let repo = &judge.cx.repo;
    let Some(tip) = repo.present(update.new)?.pop() else {
        let other_ways = vec!["saf explain PROTECTED_REF".to_owned()];
        return Ok(Error::refused(problems(findings, &Advice { other_ways, ..judge.advice(Undo::Nothing, findings) })));
    };
    if update.source.starts_with(KEPT_REFS) {
        let note = format!(
            "`{}` holds commits that an earlier fix took off a branch. Leave it out of the push, or delete that ref \
             once you no longer need them.",
            update.source
        );
        let problems = problems(findings, &judge.advice(Undo::Nothing, findings));
        return Ok(Error { note: Some(note), ..Error::refused(problems) });
    }
    let (current, state) = (repo.branch()?, CheckoutState::read(judge.cx)?);
    let is_checked_out = repo.head()? == Some(tip);
    let named = Some(update.source.as_str()).filter(|source| source.starts_with("refs/heads/"));
    let branch = named.or(current.as_deref().filter(|_| is_checked_out));
    let is_head = is_alone && is_checked_out && branch == current.as_deref();
    let push = RefusedPush {
        judge,
        destination: view,
        branches: &view.listing.refs,
        update,
        tip,
        remote: shell(saf_rules::secrets::redact(&view.name)),
        source: if is_head { "HEAD".to_owned() } else { short(tip) },
    };

    let mut advice = judge.advice_on_commits(&state, &Tip { commit: tip, branch, is_head }, findings)?;
    push.add_ways(&mut advice, branch, findings)?;
    let can_rebase =
        is_head && state.is_clean() && state.unfinished.is_none() && update.name.starts_with("refs/heads/");
    if can_rebase && findings.iter().all(|finding| finding.refusal.is_about_approval()) {
        advice.other_ways.extend(push.solo_way(&state, findings)?);
    } else if can_rebase && let Some(pull) = push.pull_way(&state)? {
        advice.other_ways.insert(0, pull);
    }
    let is_tagged = update.source.starts_with("refs/tags/")
        && findings.iter().any(|finding| finding.commit.is_some() && !finding.refusal.is_about_approval());
    let note = is_tagged.then(|| "A tag does not follow a mended commit: move it before you push it again.".to_owned());
    Ok(Error { note, ..Error::refused(problems(findings, &advice)) })
}

impl RefusedPush<'_> {
    /// Adds what is known at both ends of a push. `branch` is the pusher's own.
    pub fn add_ways(&self, advice: &mut Advice, branch: Option<&str>, findings: &[Finding]) -> Result<()> {
        let (judge, name) = (self.judge, &self.update.name);
        let any = |wanted: fn(&Refusal) -> bool| findings.iter().any(|finding| wanted(&finding.refusal));
        if any(|refusal| matches!(refusal, Refusal::ScopeHeld { .. } | Refusal::LeaseLost(_))) {
            let name = short_branch(name).trim_start_matches("refs/").trim_start_matches("wip/");
            advice.park = self.push_to_one_of(&[format!("wip/{name}"), format!("wip/{}", short(self.tip))])?;
        }
        if any(|refusal| matches!(refusal, Refusal::ApprovalRequired { .. } | Refusal::ProtectedRef { .. })) {
            advice.other_ways.extend(self.review_way(branch)?);
        }
        if any(|refusal| matches!(refusal, Refusal::ApprovalRequired { .. })) {
            let old = judge.cx.repo.present(self.update.old)?.pop();
            advice.lacks_reviewer = !judge.has_reviewer(old)?;
            let base = old.or(judge.protected.as_ref().map(|protected| protected.tip));
            advice.void_approval = judge.void_approval(base, self.tip)?;
        }
        Ok(())
    }

    /// Pushes to the user's own branch, or else to a new one.
    fn review_way(&self, branch: Option<&str>) -> Result<Option<String>> {
        let policy = self.judge.policy_after(&[self.tip])?;
        let own = branch.filter(|branch| crate::merged::is_work_branch(branch, &policy));
        if let Some(own) = own
            && let Some(&old) = self.branches.get(own)
            && self.only_rewrites(own, old)?
            && self.would_pass(own, Some(old))?
        {
            // With the expected commit spelt out, a later push by someone else makes this fail.
            let lease = shell(format!("{}:{}", short_branch(own), short(old)));
            let refspec = shell(format!("{}:{own}", self.source));
            return Ok(Some(format!("git push --force-with-lease={lease} {} {refspec}", self.remote)));
        }
        let new = ["review/", "review-"].map(|prefix| format!("{prefix}{}", short(self.tip)));
        self.push_to_one_of(&Vec::from_iter(own.map(|own| short_branch(own).to_owned()).into_iter().chain(new)))
    }

    /// Whether all that the remote's `branch` at `old` would lose is this user's commits, each rewritten since.
    fn only_rewrites(&self, branch: &str, old: Id) -> Result<bool> {
        let (cx, repo) = (self.judge.cx, &self.judge.cx.repo);
        if !repo.reflog(branch)?.contains(&old) {
            return Ok(false);
        }
        let (dropped, new) = (repo.new_commits(&[old], &[self.tip])?, repo.new_commits(&[self.tip], &[old])?);
        let user = cx.committer_email().unwrap_or_default();
        let is_replaced = |commit: &Rc<Commit>| {
            [&commit.author_email, &commit.committer_email]
                .iter()
                .all(|email| email.eq_ignore_ascii_case(user.as_bytes()))
                && new.iter().any(|later| crate::review::is_rewrite(commit, later))
        };
        Ok(!dropped.is_empty() && dropped.iter().all(is_replaced))
    }

    /// The push to the first of these branches that Git and the hooks would both accept.
    fn push_to_one_of(&self, branches: &[String]) -> Result<Option<String>> {
        let repo = &self.judge.cx.repo;
        let is_below = |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
        for name in branches.iter().map(|branch| format!("refs/heads/{branch}")) {
            let old = self.branches.get(&name).copied();
            let is_free = match old {
                Some(old) => repo.has_object(old) && repo.reaches(self.tip, old).unwrap_or(false),
                None => !self.branches.keys().any(|other| is_below(other, &name) || is_below(&name, other)),
            };
            if is_free && self.would_pass(&name, old)? {
                return Ok(Some(format!("git push {} {}", self.remote, shell(format!("{}:{name}", self.source)))));
            }
        }
        Ok(None)
    }

    fn would_pass(&self, name: &str, old: Option<Id>) -> Result<bool> {
        let update = RefUpdate { source: self.update.source.clone(), new: Some(self.tip), name: name.to_owned(), old };
        let unaccepted = self.judge.cx.repo.new_commits(&[self.tip], &self.destination.accepted_tips()?)?;
        let unaccepted = unaccepted.iter().map(|commit| commit.id).collect();
        Ok(judge_update(self.judge, self.destination, &update, &unaccepted)?.is_empty())
    }

    /// Whether `HEAD` can be rebased onto `onto` with no conflict, and with no merge to flatten.
    /// The path `also_changed` will differ there too.
    fn rebases_cleanly(&self, state: &CheckoutState, onto: Id, also_changed: Option<RepoPath>) -> Result<bool> {
        let (judge, repo) = (self.judge, &self.judge.cx.repo);
        let Some(base) = repo.merge_base(onto, self.tip)? else { return Ok(false) };
        let theirs = repo.diff_trees(repo.commit(base)?.tree, repo.commit(onto)?.tree)?;
        let theirs: HashSet<_> = theirs.into_iter().map(|change| change.path).chain(also_changed).collect();
        for commit in repo.new_commits(&[self.tip], &[onto])? {
            if commit.parents.len() > 1 || judge.changes_of(&commit)?.iter().any(|change| theirs.contains(&change.path))
            {
                return Ok(false);
            }
        }
        state.can_check_out(judge.cx, onto)
    }

    fn pull_command(&self) -> String {
        format!("git pull --rebase {} {}", self.remote, shell(short_branch(&self.update.name)))
    }

    /// For a remote that has moved on, where the user has rewritten nothing.
    fn pull_way(&self, state: &CheckoutState) -> Result<Option<String>> {
        let repo = &self.judge.cx.repo;
        let Some(old) = repo.whole(self.update.old)?.into_iter().next() else { return Ok(None) };
        let helps = !repo.reflog("HEAD")?.contains(&old) && self.rebases_cleanly(state, old, None)?;
        Ok(helps.then(|| self.pull_command()))
    }

    /// The way out for one person: `solo` goes to the protected branch first, and the work is rebased onto it.
    fn solo_way(&self, state: &CheckoutState, findings: &[Finding]) -> Result<Option<String>> {
        let Self { judge, update, remote, .. } = self;
        let cx = judge.cx;
        let (base, _) = judge.before(self.tip, findings.iter())?;
        let governed_tip = update.old.filter(|old| cx.has_policy(*old).unwrap_or(false));
        let (Some(start), None) = (governed_tip.or(base), &judge.worktree.binding) else { return Ok(None) };
        if cx.policy_at(Some(start))?.is_some_and(|policy| policy.settings.solo) {
            let predates_solo = !cx.strictest(None, &[base])?.settings.solo;
            let helps = predates_solo && self.rebases_cleanly(state, start, None)?;
            return Ok(helps.then(|| format!("git rebase {}", short(start))));
        }
        let settings = RepoPath::new(PolicyFile::Settings.path());
        let Some(branch) = cx.repo.branch()? else { return Ok(None) };
        if judge.has_reviewer(update.old)?
            || !judge.check_path(&settings, &*judge.policy_after(&[start])?)?.is_empty()
            || !self.rebases_cleanly(state, start, Some(settings))?
        {
            return Ok(None);
        }
        let steps = [
            &format!("git switch --detach {}", short(start)),
            "saf init --solo",
            "git add :/.safrs/saf.json",
            "git commit -m 'Work solo'",
            &format!("git push {remote} {}", shell(format!("HEAD:{}", update.name))),
            &format!("git switch {}", shell(short_branch(&branch))),
            &self.pull_command(),
        ];
        Ok(Some(steps.join(" && ")))
    }
}
