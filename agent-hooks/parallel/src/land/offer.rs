//! Pushes the work's own branch, for a reviewer or a pull request.

use saf_engine::fetched::tracking_ref;
use saf_engine::hooks::RefUpdate;
use saf_engine::hooks::landing::check_push;
use saf_engine::integrate::Target;
use saf_engine::{CommandError, CommandResult, Context, Result, current_policy};
use saf_repo::{Id, short};
use saf_report::land;
use saf_rules::refs::{are_nested, is_work_branch, short_branch};

use super::handover::printed_refusal;
use super::record::Record;

/// The name that the work has on a remote: its branch's, unless that is not one for review.
pub fn branch_name(cx: &Context, target: &Target) -> Result<Option<String>> {
    let policy = current_policy(cx)?;
    let own = cx.repo().refs().branch()?.filter(|name| is_work_branch(name, &policy) && *name != target.name);
    Ok(own.or_else(|| Record::of(cx).offered?.branch))
}

/// Returns the remote and the branch that have `head` now. Someone who may not push to the project has a fork.
pub fn push(cx: &Context, target: &Target, remote: &str, head: Id) -> CommandResult<(String, String)> {
    let has_fork = remote != "origin" && cx.repo().config().remote_names().iter().any(|name| name == "origin");
    match push_to(cx, target, remote, head) {
        Err(_) if has_fork => push_to(cx, target, "origin", head),
        pushed => pushed,
    }
}

fn push_to(cx: &Context, target: &Target, remote: &str, head: Id) -> CommandResult<(String, String)> {
    let branches = cx.repo().remote(remote)?.list(&target.name)?.refs;
    let own = branch_name(cx, target)?;
    let earlier = Record::of(cx).offered.and_then(|offered| offered.branch);
    let new = ["review/", "review-"].map(|prefix| format!("refs/heads/{prefix}{}", short(head)));
    for name in own.into_iter().chain(earlier).chain(new) {
        let old = branches.get(&name).copied();
        let is_free = match old {
            Some(old) => may_replace(cx, target, remote, &name, old, head)?,
            None => !branches.keys().any(|other| are_nested(other, &name)),
        };
        if is_free {
            return move_branch(cx, remote, &name, old, head).map(|()| (remote.to_owned(), name));
        }
    }
    Err(CommandError::cannot_check(format!("`{remote}` has other work under each name for this branch")))
}

fn may_replace(cx: &Context, target: &Target, remote: &str, name: &str, old: Id, head: Id) -> Result<bool> {
    let history = cx.repo().history();
    Ok(history.is_complete(old)?
        && (history.is_ancestor(old, head)? || target.is_own_push(cx, remote, name, old, head)?))
}

fn move_branch(cx: &Context, remote: &str, name: &str, old: Option<Id>, head: Id) -> CommandResult<()> {
    if old == Some(head) {
        return Ok(());
    }
    check_push(cx, remote, RefUpdate { source: "HEAD".to_owned(), new: Some(head), name: name.to_owned(), old })?;
    cx.repo().refs().remove_stale_lock(&tracking_ref(remote, name));
    let Some(rejected) = cx.repo().remote(remote)?.push_branch(name, old, head)? else { return Ok(()) };
    Err(printed_refusal(&rejected.said).unwrap_or_else(|| {
        let said = land::last_lines(&rejected.said);
        CommandError::cannot_check(format!("cannot push `{}` to `{remote}`: {said}", short_branch(name)))
    }))
}

/// Brings an earlier push of the branch, which is at `old`, up to what has landed. Its commits would look like unmerged
/// work otherwise, and its pull request would stay open.
pub fn follow_landing(
    cx: &Context,
    target: &Target,
    name: &str,
    old: Id,
    [work, landed]: [Id; 2],
) -> CommandResult<()> {
    let (Some(remote), history) = (&target.remote, cx.repo().history()) else { return Ok(()) };
    let is_rebased =
        history.is_complete(old)? && history.is_ancestor(old, work)? && !history.is_ancestor(old, landed)?;
    if is_rebased && target.is_own_push(cx, remote, name, old, landed)? {
        move_branch(cx, remote, name, Some(old), landed)?;
    }
    Ok(())
}
