//! Keeps Git's hooks in place for an agent's commits and pushes, which only they can judge.

use saf_engine::Context;
use saf_git_hooks::install;
use saf_rules::problem::Code;

use crate::action::Action;
use crate::objection::Objection;

/// Puts back hooks that another tool has displaced. If that fails, objects to a command that may commit or push.
pub fn restore_before(cx: &Context, action: &Action) -> Vec<Objection> {
    let (Err(cause), Action::Command { text, .. }) = (install::restore(&cx.repo), action) else { return Vec::new() };
    // Any other command may be the one that mends the cause.
    if !text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "git") {
        return Vec::new();
    }
    let mut problems = install::inspect(&cx.repo).map(|found| found.problems).unwrap_or_default();
    problems.truncate(1);
    for problem in &mut problems {
        problem.message += &format!("; {cause}");
    }
    problems.iter().map(|problem| Objection::from_problem(Code::CannotCheck, problem)).collect()
}
