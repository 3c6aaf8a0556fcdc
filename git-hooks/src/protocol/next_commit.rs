//! Lets a plain `git commit -m` start saf once, and not three times.
//!
//! `pre-commit` and `reference-transaction` run just before and after `prepare-commit-msg`, and starting a program
//! for each costs more than the check. So they share one line of a file with the hook scripts:
//!
//! 1. In `pre-commit` the script writes the commit's author date there, and leaves its check to `prepare-commit-msg`.
//! 2. That hook knows the message too, so it can judge the very commit that Git will make, and writes its id.
//! 3. In `reference-transaction` the script lets a ref move to that id. Any other commit is judged as usual.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use saf_engine::{CommandResult, Context, Error, Result, hooks};
use saf_repo::GitDirs;
use saf_store::STATE_DIRECTORY;

fn file() -> PathBuf {
    PathBuf::from(std::env::var_os("GIT_DIR").unwrap_or_else(|| ".git".into()))
        .join(STATE_DIRECTORY)
        .join("next-commit")
}

/// Emptying the file first would cost a trip to the disk on ext4, so what follows the line stays.
fn write_line(line: &str) -> io::Result<()> {
    File::options().write(true).open(file())?.write_all(format!("{line}\n").as_bytes())
}

/// For a `pre-commit` that makes its own check, which a configured hook may have deferred already. It also creates
/// the file, which the script could not give a shared repository's permissions.
pub(super) fn reset() {
    // Without the file, commits only take longer.
    if cfg!(unix) && write_line("").is_err() && GitDirs::of_hook().is_some() {
        let _ = saf_store::replace_file(&file(), b"\n");
    }
}

/// Whether the `pre-commit` check of the commit that is being made is still to do.
pub(super) fn is_deferred() -> bool {
    let (date, text) = (std::env::var("GIT_AUTHOR_DATE"), fs::read_to_string(file()).unwrap_or_default());
    date.is_ok_and(|date| !date.is_empty() && text.lines().next() == Some(&date))
}

/// Makes that check. `prepare` gives the commit's message, which depends on the worktree's task.
pub(super) fn check(cx: &Context, prepare: impl Fn() -> Result<Vec<u8>>) -> CommandResult<Vec<u8>> {
    let message = prepare()?;
    // If this finds a fault or cannot tell, the usual check says why.
    let accepted = hooks::accept_next_commit(cx, &message).unwrap_or_default();
    write_line(&accepted.map(|id| id.to_string()).unwrap_or_default())
        .map_err(|error| Error::new(format!("cannot write `{}`: {error}", file().display())))?;
    if accepted.is_some() {
        return Ok(message);
    }
    hooks::pre_commit(cx)?;
    Ok(prepare()?)
}
