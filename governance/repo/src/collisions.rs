//! Git fails when it meets a ref that another process is moving, or a worktree that is being made or removed.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::poll::poll;

/// What Git says then, in English.
const COMPLAINTS: [&str; 5] = ["cannot lock ref", ".lock'", "fetching ref", "bad object", "worktrees/"];
const RETRY_TIMEOUT: Duration = Duration::from_secs(3);

/// Repeats a run of Git while it fails because of another process in this clone.
pub(crate) fn retry_on_collision<T>(attempt: impl Fn() -> Result<T>) -> Result<T> {
    let settled = || match attempt() {
        Err(Error::Unreachable { cause, .. } | Error::Failed { cause, .. })
            if COMPLAINTS.iter().any(|words| cause.contains(words)) =>
        {
            None
        }
        outcome => Some(outcome),
    };
    // The first attempt may have been a long one, so the time counts from its end.
    settled().or_else(|| poll(RETRY_TIMEOUT, || Ok(settled())).ok()?).unwrap_or_else(&attempt)
}
