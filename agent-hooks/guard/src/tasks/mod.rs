//! Tasks that run themselves: which `saf task` commands need a person, and what the guard claims for an agent.

pub mod cleared;
pub mod commands;
pub mod upkeep;
