//! What the caller has agreed to, and which changes still need a confirmation.

use std::collections::HashSet;

use saf_report::Problem;
use saf_rules::code::Code;

use crate::assessment::Level;
use crate::entry::Entry;
use crate::root::Root;

#[derive(Clone, Debug)]
pub struct Confirm {
    /// The paths that may change. For a rollback, the transaction's id stands for all its paths.
    pub paths: Vec<String>,
    /// The highest level that this caller may confirm.
    pub up_to: Level,
    /// Answers what the guard would ask, and accepts a command that cannot be rolled back in full.
    pub approve: bool,
    /// Lets a command change something outside this machine.
    pub release: bool,
}

impl Default for Confirm {
    fn default() -> Self {
        Self { paths: Vec::new(), up_to: Level::High, approve: false, release: false }
    }
}

impl Confirm {
    pub fn paths(paths: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { paths: paths.into_iter().map(|path| path.to_string()).collect(), ..Self::default() }
    }

    /// One problem for each of `entries` that the caller has not named, or may not confirm.
    pub(crate) fn unconfirmed<'e>(&self, root: &Root, entries: impl IntoIterator<Item = &'e Entry>) -> Vec<Problem> {
        // An invalid path confirms nothing, and is no error.
        let named: HashSet<_> = self.paths.chunks(1).flat_map(|path| root.comparable_paths(path)).flatten().collect();
        let mut problems = Vec::new();
        for entry in entries {
            let Some(risk) = entry.risk() else { continue };
            let (level, reason) = (risk.level.name(), &risk.reason);
            let message = if risk.level > self.up_to {
                format!("a person must confirm this {level} change: {reason}")
            } else if !named.contains(&root.settings().comparable(&entry.path)) {
                format!("this {level} change needs a confirmation: {reason}")
            } else {
                continue;
            };
            problems.push(Problem::new(Code::ApprovalRequired, message).at(&entry.path));
        }
        problems
    }
}
