mod layout;
mod names;
mod table;
#[cfg(test)]
mod tests;
mod watch;
mod workers;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use saf_engine::{CommandResult, Context, Result};
use saf_guard::human_only;
use saf_report::board::Board;

use self::layout::{DEFAULT_WIDTH, Space, layout};
use crate::ui::{Ui, ok_with, to_stdout_styled, wait_while_read};

/// Show who is doing what, what will conflict, and what needs you
#[derive(clap::Args)]
pub struct Args {
    /// Keep it current; on a terminal, answer waiting requests with a key
    #[arg(long)]
    watch: bool,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    if args.watch && !ui.json && watch::has_terminal() {
        return watch::run();
    }
    let progress = ui.progress("reading the worktrees");
    let mut shown = gather()?;
    drop(progress);
    // An agent would wait for the end of the command for ever.
    let goes_on = args.watch && !ui.json && !human_only::is_agent();
    if args.watch && !goes_on {
        ui.note("with `--json` or for an agent, `--watch` prints the board once");
    }
    if ui.json {
        return ui.report(ok_with(shown), []);
    }
    let mut is_read = to_stdout_styled(&text(&shown))?;
    let mut pause = watch::pause_after(Duration::ZERO);
    while goes_on && is_read && wait_while_read(pause) {
        let started = Instant::now();
        match gather() {
            Ok(board) if board == shown => {}
            Ok(board) => {
                is_read = to_stdout_styled(&format!("\n{}\n{}", saf_store::now(), text(&board)))?;
                shown = board;
            }
            Err(error) => ui.note(&format!("the board is out of date, trying again: {error}")),
        }
        pause = watch::pause_after(started.elapsed());
    }
    Ok(ExitCode::SUCCESS)
}

fn gather() -> Result<Board> {
    saf_parallel::board::gather(&Context::discover()?)
}

fn text(board: &Board) -> String {
    let size = std::io::stdout().is_terminal().then(watch::terminal_size).flatten();
    let space = Space { width: size.map_or(DEFAULT_WIDTH, |(width, _)| width), height: None, first_worker: 0 };
    layout(board, &saf_store::now(), space).lines.iter().map(|line| line.styled() + "\n").collect()
}
