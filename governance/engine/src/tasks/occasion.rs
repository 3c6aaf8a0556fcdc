//! When saf looks after an agent's task, and what came of it.

use saf_report::Problem;
use saf_rules::lease::upkeep::Work;
use saf_rules::scope::Scope;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    /// What needs the remote is deferred.
    Never,
    /// The same, if the remote does not answer within a few seconds.
    #[default]
    Briefly,
    /// For a command that needs the remote anyway.
    AsUsual,
}

#[derive(Clone, Debug, Default)]
pub struct Occasion {
    pub work: Work,
    pub only_reads: bool,
    /// The work is refused if one of its paths is held, so then none of them is claimed.
    pub needs_every_path: bool,
    /// Whether a person has approved a change to the task.
    pub is_approved: bool,
    pub network: Network,
}

#[derive(Default)]
pub struct UpkeepReport {
    /// Whether the worktree's task or the cached ledger may have changed.
    pub has_acted: bool,
    /// What the agent should know.
    pub notes: Vec<Problem>,
    /// The scopes that the task had or was to get, and that others hold.
    pub held: Vec<Scope>,
}
