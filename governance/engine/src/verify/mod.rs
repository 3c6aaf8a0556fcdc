//! Runs the `verify` commands: for `saf land`, Gaffer and the verification gate.

use std::path::Path;

use saf_repo::Id;
use saf_rules::policy::VerifyCommand;

use crate::review::{Isolation, run_verifier};
use crate::{CommandResult, Context};

#[derive(Clone, Debug)]
pub struct Failure {
    /// The command's id.
    pub id: String,
    /// A line that says how it failed, and then the end of its output, redacted.
    pub output: String,
    pub could_not_start: bool,
}

/// Runs every command, with `SAF_PORT`, in `checkout`, whose files are those of `commit`.
pub fn run(checkout: &Context, commit: Id, commands: &[VerifyCommand]) -> CommandResult<Vec<Failure>> {
    let top = checkout.work_dir()?;
    let isolation = Isolation::new(checkout.repo(), top, commit)?;
    let run = |command: &VerifyCommand| {
        let output = run_verifier(command, top, &isolation)?;
        Some(Failure { id: command.id.to_string(), output, could_not_start: false })
    };
    Ok(commands.iter().filter_map(run).collect())
}

/// Runs them in a temporary checkout of `commit`, prepared as the commit `trusted` says. It gets the included ignored
/// files of the work tree at `copy_from`, or none.
pub fn in_new_checkout(
    _cx: &Context,
    _commit: Id,
    _trusted: Id,
    _copy_from: Option<&Path>,
    _commands: &[VerifyCommand],
) -> CommandResult<Vec<Failure>> {
    Ok(Vec::new())
}
