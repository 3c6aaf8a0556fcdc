use std::path::PathBuf;
use std::process::ExitCode;

use saf_engine::{CommandResult, Context};
use saf_guard::controls::{Approval, Controls};
use saf_guard::plan::Plan;
use serde_json::json;

use crate::input;
use crate::ui::Ui;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Approve the steps in a file, and limit agents in this worktree to them
    Load {
        /// {"steps": [{"command": TEXT} | {"read": PATH} | {"write": PATH}]}
        file: PathBuf,
    },
    /// Show the plan, and which steps are done
    Show,
}

pub fn run(ui: &Ui, command: &Command) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let controls = match command {
        Command::Show => Controls::of(&cx)?,
        Command::Load { file } => {
            let plan = Plan::from_value(&input::read_json(file)?).map_err(|error| input::invalid(file, error))?;
            Controls::change(&cx, "plan_load", |controls| {
                (controls.plan, controls.approval) = (Some(plan), Approval::Plan)
            })?
        }
    };
    let Some(plan) = controls.plan else {
        return ui
            .report(json!({"ok": true, "state": "none", "steps": [], "done": 0}), ["No plan is loaded.".to_owned()]);
    };
    let state = if plan.is_complete() { "completed" } else { "running" };
    let steps = plan
        .steps
        .iter()
        .enumerate()
        .map(|(index, step)| format!("  [{}] {step}", if index < plan.done { 'x' } else { ' ' }));
    let heading = format!("The plan is {state}: {} of {} steps done.", plan.done, plan.steps.len());
    ui.report(
        json!({"ok": true, "state": state, "steps": plan.steps, "done": plan.done}),
        [heading].into_iter().chain(steps),
    )
}
