//! Records what each of an agent's actions changed, and tells whose work a file is.
//!
//! ```text
//! before an action    save: a `Start` holds a snapshot, and `Actions` lists the action as open
//! after it            record: the differences become a `Change` on the worktree's `ChangeList`
//! ```
//!
//! An action whose end is not reported is *settled*: what has changed so far is recorded, at its agent's next action
//! or at `saf undo`. If the end comes after all, that record is replaced.

mod actions;
mod authors;
mod change;
mod draft;
mod expiry;
mod files;
mod hooks;
mod judge;
mod list;
mod names;
mod record;
mod refs;
mod start;
mod summary;
mod view;

pub(crate) use self::actions::LockedActions;
pub use self::authors::Authors;
pub(crate) use self::change::Change;
pub(crate) use self::expiry::expire_if_due;
pub use self::expiry::{Usage, remove_all, usage};
pub(crate) use self::hooks::{expire, open_worktree, record, save, settle_previous};
pub(crate) use self::judge::gather;
pub(crate) use self::list::ChangeList;
pub(crate) use self::record::settle_worktree;
pub use self::refs::MovedRef;
pub use self::view::ChangeView;
