//! Starts, shows, lands and removes the worktrees of parallel work.

pub mod board;
pub mod land;
pub mod prune;
pub mod start;
