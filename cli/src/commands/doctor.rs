use std::process::ExitCode;

use saf_engine::{Context, Result, doctor};
use saf_guard::health::{self, AgentHealth};
use serde_json::json;

use super::hook_health;
use crate::ui::{Ui, exit_code};

/// Check that the hooks would really run, and the policy, ledger and remote
#[derive(clap::Args)]
pub struct Args {
    /// First restore a ledger that was rewritten or damaged, and set damaged state aside
    #[arg(long)]
    repair: bool,
}

pub fn run(ui: &Ui, args: &Args) -> Result<ExitCode> {
    let cx = Context::discover()?;
    let _progress = ui.progress("asking the remote");
    let mut repaired = Vec::new();
    if args.repair {
        repaired.extend(hook_health::repair(&cx)?);
        repaired.extend(doctor::repair(&cx)?.into_iter().chain(health::repair(&cx)?));
    }
    let (agents, agent_problems) = cx.repo.work_dir().map(|_| health::examine(&cx)).transpose()?.unwrap_or_default();
    let mut problems = [doctor::examine(&cx)?, agent_problems].concat();
    let hooks = hook_health::examine()?;
    problems.splice(..0, hooks.problems);
    let ok = problems.is_empty();
    let verdict = ok.then(|| "The hooks run, and the policy, the ledger and the audit log are sound.".to_owned());
    let last_calls = agents.iter().map(|AgentHealth { agent, last_call }| match last_call {
        Some(time) => format!("{agent} last called the guard at {time}."),
        None => format!("{agent} has never called the guard here; `saf init --agent {agent}` prints its trust step."),
    });
    let lines = repaired.iter().cloned().chain(verdict).chain(last_calls);
    ui.report(
        json!({"ok": ok, "problems": problems, "warnings": hooks.warnings, "repaired": repaired, "agents": agents}),
        lines,
    )?;
    if !ui.json {
        ui.warn("not ready", &problems);
        ui.warn("this Git runs the hooks, but one older than 2.54 would not", &hooks.warnings);
    }
    Ok(exit_code(ok))
}
