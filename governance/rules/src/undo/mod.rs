//! The rules of `saf undo`: which action made a change, whose a file is, and what is kept.

mod attribution;
mod history;
mod overlap;
mod restoring;
#[cfg(test)]
mod tests;
mod versions;

pub use self::attribution::{Actor, Attribution, Ending, MAX_RUNNING_MS, PathFacts, QUICK_MS, attribute};
pub use self::history::{ChangeId, Listed, Undone};
pub use self::overlap::{Recorded, Unrecorded, unrecorded};
pub use self::restoring::RestoreFacts;
pub use self::versions::{Edit, Source, Versions};

/// How long a change and its saved content are kept.
pub const KEEP_SECONDS: i64 = 7 * 24 * 3600;
