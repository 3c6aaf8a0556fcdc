//! Lets a plain `git commit -m` start saf once, and not three times.
//!
//! `pre-commit` and `reference-transaction` run just before and after `prepare-commit-msg`, and starting a program
//! for each costs more than the check. So they share one line of a file with the hook scripts:
//!
//! 1. In `pre-commit` the script writes the commit's author date there, and leaves its check to `prepare-commit-msg`.
//! 2. That hook knows the message too, so it can judge the very commit that Git will make, and writes its id.
//! 3. In `reference-transaction` the script lets a ref move to that id. Any other commit is judged as usual.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use saf_engine::{Context, Error, Result, gate};
use saf_store::STATE_DIRECTORY;

const FILE: &str = "next-commit";

/// Makes the check at once. It also creates the file, which the script cannot give a shared repository's permissions.
pub(super) fn pre_commit(cx: &Context) -> Result<()> {
    let file = cx.repo.git_dir().join(STATE_DIRECTORY).join(FILE);
    if !file.exists() {
        // Without it, commits only take longer.
        let _ = saf_store::replace_file(&file, b"\n");
    }
    gate::pre_commit(cx)
}

/// A `pre-commit` check that has not been made yet.
pub(super) struct DeferredCheck {
    file: PathBuf,
}

impl DeferredCheck {
    /// The one of the commit that is being made, if there is one.
    pub fn find() -> Option<Self> {
        let git_dir = PathBuf::from(std::env::var_os("GIT_DIR").unwrap_or_else(|| ".git".into()));
        let (date, file) = (std::env::var("GIT_AUTHOR_DATE").ok()?, git_dir.join(STATE_DIRECTORY).join(FILE));
        (fs::read_to_string(&file).ok()?.lines().next()? == date).then_some(Self { file })
    }

    /// Makes the check. `prepare` gives the commit's message, which depends on the worktree's task.
    pub fn run(self, cx: &Context, prepare: impl Fn() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let message = prepare()?;
        // If this finds a fault or cannot tell, the usual check says why.
        let accepted = gate::accept_next_commit(cx, &message).unwrap_or_default();
        let line = format!("{}\n", accepted.map(|id| id.to_string()).unwrap_or_default());
        // Emptying it first would cost a trip to the disk on ext4.
        let written = File::options().write(true).open(&self.file).and_then(|mut file| file.write_all(line.as_bytes()));
        written.map_err(|error| Error::cannot_check(format!("cannot write `{}`: {error}", self.file.display())))?;
        if accepted.is_some() { Ok(message) } else { gate::pre_commit(cx).and_then(|()| prepare()) }
    }
}
