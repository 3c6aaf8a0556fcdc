//! Lease events, their chains, and who is granted what.

mod admission;
mod authority;
mod chain;
mod event;
mod reconcile;
mod state;

pub use self::admission::{check_progress, overlaps};
pub use self::authority::{Action, Denial, Holder, Request, decide};
pub use self::chain::{Lease, read_chain, verify_chain};
pub use self::event::{Event, EventType};
pub use self::reconcile::{LocalClaim, reconcile};
pub use self::state::State;
