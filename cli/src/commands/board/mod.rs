mod layout;
mod names;
mod table;
#[cfg(test)]
mod tests;
mod watch;
mod workers;

use std::io::IsTerminal;
use std::process::ExitCode;

use saf_engine::{CommandResult, Context};

use self::layout::{DEFAULT_WIDTH, Space, layout};
use crate::ui::{Ui, ok_with, to_stdout_styled};

/// Show who is doing what, what will conflict, and what needs you
#[derive(clap::Args)]
pub struct Args {
    /// Keep it current on a terminal, and answer waiting requests with a key
    #[arg(long)]
    watch: bool,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    if args.watch {
        if !ui.json && watch::has_terminal() {
            return watch::run();
        }
        ui.note("`--watch` needs a terminal and no `--json`, so this is the board as it is now");
    }
    let progress = ui.progress("reading the worktrees");
    let board = saf_parallel::board::gather(&Context::discover()?)?;
    drop(progress);
    if ui.json {
        return ui.report(ok_with(board), []);
    }
    let size = std::io::stdout().is_terminal().then(watch::terminal_size).flatten();
    let space = Space { width: size.map_or(DEFAULT_WIDTH, |(width, _)| width), height: None, first_worker: 0 };
    let lines = layout(&board, &saf_store::now(), space).lines;
    to_stdout_styled(&String::from_iter(lines.iter().map(|line| line.styled() + "\n")))?;
    Ok(ExitCode::SUCCESS)
}
