//! `saf budget`: what this worktree's task has used, and whether it is stopped.

use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use saf_engine::{CommandResult, Context, budget};
use saf_rules::budget::DIMENSIONS;
use saf_rules::contract::Limit;
use serde_json::json;

use crate::ui::{Ui, exit_code, ok_with};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what the task has used
    Show,
    /// Spend from one budget; going over it stops the task
    Consume {
        #[arg(value_parser = PossibleValuesParser::new(DIMENSIONS))]
        dimension: String,
        #[arg(value_name = "N", default_value_t = 1, allow_negative_numbers = true)]
        amount: u64,
    },
    /// Stop the task until a person resets it
    Trip(Why),
    /// Start the counters afresh, and let the task go on
    Reset(Why),
}

#[derive(clap::Args)]
pub struct Why {
    /// Why; it goes into the audit log
    #[arg(long, value_name = "TEXT", value_parser = crate::input::reason)]
    reason: String,
}

pub fn run(ui: &Ui, command: &Command) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let view = match command {
        Command::Show => budget::show(&cx)?,
        Command::Consume { dimension, amount } => budget::consume(&cx, dimension, *amount)?,
        Command::Trip(why) => budget::trip(&cx, &why.reason)?,
        Command::Reset(why) => budget::reset(&cx, &why.reason)?,
    };
    let stopped = view.stop_problem();
    let heading = stopped.as_ref().map_or_else(|| format!("The budget of {}", view.task_id), |it| it.message.clone());
    // Only spending is refused. The other commands succeed on a stopped task.
    let problems = Vec::from_iter(stopped.filter(|_| matches!(command, Command::Consume { .. })));

    let rows = view.used.iter().map(|(name, used)| match view.limits.get(*name) {
        Some(Limit::Amount(limit)) => format!("  {name:20} {used} of {limit}"),
        _ => format!("  {name:20} {used}, unmetered"),
    });
    let mut value = ok_with(&view);
    if !problems.is_empty() {
        (value["ok"], value["problems"]) = (json!(false), json!(problems));
    }
    ui.report(value, [heading].into_iter().chain(rows))?;
    if !ui.json {
        ui.warn("spending refused", &problems);
    }
    Ok(exit_code(problems.is_empty()))
}
