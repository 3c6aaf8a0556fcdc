//! Keeps Git's hooks in place for an agent's commits and pushes, which only they can judge.

use saf_engine::{CommandResult, Context};
use saf_git_hooks::install;
use saf_repo::Repo;
use saf_rules::code::Code;

use crate::objection::Objection;
use saf_shell::{HookInstaller, HookedCommand};

/// Puts back hooks that another tool has displaced, here and wherever the `commands` run.
/// Objects to the first of them that would go unchecked all the same.
pub fn restore_before(cx: &Context, commands: &[HookedCommand]) -> Option<Objection> {
    // Any other action goes on, since it may be the one that mends the cause.
    let restored = install::restore(cx.repo());
    commands.iter().find_map(|command| {
        if cx.repo().work_dir() == Some(&command.directory) {
            return check(cx.repo(), &restored, command);
        }
        let repo = Repo::open(&command.directory).ok()?;
        check(&repo, &install::restore(&repo), command)
    })
}

fn check(repo: &Repo, restored: &CommandResult<bool>, command: &HookedCommand) -> Option<Objection> {
    if let Err(cause) = restored {
        let mut problem = install::inspect(repo).ok()?.problems.into_iter().next()?;
        problem.message += &format!("; {cause}");
        return Some(Objection::from_problem(Code::CannotCheck, &problem));
    }
    let displaces = |installer: &HookInstaller| match installer {
        HookInstaller::Manager => !install::forwards(repo),
        HookInstaller::Packages => {
            (!install::forwards(repo) && packages_install(repo, "husky|simple-git-hooks"))
                || (command.is_push && packages_install(repo, "lefthook"))
        }
        HookInstaller::Overwriter => command.is_push,
    };
    let what = "this installs other hooks over saf's, and then commits or pushes. Run the two as separate commands, \
                so that saf can put its hooks back in between";
    (command.after.iter().any(displaces) && install::can_be_displaced(repo))
        .then(|| Objection::new(Code::HookBypass, what))
}

/// Whether any package in the work tree has one of these `managers` as a dependency, or runs it when it is installed.
fn packages_install(repo: &Repo, managers: &str) -> bool {
    let pattern = format!(r#""({managers})" *:|"(prepare|(pre|post)?install)" *:[^,]*({managers})"#);
    repo.git(["grep", "-qE", "--untracked", &pattern, "--", ":/*package.json"]).run().is_ok()
}
