//! `saf land`: rebases, verifies and pushes, one worktree at a time.

mod progress;

pub use self::progress::{Progress, last_landed, progress};
