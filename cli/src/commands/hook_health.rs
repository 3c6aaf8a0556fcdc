//! Checks and repairs the installed hooks, for `init`, `doctor` and the commands that write.

use saf_engine::{CommandResult, Context, Result, unchecked};
use saf_git_hooks::install::{self, Inspection};
use saf_guard::configure;

use crate::ui::Ui;

/// Finds everything that would let a commit, a push or an agent's action go unchecked. It opens the repository again,
/// since the caller may have changed Git's configuration.
pub fn examine() -> CommandResult<Inspection> {
    let cx = &Context::discover()?;
    let mut found = install::inspect(cx.repo())?;
    if cx.repo().work_dir().is_some() {
        found.problems.extend(configure::unguarded(cx)?.into_iter().chain(unchecked::jujutsu_problem(cx)?));
    }
    Ok(found)
}

/// Repairs the hooks of a clone or a server that has had `saf init`. Returns a line for each thing that it did.
pub fn repair(cx: &Context) -> Result<Vec<String>> {
    let found = install::inspect(cx.repo())?;
    if !install::is_installed(cx.repo()) || (found.problems.is_empty() && found.warnings.is_empty()) {
        return Ok(Vec::new());
    }
    let notes = install::install(cx.repo())?;
    Ok([vec!["Put the Git hooks back in place".to_owned()], notes].concat())
}

/// Reinstalls the hooks if another tool has replaced them. A failure is printed, and does not stop the command.
pub fn restore_hooks(ui: &Ui) {
    match Context::discover().map(|cx| install::restore(cx.repo())) {
        Ok(Ok(true)) => ui.note("put its Git hooks back in place"),
        Ok(Err(cause)) => ui.note(&format!("its Git hooks are out of place: {cause}")),
        _ => {}
    }
}
