//! The agent guard: one verdict on an action, for every coding agent.

pub mod action;
pub mod adapters;
mod calls;
pub mod configure;
pub mod controls;
mod describe;
pub mod gatekeeper;
mod git_hooks;
pub mod health;
mod hook;
mod judge;
mod objection;
mod place;
pub mod plan;
mod project;
mod surroundings;
pub mod tool_effects;
mod touches;
pub mod verdict;

pub use self::hook::answer;
pub use self::judge::preview;
