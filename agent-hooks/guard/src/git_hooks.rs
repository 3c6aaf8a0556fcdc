//! Keeps Git's hooks in place for an agent's commits and pushes, which only those hooks can check.

use std::fmt::Display;
use std::path::PathBuf;

use saf_engine::Context;
use saf_git_hooks::install;
use saf_repo::Repo;
use saf_rules::code::Code;
use saf_rules::violation::ActionViolation;
use saf_shell::{Analysis, HookInstaller, HookedCommand};

use crate::action::Action;
use crate::adapters::HOOKS_VARIABLE;
use crate::commands;
use crate::event::Event;

/// Puts back hooks that another tool has displaced, here and wherever the `commands` run.
/// Returns a violation for the first command that would still run without them.
pub fn restore_before(cx: &Context, commands: &[HookedCommand]) -> Option<ActionViolation> {
    // A failure here blocks only commits and pushes. Another action may be the one that repairs the cause.
    let restored = install::restore(cx.repo());
    commands.iter().find_map(|command| {
        if cx.repo().work_dir() == Some(&command.directory) {
            return check(cx.repo(), &restored, command);
        }
        let repo = Repo::open(&command.directory).ok()?;
        check(&repo, &install::restore(&repo), command)
    })
}

/// The hooks directory that the event's command needs, if its client switches hook files off and Git is too old for
/// configured hooks. The error says why the command would still run unchecked.
pub fn directory_for(event: &Event, analysis: &Analysis) -> Result<Option<PathBuf>, ActionViolation> {
    let (Action::Command { text, .. }, Some(_)) = (&event.call.action, &event.call.hookless_input) else {
        return Ok(None);
    };
    let may_run_hooks = !analysis.hooked.is_empty() || commands::runs_script_that_names_git(analysis);
    if !may_run_hooks || !install::can_be_displaced(event.cx.repo()) {
        return Ok(None);
    }
    if text.to_ascii_uppercase().contains(HOOKS_VARIABLE) {
        let what = format!("a command that names `{HOOKS_VARIABLE}` could take saf's hooks from Git");
        return Err(ActionViolation::Hazard { code: Code::HookBypass, what });
    }
    let failed = |cause| ActionViolation::HooksNotRestored { cause, path: None, fixes: Vec::new() };
    install::write_checks_alone(event.cx.repo()).map(Some).map_err(|error| failed(error.to_string()))
}

fn check(repo: &Repo, restored: &Result<bool, impl Display>, command: &HookedCommand) -> Option<ActionViolation> {
    if let Err(cause) = restored {
        let problem = install::inspect(repo).ok()?.problems.into_iter().next()?;
        let fixes = problem.fix.into_iter().chain(problem.alternatives).collect();
        return Some(ActionViolation::HooksNotRestored {
            cause: format!("{}; {cause}", problem.message),
            path: problem.path,
            fixes,
        });
    }
    let displaces = |installer: &HookInstaller| match installer {
        HookInstaller::Manager => !install::forwards(repo),
        HookInstaller::Packages => {
            (!install::forwards(repo) && packages_install(repo, "husky|simple-git-hooks"))
                || (command.is_push && packages_install(repo, "lefthook"))
        }
        HookInstaller::Overwriter => command.is_push,
    };
    (command.after.iter().any(displaces) && install::can_be_displaced(repo)).then_some(ActionViolation::HooksDisplaced)
}

/// Whether any package in the work tree has one of these `managers` as a dependency, or runs it when it is installed.
fn packages_install(repo: &Repo, managers: &str) -> bool {
    let pattern = format!(r#""({managers})" *:|"(prepare|(pre|post)?install)" *:[^,]*({managers})"#);
    repo.git(["grep", "-qE", "--untracked", &pattern, "--", ":/*package.json"]).run().is_ok()
}
