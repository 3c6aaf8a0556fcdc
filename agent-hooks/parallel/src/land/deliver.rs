//! Moves the target to a commit that has been verified: by a push, or in this clone if it has no remote.

use std::time::Duration;

use saf_engine::integrate::Target;
use saf_engine::{CommandError, CommandResult, Context};
use saf_repo::{Id, RejectedPush};
use saf_report::land;
use saf_rules::code::Code;
use saf_rules::land::{Rejection, Retry, retry};
use saf_rules::refs::short_branch;

use super::checkout;
use super::handover::printed_refusal;
use super::uncommitted::Uncommitted;

pub enum Delivery {
    Landed,
    LostRace,
    /// With the host's words.
    Declined(String),
}

/// Waits a random time, which grows with the number of `tries`, so that two who have collided do not again.
pub fn back_off(tries: u32) {
    let most = 20 << tries.min(5);
    std::thread::sleep(Duration::from_millis(fastrand::u64(most / 4..=most)));
}

/// Refuses what is known to keep the local branch from moving.
pub fn check_local(cx: &Context, target: &Target, commit: Id) -> CommandResult<()> {
    let checkout = checkout::with_branch(cx, &target.name)?;
    checkout::require_idle(cx, &target.name, checkout.as_ref())?;
    checkout.iter().try_for_each(|checkout| checkout::check_move(checkout, target.tip, commit))
}

pub fn move_local(cx: &Context, target: &Target, commit: Id) -> CommandResult<Delivery> {
    if cx.repo().refs().resolve(&target.name)? != Some(target.tip) {
        return Ok(Delivery::LostRace);
    }
    let checkout = checkout::with_branch(cx, &target.name)?;
    checkout::require_idle(cx, &target.name, checkout.as_ref())?;
    cx.repo().refs().remove_stale_lock(&target.name);
    let has_moved = match checkout {
        Some(checkout) => checkout::move_head(&checkout, target.tip, commit, Uncommitted::of(&checkout)?)?,
        None => checkout::swap_ref(cx, &target.name, target.tip, commit, None)?,
    };
    Ok(if has_moved { Delivery::Landed } else { Delivery::LostRace })
}

/// `refusals` counts those of this landing that were no race.
pub fn push(cx: &Context, target: &Target, remote: &str, commit: Id, refusals: &mut u32) -> CommandResult<Delivery> {
    let mut pushes = 0;
    loop {
        let pushed = cx.repo().remote(remote)?.push_branch(&target.name, Some(target.tip), commit)?;
        let Some(RejectedPush { why, said }) = pushed else { return Ok(Delivery::Landed) };
        let refusal = printed_refusal(&said);
        // To a hook that has seen a newer tip, the push is a rewrite.
        let why = if refusal.as_ref().is_some_and(|it| it.has(Code::ProtectedRef)) { Rejection::Race } else { why };
        pushes += 1;
        *refusals += u32::from(why != Rejection::Race);
        let has_moved = Target::fetch(cx, Some(&target.name))?.tip != target.tip;
        match (retry(why, has_moved, pushes, *refusals), refusal, why) {
            (Retry::StartAgain, ..) => return Ok(Delivery::LostRace),
            (Retry::PushAgain, ..) => back_off(pushes),
            (Retry::No, Some(refusal), _) => return Err(refusal),
            (Retry::No, None, Rejection::Remote) => return Ok(Delivery::Declined(said)),
            (Retry::No, None, Rejection::LocalHook) => return Err(land::own_hook_refused(&said).into()),
            (Retry::No, None, Rejection::Race) => {
                let (name, said) = (short_branch(&target.name), land::last_lines(&said));
                return Err(CommandError::cannot_check(format!("`{remote}` cannot move `{name}`: {said}")));
            }
        }
    }
}
