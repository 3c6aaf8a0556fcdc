use std::process::ExitCode;

use saf_engine::{CommandResult, Context};
use saf_guard::controls::{Approval, Controls, Mode};
use serde_json::json;

use crate::ui::Ui;

/// Show or set what agents may do in this worktree
#[derive(clap::Args)]
pub struct Args {
    /// observe (reads only), plan (dry runs too) or execute
    mode: Option<Mode>,
    /// auto, per-step (ask before each change) or plan (follow the loaded plan)
    #[arg(long)]
    approval: Option<Approval>,
}

impl Args {
    pub fn changes_something(&self) -> bool {
        self.mode.is_some() || self.approval.is_some()
    }
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    let cx = Context::discover()?;
    let controls = match (args.mode, args.approval) {
        (None, None) => Controls::of(&cx)?,
        (mode, approval) => Controls::change(&cx, "mode", |controls| {
            controls.mode = mode.unwrap_or(controls.mode);
            controls.approval = approval.unwrap_or(controls.approval);
        })?,
    };
    report(ui, &controls)
}

pub fn set_paused(ui: &Ui, paused: bool) -> CommandResult<ExitCode> {
    let kind = if paused { "pause" } else { "resume" };
    report(ui, &Controls::change(&Context::discover()?, kind, |controls| controls.paused = paused)?)
}

fn report(ui: &Ui, controls: &Controls) -> CommandResult<ExitCode> {
    let Controls { mode, approval, paused, .. } = controls;
    let line = format!("mode {mode}, approval {approval}{}", if *paused { ", paused" } else { "" });
    ui.report(json!({"ok": true, "mode": mode, "approval": approval, "paused": paused}), [line])
}
