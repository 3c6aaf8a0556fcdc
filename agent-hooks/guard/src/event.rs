//! One call of the hook, with who makes it and where.

use std::path::Path;

use saf_engine::Context;
use saf_rules::ids::AgentName;

use crate::adapters::Call;

#[derive(Clone, Copy)]
pub struct Event<'a> {
    /// The worktree whose task, mode and budget apply.
    pub cx: &'a Context,
    pub call: &'a Call,
    pub agent: &'a AgentName,
    /// Where the action runs.
    pub directory: &'a Path,
}
