//! Finds the conflicts between lines of work before they are merged.
//!
//! ```text
//! lines      which lines of work there are; `work` sums up the commits of each
//! versions   what one of them has at a path
//! parties    which of them have themselves changed that path
//! compare    whether it merges with each of those
//! news       what an agent has yet to hear, for the guard; `board` lists every conflict
//! ```
//!
//! It runs after each write. So whatever follows from commits alone is kept in a [`saf_store::Memo`].

mod board;
mod compare;
mod lines;
mod news;
mod parties;
mod state;
mod versions;
mod work;

pub use self::board::{Conflict, WorktreeChanges, conflicts};
pub use self::news::{Action, Changed, news};
