//! Words the state of a lease that is in the way, or over.

use saf_rules::code::Code;
use saf_rules::lease::{Lease, State};
use saf_rules::time::{Timestamp, rough_duration};

use crate::problem::Problem;
use crate::situation::Unblock;

/// Says who holds `lease`, and offers a way to end it without force if there is one.
pub(super) fn task_held(code: Code, lease: &Lease, unblock: Option<Unblock>, now: &Timestamp) -> Problem {
    let Lease { actor, task_id, expires_at, .. } = lease;
    let left = rough_duration(expires_at.unix() - now.unix());
    let held = format!("held by {actor} for {task_id} until {expires_at} ({left} left)");
    match unblock {
        None => Problem::new(code, held),
        Some(Unblock::Sweep) => Problem::new(code, held + "; its branch has been merged").fix("saf task sweep"),
        Some(Unblock::Close) => {
            Problem::new(code, held + "; its worktree is gone").fix(format!("saf task close {task_id}"))
        }
    }
}

/// Says how a lease that is not live came to its end.
pub(super) fn task_ended(lease: &Lease, now: &Timestamp) -> Problem {
    // An expiry that the ledger has recorded leaves the task in `ABORTED`.
    let has_expired = !lease.terminal || (lease.next_state == State::Aborted && *now >= lease.expires_at);
    how_it_ended(lease, has_expired)
}

pub(super) fn how_it_ended(Lease { task_id, expires_at, next_state, .. }: &Lease, has_expired: bool) -> Problem {
    let message = if has_expired {
        format!("the lease on {task_id} expired at {expires_at}")
    } else {
        format!("{task_id} has ended, in state {next_state}")
    };
    Problem::new(Code::LeaseExpired, message)
}
