//! The net under `pre-commit`: judges commits that are new to this clone as they reach a branch.

use std::collections::HashSet;
use std::rc::Rc;

use saf_repo::{Commit, Id, short};
use saf_rules::change::diff_digest;
use saf_rules::judge::{Advice, KEPT_REFS, Obstacle, Undo, keep_command};
use saf_rules::trailer::Trailer;
use saf_store::{Gone, Noted};

use super::message::abort_if_unwritten;
use super::overrides::{Stage, conclude};
use crate::fetched::short_branch;
use crate::judge::{CheckoutState, Finding, Judge, Site, Tip, Verdict, problems, will_return_to};
use crate::{Context, Error, Result};

/// Up to this many commits, judging them is cheaper than asking where else they have been.
const FEW_COMMITS: usize = 200;

struct Move<'a> {
    cx: &'a Context,
    name: &'a str,
    old: Option<Id>,
    new: Rc<Commit>,
}

/// Judges the move of the branch `name` to `new`. `is_fetch` is asked only before a refusal.
pub fn branch_moving(cx: &Context, name: &str, new: Id, is_fetch: impl Fn() -> bool) -> Result<()> {
    let old = cx.repo.resolve(name)?;
    // Packing moves no branch, though it looks like it.
    let Some(new) = cx.repo.peel(new)?.filter(|new| Some(*new) != old) else { return Ok(()) };
    let moving = Move { cx, name, old, new: cx.repo.commit(new)? };
    abort_if_unwritten(cx, &moving.new)?;

    let accept = |commits: &[Rc<Commit>]| moving.accept(Judge::offline(cx)?, commits);
    let likely_new = if moving.is_plain_commit()? { vec![moving.new.clone()] } else { moving.not_fetched()? };
    if likely_new.is_empty()
        || (likely_new.len() <= FEW_COMMITS && accept(&likely_new).is_ok_and(|found| found.is_none()))
    {
        return Ok(());
    }
    let surely_new = cx.repo.new_commits(&[new], &moving.everywhere_else()?)?;
    if surely_new.is_empty() || is_fetch() {
        return Ok(());
    }
    let verdict = accept(&surely_new).and_then(|refused| match refused {
        Some((judge, verdict)) => Err(moving.refusal(&judge, &verdict)?),
        None => Ok(()),
    });
    let digest = || Ok(diff_digest(&cx.repo.diff_trees(cx.repo.tree_of(old)?, moving.new.tree)?));
    conclude(cx, &Stage::Branch(&digest), verdict)
}

/// Judges the commit that `git commit` is about to put on a branch, as [`branch_moving`] would. Returns its id if it
/// passes. `None` if it does not, or if it is no plain commit.
pub fn accept_next_commit(cx: &Context, message: &[u8]) -> Result<Option<Id>> {
    let (Some(name), &[old]) = (cx.repo.branch()?, &cx.repo.pending_parents()?[..]) else { return Ok(None) };
    let Some(new) = cx.repo.next_commit(old, message)?.filter(|_| !cx.is_rebasing()) else { return Ok(None) };
    let (moving, judge) = (Move { cx, name: &name, old: Some(old), new }, Judge::offline(cx)?);
    // The trailer was written from the stored binding, which the ledger may have overtaken.
    if judge.worktree.binding != cx.local.worktree()?.binding {
        return Ok(None);
    }
    Ok(moving.accept(judge, std::slice::from_ref(&moving.new))?.is_none().then_some(moving.new.id))
}

/// Remembers what a branch held before it goes, so that a return to it is never refused.
pub fn branch_deleted(cx: &Context, name: &str, old: Option<Id>) -> Result<()> {
    let held = match old {
        Some(old) => vec![old],
        None => cx.repo.reflog(name)?.into_iter().chain(cx.repo.resolve(name)?).collect(),
    };
    Ok(cx.local.note_gone(Gone::Local, &held)?)
}

impl<'a> Move<'a> {
    /// Whether this looks like a commit or an amend made here, which needs no look at other refs.
    fn is_plain_commit(&self) -> Result<bool> {
        let Some(old) = self.old else { return Ok(false) };
        let follows = self.new.parents == [old] || self.new.parents == self.cx.repo.commit(old)?.parents;
        let lease = self.cx.local.worktree().map(|worktree| worktree.binding.map(|binding| binding.lease));
        Ok(follows && lease.is_ok_and(|lease| lease == Trailer::find(&self.new.message)))
    }

    /// The commits that no branch has, and that were not fetched.
    fn not_fetched(&self) -> Result<Vec<Rc<Commit>>> {
        let repo = &self.cx.repo;
        let mut known = self.branch_tips()?;
        let arriving = repo.new_commits(&[self.new.id], &known)?;
        if arriving.is_empty() {
            return Ok(arriving);
        }
        known.extend(repo.ids_in_file("FETCH_HEAD")?);
        let own = repo.new_commits(&[self.new.id], &known)?;
        // No ref will say that the others were pulled, and they are not this worktree's work.
        let own_ids: HashSet<_> = own.iter().map(|commit| commit.id).collect();
        let pulled = arriving.iter().filter(|commit| !own_ids.contains(&commit.id));
        let notes = pulled.map(|commit| Noted {
            id: commit.id,
            author_time: commit.author_time,
            owner: Trailer::find(&commit.message),
        });
        self.cx.local.note_owners(&Vec::from_iter(notes))?;
        Ok(own)
    }

