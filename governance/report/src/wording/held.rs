//! Words the state of a lease that is in the way, or over.

use saf_rules::code::Code;
use saf_rules::lease::{Lease, State};
use saf_rules::time::{Timestamp, rough_duration};

use crate::problem::Problem;
use crate::situation::Unblock;

/// Says who holds `lease`, and offers a way to end it without force if there is one.
pub fn task_held(code: Code, lease: &Lease, unblock: Option<Unblock>, now: &Timestamp) -> Problem {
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
pub fn task_ended(lease: &Lease, now: &Timestamp) -> Problem {
    let Lease { task_id, expires_at, next_state, .. } = lease;
    let message = match lease.terminal && (*next_state != State::Aborted || now < expires_at) {
        true => format!("{task_id} has ended, in state {next_state}"),
        false => format!("the lease on {task_id} expired at {expires_at}"),
    };
    Problem::new(Code::LeaseExpired, message)
}
