use std::process::ExitCode;

use saf_engine::CommandResult;

use crate::ui::Ui;

/// Show who is doing what, what will conflict, and what needs you
#[derive(clap::Args)]
pub struct Args {}

pub fn run(ui: &Ui, _args: &Args) -> CommandResult<ExitCode> {
    ui.report(crate::ui::ok_with(saf_parallel::board::gather(&saf_engine::Context::discover()?)?), [])
}
