//! saf as a Git hook.
//!
//! - `install` makes Git start saf for its hooks.
//! - `protocol` reads each hook's arguments and input, and calls the engine's check.
//! - `chain` runs the hooks that the repository had before saf.

mod chain;
pub mod install;
pub mod protocol;

pub use self::chain::Invocation;
pub use self::chain::lfs::restore_lfs_hooks;
