use std::process::ExitCode;

use saf_engine::CommandResult;

use crate::ui::Ui;

/// Rebase onto the protected branch, verify, and push
#[derive(clap::Args)]
pub struct Args {}

pub fn run(ui: &Ui, _args: &Args) -> CommandResult<ExitCode> {
    ui.report((), [])
}
