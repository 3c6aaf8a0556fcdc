//! `pre-push REMOTE URL`, with a line for each ref on stdin.

use std::ffi::OsString;

use saf_engine::{Error, Result, gate};

use super::{lines, open_and_follow_upgrade};

pub(super) fn run(args: &[OsString], input: &[u8]) -> Result<()> {
    let [remote, url, ..] = args else { return Err(Error::usage("`pre-push` needs the remote's name and URL")) };
    let updates = lines::pre_push(input)?;
    gate::pre_push(&open_and_follow_upgrade()?, &remote.to_string_lossy(), &url.to_string_lossy(), &updates)
}
