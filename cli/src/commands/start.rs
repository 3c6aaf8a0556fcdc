use std::process::ExitCode;

use saf_engine::CommandResult;

use crate::ui::Ui;

/// Make a branch and a worktree that are ready to work in, and start an agent there
#[derive(clap::Args)]
pub struct Args {}

pub fn run(ui: &Ui, _args: &Args) -> CommandResult<ExitCode> {
    ui.report((), [])
}