    fn branch_tips(&self) -> Result<Vec<Id>> {
        let branches = [self.cx.repo.refs("refs/heads/")?, self.cx.repo.refs("refs/remotes/")?];
        Ok(branches.concat().into_iter().map(|(_, tip)| tip).collect())
    }

    /// Every commit that a branch has held, or that came from elsewhere.
    fn everywhere_else(&self) -> Result<Vec<Id>> {
        let repo = &self.cx.repo;
        let mut known = [repo.ids_in_file("FETCH_HEAD")?, repo.present(self.cx.local.gone(Gone::Local)?)?].concat();
        known.extend(self.cx.ever_fetched()?);
        let is_own_work = |name: &str| {
            ["refs/stash", "refs/replace/", "refs/rewritten/", "refs/bisect/", KEPT_REFS]
                .iter()
                .any(|own| name.starts_with(own))
        };
        let mut others = Vec::new();
        for (name, tip) in repo.refs("refs/")? {
            if name.starts_with("refs/heads/") || name.starts_with("refs/remotes/") {
                known.extend(repo.reflog(&name)?.into_iter().chain([tip]));
            } else if !is_own_work(&name) {
                others.push(tip);
            }
        }
        known.extend(self.cx.established(others)?);
        Ok(known)
    }

    /// Judges `commits`. If they pass it notes whose they are; if not it returns why.
    fn accept(&self, judge: Judge<'a>, commits: &[Rc<Commit>]) -> Result<Option<(Judge<'a>, Verdict)>> {
        let replayed = self.cx.is_rebasing();
        let mut verdict = judge.judge_commits(commits, Site::Branch { name: self.name, replayed })?;
        // A rebase makes no new work, and the push will look at the lease.
        if !replayed && !verdict.owners.is_empty() {
            verdict.findings.splice(..0, judge.check_worktree()?);
        }
        if !verdict.findings.is_empty() {
            return Ok(Some((judge, verdict)));
        }
        self.cx.local.note_owners(&verdict.owners)?;
        Ok(None)
    }

    fn refusal(&self, judge: &Judge, verdict: &Verdict) -> Result<Error> {
        let (repo, new) = (&self.cx.repo, short(self.new.id));
        let state = CheckoutState::read(self.cx)?;
        let is_current = repo.branch()?.as_deref() == Some(self.name);
        let is_staged = is_current && repo.work_dir().is_some() && repo.diff_staged(self.new.tree)?.is_empty();
        let next = match state.unfinished {
            Some(command @ ("merge" | "cherry-pick" | "am")) if is_staged && state.only_staged.is_empty() => {
                let keep = keep_command(&new);
                format!("Mend this and continue the {command}, or go back with `{keep} && git {command} --abort`.")
            }
            Some(command) => format!("Mend this and continue the {command}. The work so far is commit {new}."),
            None => format!("Nothing is lost: the work is commit {new}, whose message `-C {new}` gives a new commit."),
        };
        let advice = self.advice(judge, &state, is_staged, &verdict.findings)?;
        let note = Some(format!("`{}` has not moved. {next}", short_branch(self.name)));
        Ok(Error { note, ..Error::refused(problems(&verdict.findings, &advice)) })
    }

    /// Git changes the index and the files before it moves a branch, so the work may be staged.
    fn advice(&self, judge: &Judge, state: &CheckoutState, is_staged: bool, findings: &[Finding]) -> Result<Advice> {
        let (repo, new) = (&self.cx.repo, &self.new);
        let is_head = repo.head()? == Some(new.id);
        if self.cx.is_rebasing() && is_head && will_return_to(repo.git_dir(), self.name) {
            // Aborting a rebase resets the files.
            let can_abort = state.is_clean() && self.old.map_or(Ok(false), |old| state.can_check_out(self.cx, old))?;
            let undo = if can_abort {
                Undo::Rebased { tip: short(new.id) }
            } else {
                Undo::Blocked(Obstacle::UncommittedChanges)
            };
            return Ok(judge.advice(undo, findings));
        }
        let old_parents = self.old.map(|old| repo.commit(old)).transpose()?.map(|old| old.parents.clone());
        let is_one_commit = new.parents.first().copied() == self.old || old_parents.as_ref() == Some(&new.parents);
        if is_staged {
            let parents = if is_one_commit { new.parents.clone() } else { Vec::from_iter(self.old) };
            return judge.advice_on_staged(state, &parents, None, findings);
        }
        // Under `commit -a` Git drops its index when the branch does not move.
        if is_one_commit && repo.branch()?.as_deref() == Some(self.name) && repo.git_dir().join("index.lock").exists() {
            return judge.advice_on_staged(state, &new.parents, Some(&judge.changes_of(new)?), findings);
        }
        judge.advice_on_commits(state, &Tip { commit: new.id, branch: None, is_head }, findings)
    }
}
