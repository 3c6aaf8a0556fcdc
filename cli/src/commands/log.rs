use std::path::Path;
use std::process::ExitCode;

use saf_engine::{CommandResult, Context};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_store::Local;
use serde_json::{Value, json};

use crate::ui::{Ui, exit_code};

/// Show this clone's audit log: claims, refusals, overrides and agents' actions
#[derive(clap::Args)]
pub struct Args {
    /// Check its hash chain, and exit 1 if it is broken
    #[arg(long)]
    verify: bool,
}

pub fn run(ui: &Ui, args: &Args) -> CommandResult<ExitCode> {
    // A workspace outside Git has a log too.
    let beside = |error| Some(Local::outside_git(Path::new("."))).filter(Local::exists).ok_or(error);
    let log = Context::discover().map(|cx| cx.local().clone()).or_else(beside)?.audit_log().read()?;
    let problems: Vec<_> =
        log.faults.iter().map(|fault| Problem::new(Code::AuditBroken, fault).fix("saf doctor --repair")).collect();
    let ok = problems.is_empty() || !args.verify;
    let lines = match args.verify {
        true => Vec::from_iter(ok.then(|| format!("The audit log verifies: {} entries.", log.entries.len()))),
        false => log.entries.iter().map(line).collect(),
    };
    ui.report(json!({"ok": ok, "entries": log.entries, "problems": problems}), lines)?;
    if !ui.json {
        ui.warn("the audit log is broken", &problems);
    }
    Ok(exit_code(ok))
}

fn line(entry: &Value) -> String {
    // An agent's name starts with its client's, which is all that an older entry has.
    let agent = if entry["agent_name"].is_string() { "agent_name" } else { "agent" };
    let fields =
        ["time", "kind", agent, "decision", "reason_code", "tool", "action", "id", "actor", "task_id", "reason"]
            .map(|field| &entry[field]);
    let problems =
        entry["problems"].as_array().into_iter().flatten().flat_map(|problem| [&problem["code"], &problem["path"]]);
    let line = Vec::from_iter(fields.into_iter().chain(problems).filter_map(Value::as_str)).join("  ");
    match entry["worktree"].as_str().filter(|_| entry["agent_name"].is_string()) {
        Some(top) => format!("{line}  in {top}"),
        None => line,
    }
}
