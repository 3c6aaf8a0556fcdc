//! `pre-push REMOTE URL`, with a line for each ref on stdin.

use std::ffi::OsString;

use saf_engine::gate::{self, Push};
use saf_engine::{Context, Error, Result};

use super::git_command::GitCommand;
use super::lines;

pub(super) fn run(cx: &Context, args: &[OsString], input: &[u8]) -> Result<()> {
    let [remote, url, ..] = args else { return Err(Error::usage("`pre-push` needs the remote's name and URL")) };
    let (remote, command) = (remote.to_string_lossy().into_owned(), GitCommand::running());
    let push = Push {
        is_mirror: command.pushes_with("mirror", None) || cx.repo.remote(&remote)?.is_mirror(),
        is_dry_run: command.pushes_with("dry-run", Some('n')),
        remote,
        url: url.to_string_lossy().into_owned(),
        updates: lines::pre_push(input)?,
    };
    gate::pre_push(cx, push)
}
