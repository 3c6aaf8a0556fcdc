//! Runs a landing, and keeps it going when its task lacks a path, as after a deferred claim that another agent won.

use saf_engine::hooks::landing::check_entry;
use saf_engine::integrate::Target;
use saf_engine::{CommandError, CommandResult, Context};
use saf_report::land;
use saf_rules::code::Code;

use super::landing::{Landed, land_once};
use super::record::Record;

/// Lands the worktree's commits on the protected branch, or on the one that is `named`. `tell` gets lines of progress.
pub fn land(cx: &Context, named: Option<&str>, tell: &dyn Fn(&str)) -> CommandResult<Landed> {
    let mut landed = land_once(cx, named, tell);
    if cx.is_rebasing() && landed.as_ref().is_err_and(is_about_scopes) {
        landed = claim_rebased(cx).and_then(|()| land_once(cx, named, tell));
    }
    landed.map_err(|mut error| {
        error.problems.iter_mut().for_each(land::put_waiting_first);
        error
    })
}

fn is_about_scopes(refusal: &CommandError) -> bool {
    refusal.has(Code::OutOfScope) || refusal.has(Code::ScopeHeld)
}

/// The hook at the end of Git's rebase cannot reach the ledger's remote. The check of a push can: it claims the paths for
/// an agent's own task, or says who holds them now.
fn claim_rebased(cx: &Context) -> CommandResult<()> {
    let (Some(handover), Some(head)) = (Record::of(cx).handover, cx.repo().refs().head()?) else { return Ok(()) };
    match check_entry(cx, &Target::fetch(cx, handover.named.as_deref())?, head, false) {
        Err(refusal) if is_about_scopes(&refusal) => Err(refusal),
        _ => Ok(()),
    }
}
