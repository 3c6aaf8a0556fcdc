//! Gathers facts, has the rules judge them, and records the result.

pub mod budget;
mod context;
pub mod doctor;
mod error;
mod fetched;
pub mod gate;
mod judge;
mod merged;
mod policy;
pub mod process;
pub mod review;
pub mod setup;
mod standing;
pub mod status;
pub mod tasks;
pub mod unchecked;
mod worktree;

pub use self::context::Context;
pub use self::error::{Error, Kind, Result};
pub use self::policy::work_tree_policy;
pub use self::standing::Standing;
