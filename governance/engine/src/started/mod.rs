//! What both `saf start` and the guard must know of its worktrees: where each goes, its record, and when it needs a
//! person.

mod place;
mod record;
mod unreviewed;

pub use self::place::{Place, lock_reason, main_checkout, source_checkout};
pub use self::record::{Record, Stage};
pub use self::unreviewed::{Unreviewed, resolve_from};
