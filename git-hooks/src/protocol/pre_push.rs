//! `pre-push REMOTE URL`, with a line for each ref on stdin.

use std::cell::LazyCell;
use std::ffi::OsString;

use saf_engine::hooks::{self, Push};
use saf_engine::{CommandError, CommandResult, Context, Result};

use super::git_command::GitCommand;
use super::lines;

/// Runs the `others` once the push has passed, and returns their exit code.
pub(super) fn run(
    cx: &Context,
    args: &[OsString],
    input: &[u8],
    others: impl Fn() -> Result<i32>,
) -> CommandResult<i32> {
    let [remote, url, ..] = args else { return Err(CommandError::usage("`pre-push` needs the remote's name and URL")) };
    let remote = remote.to_string_lossy().into_owned();
    let command = GitCommand::running();
    let updates = lines::pre_push(input)?;
    // Where Git's command line cannot be seen, a mirror shows by the refs that nothing else sends.
    let looks_mirrored = !command.is_push() && updates.iter().any(|update| update.name.starts_with("refs/remotes/"));
    let push = Push {
        is_mirror: command.pushes_with("mirror", None) || looks_mirrored || cx.repo().remote(&remote)?.is_mirror(),
        is_dry_run: command.pushes_with("dry-run", Some('n')),
        remote,
        url: url.to_string_lossy().into_owned(),
        updates,
    };
    let outcome = LazyCell::new(others);
    hooks::pre_push(cx, push, || matches!(*outcome, Ok(0)))?;
    Ok(outcome.clone()?)
}
