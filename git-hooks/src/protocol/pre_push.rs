//! `pre-push REMOTE URL`, with a line for each ref on stdin.

use std::cell::LazyCell;
use std::ffi::OsString;

use saf_engine::hooks::{self, Push};
use saf_engine::{CommandError, CommandResult, Context, Result};

use super::git_command::GitCommand;
use super::lines;

/// Checks the push. If it passes, runs the other hooks and returns their exit code.
pub(super) fn run(
    cx: &Context,
    args: &[OsString],
    input: &[u8],
    other_hooks: impl Fn() -> Result<i32>,
) -> CommandResult<i32> {
    let [remote, url, ..] = args else { return Err(CommandError::usage("`pre-push` needs the remote's name and URL")) };
    let remote = remote.to_string_lossy().into_owned();
    let command = GitCommand::running();
    let updates = lines::pre_push(input)?;
    // If Git's command line cannot be read, recognize `--mirror` by `refs/remotes/`, which no other push sends.
    let looks_mirrored = !command.is_push() && updates.iter().any(|update| update.name.starts_with("refs/remotes/"));
    let push = Push {
        is_mirror: command.pushes_with("mirror", None) || looks_mirrored || cx.repo().remote(&remote)?.is_mirror(),
        is_dry_run: command.pushes_with("dry-run", Some('n')),
        remote,
        url: url.to_string_lossy().into_owned(),
        updates,
    };
    // The engine runs the other hooks before it records the push. They must run only once.
    let outcome = LazyCell::new(other_hooks);
    hooks::pre_push(cx, push, || matches!(*outcome, Ok(0)))?;
    Ok(outcome.clone()?)
}
