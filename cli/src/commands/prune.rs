use std::process::ExitCode;

use saf_engine::CommandResult;

use crate::ui::Ui;

/// Remove the worktrees of `saf start` whose work has landed
#[derive(clap::Args)]
pub struct Args {}

pub fn run(ui: &Ui, _args: &Args) -> CommandResult<ExitCode> {
    ui.report((), [])
}
