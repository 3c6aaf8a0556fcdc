//! Leases: their events, and who may write which.
//!
//! [`decide`] grants or refuses the next event of a task. The functions in [`access`] come before it, and say which
//! event a worktree may ask for. [`check_task_update`] is how a server checks events that a clone has written.
//! [`permission`] says what an agent may do to a task without a person, and [`upkeep`] what saf does for it unasked.

pub mod access;
mod admission;
mod chain;
mod decide;
mod event;
mod expiry;
mod label;
pub mod next_scopes;
pub mod permission;
mod reconcile;
mod state;
mod status;
#[cfg(test)]
mod tests;
pub mod upkeep;
mod wait;

pub use self::admission::{TaskUpdate, check_task_update, overlaps};
pub use self::chain::{Lease, read_chain, verify_chain};
pub use self::decide::{Action, Request, decide, find_overlaps};
pub use self::event::{Event, EventType, Holder};
pub use self::expiry::Expiry;
pub use self::label::Label;
pub use self::reconcile::{LocalClaim, reconcile};
pub use self::state::State;
pub use self::status::LeaseStatus;
pub use self::wait::{Reaction, WaitNotice};
