//! Which changes of two lines of work meet, and when an agent is told of a conflict.

mod edits;
mod open;

pub use self::edits::{Contact, Edits};
pub use self::open::{Found, Occasion, OpenConflicts, Update};

const RECENT_SECONDS: i64 = 14 * 24 * 3600;

/// Whether a remote's branch whose last commit has this time is still a line of work.
pub fn is_recent(commit_time: i64, now: i64) -> bool {
    now.saturating_sub(commit_time) <= RECENT_SECONDS
}
