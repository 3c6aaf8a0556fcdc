//! Which directory the shell is in, where a `cd` depends on how other commands end.

use super::state::Shell;
use crate::parse::syntax::{Joint, Step};

fn is_cd(step: &Step) -> bool {
    matches!(step.program(), Some("cd" | "pushd"))
}

/// Follows the `cd` commands of one script, to tell whether a later step could run without one of them.
#[derive(Default)]
pub struct DirectoryTracker {
    /// The last step was a `cd` that worked.
    has_moved: bool,
    /// Another command is joined to it by `&&` or `||`.
    is_conditional: bool,
}

impl DirectoryTracker {
    /// Calls `run` for the pipeline that starts with `step`, and notes how it changed the directory.
    pub fn follow(
        &mut self,
        shell: &mut Shell,
        step: &Step,
        next: Option<&Step>,
        run: impl FnOnce(&mut Shell) -> String,
    ) -> String {
        shell.ignores_failure =
            next.is_some_and(|next| next.joint == Joint::Then || next.joint == Joint::Or && is_cd(next));
        let start = is_cd(step).then(|| shell.scope.cwd.clone());
        let is_not_needed = is_cd(step) && step.joint == Joint::Or && self.has_moved;
        let output = if is_not_needed { shell.subshell(run) } else { run(shell) };

        self.has_moved = start.as_ref().is_some_and(|start| *start != shell.scope.cwd && shell.exists("."));
        self.is_conditional &= step.joint != Joint::Then;
        if let Some(start) = start.filter(|_| self.has_moved && self.is_conditional) {
            shell.scope.without_cd = Some((start, false));
        }
        self.is_conditional |= !is_cd(step);
        if let Some((_, is_reached)) = &mut shell.scope.without_cd {
            *is_reached |= next.is_none_or(|next| next.joint != Joint::And);
        }
        output
    }
}
