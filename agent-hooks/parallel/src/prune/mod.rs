//! `saf prune`: removes what `saf start` made, once its work has landed.

mod facts;
mod work;

use std::collections::HashSet;
use std::time::Duration;

use saf_engine::started::Record;
use saf_engine::tasks::TaskManager;
use saf_engine::{CommandResult, Context, Result};
use saf_repo::{Id, LinkedWorktree};
use saf_report::start::why_kept;
use saf_rules::prune::{KeepReason, PruneFacts, reasons_to_keep};
use saf_rules::refs::short_branch;
use saf_store::Local;
use serde::Serialize;

use self::work::Work;
use crate::start::marks::{CREATED, mutex};
use crate::start::{fetch, live_task};

#[derive(Default, Serialize)]
pub struct Pruned {
    pub removed: Vec<Entry>,
    pub kept: Vec<Entry>,
}

/// A worktree, a branch, or both.
#[derive(Serialize)]
pub struct Entry {
    pub path: Option<String>,
    pub branch: Option<String>,
    /// Why it is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

enum Outcome {
    /// With the short name of the branch, if that is gone too.
    Removed(Option<String>),
    Kept(Vec<KeepReason>),
}

/// `note` tells the user something. What cannot be checked or removed is kept, with the error as its reason.
pub fn prune(cx: &Context, note: &dyn Fn(&str)) -> Result<Pruned> {
    let protected = fetch(cx, note)?.map(|protected| protected.tip);
    let (mut pruned, mut seen) = (Pruned::default(), HashSet::new());
    let linked = cx.repo().worktrees().linked()?;
    for worktree in &linked {
        let Some(record) = Record::of_linked(cx, worktree).filter(|it| it.is_made_by_start) else { continue };
        let outcome = prune_worktree(cx, protected, worktree, &record, &linked);
        pruned.add(Some(worktree.top.display().to_string()), &record.name, outcome);
        seen.insert(format!("refs/heads/{}", record.name));
    }
    // Their worktrees were removed by hand, or by a run that was killed.
    for (branch, tip) in cx.repo().refs().under("refs/heads/")? {
        if !seen.contains(&branch)
            && cx.repo().refs().was_created_with(&branch, CREATED)?
            && cx.repo().worktrees().with_branch(&branch)?.is_none()
        {
            pruned.add(None, short_branch(&branch), prune_branch(cx, protected, &branch, tip));
        }
    }
    Ok(pruned)
}

impl Pruned {
    fn add(&mut self, path: Option<String>, name: &str, outcome: CommandResult<Outcome>) {
        let reason = match outcome {
            Ok(Outcome::Removed(branch)) => return self.removed.push(Entry { path, branch, reason: None }),
            Ok(Outcome::Kept(reasons)) => why_kept(&reasons),
            Err(error) => error.to_string(),
        };
        self.kept.push(Entry { path, branch: Some(name.to_owned()), reason: Some(reason) });
    }
}

fn prune_worktree(
    cx: &Context,
    protected: Option<Id>,
    worktree: &LinkedWorktree,
    record: &Record,
    linked: &[LinkedWorktree],
) -> CommandResult<Outcome> {
    let Some(_lock) = saf_store::hold(&mutex(cx, &record.name), Duration::ZERO)? else {
        return Ok(Outcome::Kept(vec![KeepReason::Running]));
    };
    let record = &Record::of_linked(cx, worktree).unwrap_or_else(|| record.clone());
    let there = worktree.is_present().then(|| Context::open(&worktree.top)).transpose()?;
    let branch = format!("refs/heads/{}", record.name);
    let tip = cx.repo().refs().resolve(&branch)?;
    let look = || {
        let facts = facts::gather(cx, there.as_ref(), protected, worktree, record, linked);
        facts.map(|facts| reasons_to_keep(&facts, saf_store::now().unix()))
    };
    let mut reasons = look()?;
    if reasons.is_empty() && end_task(cx, there.as_ref(), worktree)? {
        // Someone may have gone on working while the remote was asked.
        reasons = look()?;
    }
    if !reasons.is_empty() {
        return Ok(Outcome::Kept(reasons));
    }
    let current = match &there {
        Some(there) => there.repo().refs().branch()?.zip(there.repo().refs().head()?),
        None => None,
    };
    // Git would refuse for a submodule or an untracked cache, which have been looked at.
    cx.repo().worktrees().remove(&worktree.top, true)?;
    // A branch that has been renamed is the current one.
    let deleted = match tip.map(|tip| (branch, tip)).or(current) {
        Some((branch, tip)) if cx.repo().refs().was_created_with(&branch, CREATED)? => delete(cx, &branch, tip)?,
        _ => None,
    };
    log(cx, Some(worktree), deleted.as_deref(), tip);
    Ok(Outcome::Removed(deleted))
}

/// Ends the live task of `worktree`, which is `there` unless it has been deleted. Returns whether the remote was asked.
fn end_task(cx: &Context, there: Option<&Context>, worktree: &LinkedWorktree) -> CommandResult<bool> {
    let binding = Local::at(cx.repo().common_dir(), &worktree.git_dir).worktree()?.binding;
    match (there, binding.filter(|binding| !binding.joined)) {
        (Some(there), _) if live_task(there)?.is_some() => _ = TaskManager::open(there)?.close(None, None)?,
        // If this is refused, the task runs out, as it would after `git worktree prune`.
        (None, Some(binding)) => _ = TaskManager::open(cx).map(|it| it.close(Some(&binding.lease.task), None)),
        _ => return Ok(false),
    }
    Ok(true)
}

fn prune_branch(cx: &Context, protected: Option<Id>, branch: &str, tip: Id) -> CommandResult<Outcome> {
    let Some(_lock) = saf_store::hold(&mutex(cx, short_branch(branch)), Duration::ZERO)? else {
        return Ok(Outcome::Kept(vec![KeepReason::Running]));
    };
    let work = Work::of_branch(cx, protected, branch)?;
    let facts = PruneFacts {
        unlanded: work.unlanded()?,
        has_landed_something: work.has_landed_something(None)?,
        ..PruneFacts::default()
    };
    let reasons = reasons_to_keep(&facts, saf_store::now().unix());
    if !reasons.is_empty() {
        return Ok(Outcome::Kept(reasons));
    }
    let Some(deleted) = delete(cx, branch, tip)? else { return Ok(Outcome::Kept(vec![KeepReason::Running])) };
    log(cx, None, Some(&deleted), Some(tip));
    Ok(Outcome::Removed(Some(deleted)))
}

/// Deletes `branch` if it is still at `tip` and no worktree has it, and returns its short name.
fn delete(cx: &Context, branch: &str, tip: Id) -> Result<Option<String>> {
    let (refs, name) = (cx.repo().refs(), short_branch(branch));
    if cx.repo().worktrees().with_branch(branch)?.is_some() || refs.resolve(branch)? != Some(tip) {
        return Ok(None);
    }
    refs.delete_branch(name)?;
    Ok(Some(name.to_owned()))
}

fn log(cx: &Context, worktree: Option<&LinkedWorktree>, branch: Option<&str>, tip: Option<Id>) {
    let (path, commit) = (worktree.map(|it| it.top.to_string_lossy()), tip.map(|tip| tip.to_string()));
    // It is gone, whether or not that can be logged.
    let _ = cx.audit("prune", serde_json::json!({"path": path, "branch": branch, "commit": commit}));
}
