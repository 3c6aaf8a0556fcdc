//! Which directory the shell is in, where a `cd` depends on how other commands end.

use std::mem::replace;

use super::Shell;
use super::flow::program_of;
use crate::parse::syntax::{Joint, Script, Step};

fn is_cd(step: &Step) -> bool {
    matches!(program_of(step), Some("cd" | "pushd"))
}

/// What the steps of a script so far say about the next `cd`.
#[derive(Default)]
pub struct Moves {
    /// The last step was a `cd` that worked.
    has_moved: bool,
    /// Another command is joined to it by `&&` or `||`.
    is_conditional: bool,
}

impl Moves {
    /// Has `run` carry out the pipeline that starts with `step`.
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

impl Shell<'_> {
    /// Each starts in the same directory. The first that ends in another, which exists, is taken to have run.
    pub(super) fn run_branches(&mut self, branches: &[Script], input: Option<&str>) -> String {
        let start = (self.scope.cwd.clone(), self.scope.knows_cwd);
        let (mut output, mut ends) = (String::new(), Vec::new());
        for branch in branches {
            output += &self.run_branch(branch, input);
            let is_there = (&self.scope.cwd, self.scope.knows_cwd) != (&start.0, start.1) && self.exists(".");
            let end = (replace(&mut self.scope.cwd, start.0.clone()), replace(&mut self.scope.knows_cwd, start.1));
            ends.extend((end != start).then_some((is_there, end)));
        }
        if let Some((_, end)) = ends.iter().min_by_key(|(is_there, _)| !is_there) {
            (self.scope.cwd, self.scope.knows_cwd) = end.clone();
            self.scope.without_cd = (ends.len() == 1 && start.1).then_some((start.0, true));
        }
        output
    }
}
